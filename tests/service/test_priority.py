"""Questions go before an ingest. Only the order of events is checked here, never a speed."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from postilla import Postilla, priority
from postilla.errors import UnreadableFileError
from postilla.ingest.limits import Limits
from postilla.ingest.reader_process import ReaderProcess
from postilla.models.network import OnnxNetwork
from postilla.service import ingesting
from postilla.store.embedded import EmbeddedShard
from postilla.store.index import Index

TAXI = "How much is refunded for a taxi?"
ASKING = """
import sys
from postilla import priority
with priority.question():
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def waits(monkeypatch):
    """Gives background work endless patience and no turn. Set once it has begun to wait."""
    pace, waiting = priority._Pace(), threading.Event()
    wait = pace._wait
    monkeypatch.setattr(pace, "_wait", lambda until: (waiting.set(), wait(until)))
    monkeypatch.setattr(priority, "_PATIENCE_SECONDS", 600)
    monkeypatch.setattr(priority, "_TURN_SECONDS", 1e-9)
    monkeypatch.setattr(priority, "_NEW_WORK_SECONDS", float("inf"))
    monkeypatch.setattr(priority, "give_way", pace.give_way)
    return waiting


@pytest.fixture
def more(tmp_path):
    (folder := tmp_path / "more").mkdir()
    rules = "\n\n".join(f"## Bay {n}\n\nBicycles may stay {n} days in bay {n}." for n in range(8))
    (folder / "bicycles.md").write_text(f"# Bicycles\n\n{rules}\n", encoding="utf-8")
    return folder


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_question_in_another_process_is_noticed_until_it_is_killed(tmp_path, monkeypatch):
    monkeypatch.setenv("POSTILLA_CACHE", str(tmp_path))
    monkeypatch.setattr(priority, "_lock_folder", priority.user_cache)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", ASKING], **pipes) as asking:
        asking.stdout.readline()
        assert priority.is_question_running()
        asking.kill()
    assert not priority.is_question_running()


def test_without_a_cache_folder_nothing_waits_or_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(priority, "_lock_folder", lambda: tmp_path / "missing")
    with priority.question():
        assert not priority.is_question_running()


def test_a_question_goes_on_though_an_ingest_is_stuck_on_the_lock():
    with priority._locked(shared=False) as is_held, priority.question():
        assert is_held


def test_questions_hold_the_lock_only_while_they_are_worked_on(app, monkeypatch):
    seen, run = [], OnnxNetwork.run

    def noting(network, inputs):
        seen.append(priority.is_question_running())
        return run(network, inputs)

    monkeypatch.setattr(OnnxNetwork, "run", noting)
    for call in (app.search, app.ask):
        seen.clear()
        call(TAXI)
        assert set(seen) == {True}
    stream = app.stream(TAXI)
    next(stream)
    assert not priority.is_question_running()
    stream.close()


def test_an_ingest_stops_between_passages_and_questions_pass_it(app, more, waits, monkeypatch):
    embedded, run_one, question = [], OnnxNetwork._run_one, priority.question()

    def asked_at_the_first_passage(network, tokens):
        if "bicycles" in tokens.tokens:
            embedded.append(tokens)
            if embedded[0] is tokens:
                question.__enter__()
        return run_one(network, tokens)

    with Postilla(app.settings.home, threads=1) as shared, ThreadPoolExecutor(1) as thread:
        monkeypatch.setattr(OnnxNetwork, "_run_one", asked_at_the_first_passage)
        ingest = thread.submit(shared.ingest, more)
        try:
            assert waits.wait(60)
            assert "60 euros" in shared.ask(TAXI).answer
            assert len(embedded) == 1
        finally:
            question.__exit__(None, None, None)
        assert ingest.result().embedded == len(embedded) > 1


def test_an_ingest_finishes_under_a_question_that_never_ends(app, more, monkeypatch):
    monkeypatch.setattr(priority, "_PATIENCE_SECONDS", 0.1)
    monkeypatch.setattr(priority, "_TURN_SECONDS", 0.05)
    with priority.question():
        assert app.ingest(more).embedded


def test_background_work_gets_its_share_of_the_time_under_steady_questions(monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    monkeypatch.setattr(priority, "time", clock := Clock())
    # Questions follow each other with short gaps, which a look at the lock sometimes hits.
    monkeypatch.setattr(priority, "is_question_running", lambda: clock.now % 0.31 > 0.015)
    pace = priority._Pace()
    for _ in range(2000):
        pace.give_way()
        clock.sleep(0.05)
    assert 100 / clock.now == pytest.approx(1 - priority.WAITING_SHARE, abs=0.03)


def test_waiting_for_questions_does_not_count_against_a_files_time_limit(monkeypatch):
    monkeypatch.setattr(priority, "WAITING_SHARE", 10_000)
    page, limits = b"<p>Taxis are refunded.</p>", Limits(max_seconds=0.001)
    with ReaderProcess(limits) as reader:
        with pytest.raises(UnreadableFileError, match="longer than the limit"):
            reader.read("a.html", page)
        with priority.question():
            assert reader.read("a.html", page).blocks


def test_an_ingest_leaves_the_index_to_whoever_has_it_open(app, more, monkeypatch):
    monkeypatch.setattr(ingesting, "_INDEXING_SECONDS", 0)
    monkeypatch.setattr("postilla.store.lease._IDLE_SECONDS", 600)
    monkeypatch.setattr(Index, "optimise", lambda index: None)  # the last step always takes it
    app.search(TAXI)
    closed, unload = [], EmbeddedShard._unload
    monkeypatch.setattr(EmbeddedShard, "_unload", lambda one: (closed.append(one), unload(one)))
    with Postilla(app.settings.home) as other:
        other.ingest(more)
    assert app.search("bicycle bay")[0].document.source == "bicycles.md"
    assert not closed


def test_a_warm_instance_applies_changes_before_any_question(app, more, monkeypatch):
    monkeypatch.setattr(Index, "optimise", lambda index: None)
    monkeypatch.setattr(Index, "catch_up_if_free", lambda index: None)
    app.warm()
    with Postilla(app.settings.home) as other:
        other.ingest(more)
    shard = app._parts.index._shard

    def is_applied():
        with shard.held():
            return shard.stamp() == app._parts.catalogue.stamp()

    eventually(is_applied)
    app.close()
    assert "index keeper" not in {thread.name for thread in threading.enumerate()}
