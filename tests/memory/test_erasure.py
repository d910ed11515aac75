import subprocess
import sys

import pytest

from postilla import Postilla
from postilla.service.request import Request
from postilla.service.turn import Turn
from postilla.types import Answer, Asker
from tests.conftest import on_sqlite_alone
from tests.llm_server import Call
from tests.memory.turns import ANN, contents, files_holding, take_turn

HOLDER = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
print(connection.execute("SELECT count(*) FROM log").fetchall(), flush=True)
sys.stdin.read()
"""


@pytest.fixture
def held_open(people, home, each_database):
    """Another process keeps people.db open, so its journal outlives ours."""
    people.database()
    if each_database == "postgres":
        yield
        return
    command = [sys.executable, "-c", HOLDER, home / "people.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield


@on_sqlite_alone
def test_forget_leaves_no_version_vector_or_echo(open_people, home, held_open):
    people = open_people(memory=True, memory_category="hr", history_messages=2)
    told = ("I work in Zwickau.", "Any rule?", "I moved to Quimper.", "I work part-time.")
    for message in (*told, "My leave?"):
        take_turn(people, message, "c")
    memory = people.memory(ANN, "hr")
    vectors = [row[0] for row in people.database().rows("SELECT vector FROM memory_vectors")]
    assert files_holding(home, "Zwickau")

    gone = memory.forget(memory.list()[0].id)
    assert contents(gone) == ["I moved to Quimper", "I work in Zwickau"]
    assert files_holding(home, "Zwickau") == files_holding(home, "Quimper") == []
    everything = b"".join(path.read_bytes() for path in home.glob("people.db*"))
    assert [vector[:64] in everything for vector in vectors] == [False, False, True]
    _, request = take_turn(people, "And my leave?", "c")
    assert contents(request.facts) == ["I work part-time"]


def test_a_request_to_forget_leaves_no_echo_of_its_own(people, home, held_open):
    take_turn(people, "I am based in Zwickau.", "c")
    answer, _ = take_turn(people, "Please forget that I work in Zwickau", "c")
    assert [notice.code for notice in answer.notices] == ["forget_which"]
    people.conversations(ANN).delete("c")

    answer, _ = take_turn(people, "Forget Zwickau.", "c")
    assert [notice.code for notice in answer.notices] == ["forgotten"]
    assert files_holding(home, "Zwickau") == []


def test_a_turn_under_way_brings_back_nothing_that_is_erased(people):
    def begun(conversation, asker=ANN):
        turn = Turn(people, Request("I work in Zwickau. Any rule?", asker), conversation)
        turn.context()
        return turn

    def losses(turn):
        notices = turn.record(Answer("", False, "No rule.")).notices
        return {notice.code for notice in notices} & everything

    everything = {"memory_not_saved", "turn_not_saved", "not_logged"}
    take_turn(people, "Any rule?", "c")
    deleted, other = begun("c"), begun("d")
    people.conversations(ANN).delete("c")
    assert (losses(deleted), losses(other)) == (everything, set())

    hers, his = begun("c"), begun("c", Asker("bo"))
    people.purge(ANN)
    assert (losses(hers), losses(his)) == (everything, set())
    assert not any(people.export(ANN).values())
    assert losses(begun("c")) == set()


def test_forgetting_leaves_a_quoted_policy_as_it_is(app):
    memory = app.memory(ANN)
    record = memory.add("taxis are refunded")
    asked = app.ask("Taxis are refunded up to how much?", asker=ANN, conversation="c")
    memory.forget(record.id)
    (turn,) = app.conversations(ANN).get("c").turns
    assert turn.question == "[forgotten] up to how much?"
    assert turn.as_answer().answer == asked.answer and turn.as_answer().claims == asked.claims
    assert "Taxis are refunded" in app.log(ANN).filter(action="answer")[0].output


def test_purge_leaves_none_of_the_users_text_in_any_file(held_open, app, home, llm):
    user = Asker("wilhelmina", groups=("apollo",))
    settings = {"memory": True, "memory_category": "kumquat", "history_messages": 2}
    with Postilla(home, **settings) as plain:
        plain.ask("I work in Zwickau. Are taxis refunded?", asker=user, conversation="gooseberry")
        plain.ask("Is a xylophone refunded?", asker=user, conversation="gooseberry")
        plain.search("marzipan", asker=user)
        plain.memory(user).add("The mascot is a narwhal", project="apollo")
        plain.memory(user).create_category("pets", "about my axolotl")
        plain.ask("I work in Bobbio. Are taxis refunded?", asker=Asker("bob"), conversation="c")
    llm.script(Call("recall", {"query": "periwinkle"}), "Taxis are refunded [doc-1].")
    with Postilla(home, llm="m", offload_input=True, **settings) as assisted:
        assisted.ask("Long. " * 400 + "Obsidian. " + "Are taxis refunded? " * 3, asker=user)
    words = "wilhelmina Zwickau gooseberry xylophone marzipan narwhal axolotl periwinkle"
    words += " Obsidian"
    assert all(files_holding(home, word) for word in words.split())

    app.purge(user)
    assert [word for word in words.split() if files_holding(home, word)] == []
    assert contents(app.memory(Asker("bob"), "kumquat").list()) == ["I work in Bobbio"]
    assert app.conversations(Asker("bob")).get("c").length == 1


def test_a_deleted_conversation_leaves_the_files(people, home, held_open):
    take_turn(people, "Is a xylophone refunded?", "c")
    people.conversations(ANN).delete("c")
    assert files_holding(home, "xylophone") == []


def test_forgetting_a_carried_over_fact_takes_the_record_it_came_from(people, home):
    memory = people.memory(ANN, "hr")
    memory.add("I am a part-time employee in Turin"), memory.add("I moved to Lyon")
    memory.forget(memory.list()[-1].id)
    assert contents(memory.export()) == ["I moved to Lyon"]
    assert files_holding(home, "part-time") == []
