import pytest

from postilla.memory.conversations import Conversations
from postilla.memory.erasure import blank_out
from postilla.store.migrations import PEOPLE
from postilla.store.sqlite import HomeStorage
from postilla.types import Document
from tests.interfaces import answers
from tests.memory.turns import ANN


class AllOpen:
    def visible(self, asker, ids):
        return [Document(id, "", "", "") for id in ids]


@pytest.fixture
def database(home):
    yield (opened := HomeStorage(home).open(PEOPLE))
    opened.close()


def stored(database, answer):
    Conversations(database, ANN, None).append("c", answer.question, answer, [], {})
    return latest(database)


def latest(database):
    return Conversations(database, ANN, AllOpen()).get("c").turns[-1].as_answer()


def test_every_kind_of_answer_comes_back_as_it_was(database):
    for answer in (answers.SURE, answers.UNSURE, answers.CONFLICT, answers.REFUSED, answers.CHAT):
        assert stored(database, answer) == answer


def test_forgetting_keeps_the_outcome_and_links(database):
    stored(database, answers.SEVERAL)
    blank_out(database, ANN, ["llamas hum"])
    answer = latest(database)

    assert "[forgotten]" in answer.question and "llamas" not in repr(answer)
    assert (answer.outcome, answer.citations) == ("unsure", answers.SEVERAL.citations)
