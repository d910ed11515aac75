from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from postilla import Postilla
from postilla.errors import NotFoundError, UsageError
from postilla.memory.history import tokens_in, window
from postilla.service import people as people_module
from postilla.settings import Settings
from postilla.types import Asker, Message
from tests.conftest import on_sqlite_alone
from tests.llm_server import Status
from tests.memory.turns import ANN, contents, files_holding, take_turn


def test_memory_without_a_category_is_refused(open_people):
    with pytest.raises(UsageError, match=r"Choose a category.*switch memory off"):
        take_turn(open_people(memory=True), "Hello?")


def test_history_and_memory_are_separate_switches(open_people):
    plain = open_people()
    take_turn(plain, "I work in Turin. Any rule?", "c")
    assert plain.memory(ANN).categories() == []
    assert len(take_turn(plain, "And then?", "c")[1].history) == 2

    forgetful = open_people(history=False, memory=True, memory_category="hr")
    answer, request = take_turn(forgetful, "I work in Lyon. Any rule?", "c")
    assert (request.history, answer.conversation) == ((), None)
    assert answer.notices == ("Remembered: I work in Lyon",)
    assert plain.conversations(ANN).get("c").length == 2


def test_read_only_memory_is_used_and_not_written(open_people, people):
    take_turn(people, "I work in Turin.")
    reader = open_people(memory=True, memory_category="hr", memory_access="read-only")
    assert take_turn(reader, "I work part-time. What leave do I get?")[1].facts
    assert contents(reader.memory(ANN, "hr").list()) == ["I work in Turin"]
    with pytest.raises(UsageError, match="read-only"):
        reader.memory(ANN, "hr").add("I cycle")


def test_a_plain_statement_is_noted_and_is_no_gap(app, home):
    with Postilla(home, memory=True, memory_category="hr") as remembering:
        answer = remembering.ask("I am vegetarian.")
    assert (answer.answer, answer.outcome) == ("Noted.", "chat")
    assert app.log(Asker("root", admin=True)).gaps() == []


def test_a_secret_is_neither_remembered_nor_stored(people, home):
    answer, _ = take_turn(people, "Remember that my password is hunter2", "c")
    assert "never remembered" in answer.notices[0]
    assert files_holding(home, "hunter2") == []


def test_old_turns_become_a_summary_and_lose_their_markers(open_people):
    for number in range(4):
        people = open_people(history_messages=4)
        _, request = take_turn(people, f"Question {number}?", "c", reply=f"Rule {number} [doc-1].")
    assert contents(request.history) == ["Question 1?", "Rule 1.", "Question 2?", "Rule 2."]
    assert "Question 0?" in request.instructions
    stored = people.conversations(ANN).get("c")
    assert stored.summary.count("Question 0?") == stored.summary.count("Question 1?") == 1
    assert [turn.answer["answer"] for turn in stored.turns][0] == "Rule 0 [doc-1]."  # noqa: RUF015


def test_a_callers_history_gets_the_same_window(open_people):
    given = tuple(Message(role, role) for role in ("user", "assistant", "tool") * 3)
    people = open_people(history_messages=2, history_kinds="user,tool")
    assert contents(take_turn(people, "Why?", history=given)[1].history) == ["user", "tool"]


def test_tool_results_are_pruned_before_any_message():
    messages = [Message("user", "First?"), Message("tool", "x" * 900), Message("assistant", "Yes.")]
    kept = window(
        messages, Settings(history_tokens=100, history_kinds=("user", "assistant", "tool"))
    )
    assert (kept[0], kept[2]) == (messages[0], messages[2])
    assert "left out" in kept[1].content


@settings(max_examples=40)
@given(st.lists(st.integers(1, 3000), min_size=1), st.integers(1, 50), st.integers(100, 8000))
def test_the_window_keeps_its_limits_and_the_last_message(sizes, count, budget):
    messages = [Message("user", "è" * size) for size in sizes]
    kept = window(messages, Settings(history_messages=count, history_tokens=budget))
    assert len(kept) <= count
    assert sum(tokens_in(message.content) for message in kept.values()) <= budget
    assert len(sizes) - 1 in kept


def test_conversation_ids_are_per_owner(people):
    take_turn(people, "Ann's question?", "c")
    for other in (Asker("bob", admin=True), Asker("ann", "other")):
        theirs = people.conversations(other)
        assert theirs.list() == []
        for act in (theirs.get, theirs.delete):
            with pytest.raises(NotFoundError):
                act("c")
        assert take_turn(people, "Mine?", "c", other)[1].history == ()
    assert [(one.title, one.length) for one in people.conversations(ANN).list()] == [
        ("Ann's question?", 1)
    ]


def test_a_language_model_rewrites_follow_ups_and_summarises(open_people, llm):
    people = open_people(llm="m", history_messages=2)
    assert take_turn(people, "How much leave do staff get?", "c")[1].standalone is None
    llm.script("How much leave do contractors get?", "They asked about leave.")
    _, request = take_turn(people, "And for contractors?", "c")
    assert request.standalone == "How much leave do contractors get?"
    assert people.conversations(ANN).get("c").summary == "They asked about leave."
    calls = people.log(ANN).filter(action="model")
    assert [(call.tool, call.tokens["prompt"]) for call in calls] == [
        ("rewrite", 100),
        ("summary", 100),
    ]


def test_a_failing_language_model_leaves_the_question_as_asked(open_people, llm):
    llm.script(Status(500))
    people = open_people(llm="m", llm_retries=0, history_messages=2)
    take_turn(people, "First?", "c")
    assert take_turn(people, "Second?", "c")[1].standalone is None
    assert "First?" in people.conversations(ANN).get("c").summary


def test_a_locked_log_does_not_lose_the_answer(open_people, monkeypatch):
    monkeypatch.setattr(people_module, "PEOPLE", replace(people_module.PEOPLE, busy_seconds=0.01))
    people = open_people(memory=True, memory_category="hr")
    people.database()
    with open_people().database().transaction():
        answer, _ = take_turn(people, "I work in Turin. Any rule?", "c")
    assert (answer.answer, answer.id, len(answer.notices)) == ("No rule.", None, 3)


@on_sqlite_alone
def test_a_full_disk_does_not_lose_the_answer(people):
    with people.database().transaction() as connection:
        connection.execute("PRAGMA max_page_count = 1")
    answer, _ = take_turn(people, "Why? " * 1500, "c")
    assert answer.answer == "No rule."
    assert "full" in answer.notices[0]


@on_sqlite_alone
def test_a_damaged_file_does_not_lose_the_answer(people, home):
    home.mkdir()
    (home / "people.db").write_bytes(b"not a database" * 100)
    answer, _ = take_turn(people, "Any rule?", "c")
    assert answer.answer == "No rule."
    assert "damaged" in answer.notices[0]
