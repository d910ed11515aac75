"""Conversations that format 1 stored, as this version reads them."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from postilla import Asker, Postilla
from tests.memory.turns import files_holding

ADA = Asker("ada")
NOTHING = {"answered": False, "citations": [], "claims": []}


@pytest.fixture
def old(home):
    shutil.unpack_archive(Path(__file__).with_name("homes") / "format-1.zip", home)
    return home


def add_turn(home, text, question="Why?", **changes):
    """A variant of the home's one turn, written by plain SQLite, which migrates nothing."""
    with closing(sqlite3.connect(home / "people.db")) as db, db:
        stored = json.loads(db.execute("SELECT answer FROM turns").fetchone()[0])
        stored |= {"answer": text, **changes}
        db.execute(
            "INSERT INTO turns SELECT NULL, conversation, ?, ?, tools, audiences, created_at "
            "FROM turns LIMIT 1",
            (question, json.dumps(stored)),
        )
    return stored


def turns(home):
    with Postilla(home) as app:
        return app.conversations(ADA).get("first").turns


def test_the_old_wording_gives_the_outcome(old):
    cases = [
        ("Noted.", NOTHING, "chat", False),
        ("Ne ho preso nota.", NOTHING, "chat", False),
        ("The documents do not cover this question.", NOTHING, "refused", False),
        ("This is the closest passage, but it may not answer the question.", {}, "unsure", False),
        ("Questo è il passaggio più vicino, ma potrebbe non rispondere.", {}, "unsure", False),
        ("Two documents in force give different figures.", {}, "sure", True),
        ("Due documenti in vigore danno cifre diverse.", {}, "sure", True),
        ("Two documents in force name the limit [doc-1].", {"mode": "llm"}, "sure", False),
    ]
    for text, changes, *_ in cases:
        add_turn(old, text, **changes)
    real, *added = (turn.answer for turn in turns(old))

    assert (real["outcome"], real["certainty"], real["citations"][0]["links"]) == ("sure", None, [])
    assert real["conflict"] is False
    assert [(one["outcome"], one["conflict"]) for one in added] == [case[2:] for case in cases]
    assert added[0]["citations"] == []


def test_nothing_else_in_a_turn_changes(old):
    first = add_turn(old, "")["citations"][0]
    cited = [first | {"quote": f'{n} "è" 🐕 \ud800', "page": n} for n in range(12)]
    stored = add_turn(old, "Sì 🐕 \\[doc-2]\n[doc-1]", citations=cited)

    assert turns(old)[-1].answer == stored | {
        "question": "Why?",
        "outcome": "sure",
        "conflict": False,
        "certainty": None,
        "citations": [one | {"links": []} for one in cited],
    }


def test_a_damaged_turn_does_not_stop_the_migration(old):
    with closing(sqlite3.connect(old / "people.db")) as db, db:
        db.execute("UPDATE turns SET answer = '{'")
    with Postilla(old) as app:
        assert [one.id for one in app.conversations(ADA).list()] == ["first"]


def test_forgetting_and_purging_reach_a_migrated_turn(old):
    fact = "I cycle from Zwickau"
    add_turn(old, f"This is the closest passage.\n\n{fact}. [doc-1]", question=f"{fact}. Taxis?")
    with Postilla(old) as app:
        memory = app.memory(ADA, "other")
        memory.forget(memory.add(fact).id)
        answer = app.conversations(ADA).get("first").turns[-1].as_answer()

        assert answer.answer.endswith("[forgotten]. [doc-1]")
        assert (answer.outcome, answer.citations[0].links) == ("unsure", ())
        assert files_holding(old, "Zwickau") == []
        app.purge(ADA)
        assert files_holding(old, "expense a taxi") == []
