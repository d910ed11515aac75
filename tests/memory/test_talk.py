"""What is said in a conversation changes memory only as far as was meant."""

import pytest

from postilla.memory.values import now
from tests.memory.turns import ANN, contents, take_turn


@pytest.fixture
def memory(people):
    return people.memory(ANN, "hr")


@pytest.fixture
def say(people):
    return lambda message: take_turn(people, message)[0].notices


@pytest.fixture
def cases(people):
    def known(question="How much leave do I get?"):
        return {case.topic: case.value for case in take_turn(people, question)[1].cases}

    return known


@pytest.mark.parametrize(
    "remark",
    [
        "I'm working in Berlin for a conference. What is the hotel limit?",
        "I'm working from Porto this week.",
        "Lavoro a Berlino per un convegno. Quanto posso spendere?",
    ],
)
def test_a_trip_changes_nothing(say, memory, remark):
    say("I work in the Lyon office.")
    assert say(remark) == ()
    assert contents(memory.list()) == ["I work in the Lyon office"]


def test_the_old_place_comes_back_when_the_new_one_ends(say, cases, people):
    say("I am a part-time employee in Turin.")
    (notice,) = say("I work in Lyon until the end of March.")
    assert (notice.code, notice.values["until"][5:]) == ("noted", "03-31")
    assert "Turin" in notice.values["old_content"]
    assert cases() == {"workplace": "Lyon", "hours": "part-time", "contract": "employee"}

    with people.database().transaction() as connection:
        sql = "UPDATE memories SET expires_at = ? WHERE expires_at IS NOT NULL"
        connection.execute(sql, (now(days=-1),))
        connection.execute("UPDATE shelves SET revision = 0")
    assert cases()["workplace"] == "Turin"


def test_a_replacement_is_announced_and_undone_whole(say, memory):
    say("I am a part-time employee in Turin.")
    before = memory.list()
    (notice,) = say("I moved to Lyon.")
    assert (notice.code, notice.values["old_id"]) == ("replaced", before[0].id)
    assert memory.undo(notice.values["id"]) == before == memory.list(everything=True)


@pytest.mark.parametrize(
    "doubtful", ["I'm working in Berlin at the moment.", "I work in Berlin until the merger."]
)
def test_in_doubt_both_are_kept_and_the_owner_is_asked(say, cases, memory, doubtful):
    say("I work in Lyon.")
    (notice,) = say(doubtful)
    assert (notice.code, notice.values["old_content"]) == ("kept_both", "I work in Lyon")
    assert cases() == {"workplace": "Lyon"}
    memory.confirm(notice.values["id"])
    assert cases() == {"workplace": "Berlin"}


def test_both_may_hold(say, memory):
    say("I work in Lyon.")
    (notice,) = say("I'm working in Berlin at the moment.")
    memory.confirm(notice.values["id"], keep_others=True)
    assert [record.status for record in memory.list()] == ["active", "active"]


def test_a_role_that_no_pattern_knows_is_a_case_and_can_change(say, cases, memory):
    say("I am a welder.")
    assert cases() == {"role": "welder"}
    assert [notice.code for notice in say("I'm now a machinist.")] == ["replaced"]
    assert cases() == {"role": "machinist"}


def test_the_question_outranks_a_case(say, cases):
    say("I am a part-time employee in Lyon.")
    assert cases("I work in Turin. How much leave do I get?")["workplace"] == "Turin"


def test_a_clear_request_forgets_and_stores_nothing(say, memory):
    say("I work in Turin."), say("I have two children.")
    (notice,) = say("Forget that I work in Turin")
    assert (notice.code, notice.values["content"]) == ("forgotten", "I work in Turin")
    assert contents(memory.list(everything=True)) == ["I have two children"]


@pytest.mark.parametrize(
    ("request_", "codes"),
    [
        ("Forget that I am a contractor", ["nothing_to_forget"]),
        ("Forget that I work in Rome", ["forget_which"] * 2),
        ("Forget Turin", ["forget_which"] * 2),
        ("Forget everything about me", ["forget_which"] * 2),
    ],
)
def test_an_unclear_request_erases_nothing(say, memory, request_, codes):
    memory.add("I work in Turin"), memory.add("My wife works in Turin")
    assert [notice.code for notice in say(request_)] == codes
    assert len(memory.list()) == 2
