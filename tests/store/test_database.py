"""What the store may expect of a database, tested on SQLite and on PostgreSQL alike."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from postilla.errors import StoreError
from postilla.service.parts import storage_of
from postilla.settings import Settings
from postilla.store.database import Schema, insert_all, rows_among
from postilla.store.sqlite import HomeStorage

FIRST = (
    """CREATE TABLE notes (
        number INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT, size INTEGER, share REAL, data BLOB
    )""",
)
SECOND = (
    "ALTER TABLE notes ADD COLUMN author TEXT DEFAULT 'unknown'",
    "UPDATE notes SET size = size + 1",
)
OLD, NEW = Schema("notes.db", [FIRST]), Schema("notes.db", [FIRST, SECOND])


@pytest.fixture
def server(home, each_database):
    """Each call gives another process's view of the same databases."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(storage_of(Settings.load(home))))


@pytest.fixture
def notes(server):
    with closing(server().open(OLD)) as database:
        with database.transaction() as db:
            db.execute("INSERT INTO notes (text, size) VALUES ('kept', 0)")
        yield database


def at_once(work, count):
    barrier = threading.Barrier(count)

    def started(_):
        barrier.wait()
        return work()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(started, range(count)))


def test_looking_makes_nothing(server):
    assert [server().has(OLD), server().has(OLD)] == [False, False]
    server().open(OLD)
    assert server().has(OLD)


def test_values_come_back_as_they_went_in(notes):
    row = (7, "Però 100% ? $1 ' \N{GRINNING FACE}", 2**62, 0.1, b"\0\xff")
    with notes.transaction() as db:
        insert_all(db, "notes", [row, (8, None, True, 1.0, None)])
    first, second = notes.rows("SELECT * FROM notes WHERE number > ? ORDER BY 1", [6])

    assert tuple(first) == row
    assert (first["share"], second["size"], second["text"]) == (0.1, 1, None)


def test_text_is_sorted_by_its_bytes(notes):
    with notes.transaction() as db:
        db.executemany("INSERT INTO notes (text) VALUES (?)", [("Zoo",), ("è",), ("a b",), ("ab",)])
    texts = [row[0] for row in notes.rows("SELECT text FROM notes ORDER BY 1")]

    assert texts == ["Zoo", "a b", "ab", "kept", "è"]


def test_a_list_may_have_any_length(notes):
    query = "SELECT text FROM notes WHERE number IN"

    assert [row[0] for row in rows_among(notes, query, range(70_000))] == ["kept"]
    assert list(rows_among(notes, query, [])) == []


def test_servers_that_start_together_migrate_once(server, notes):
    opened = at_once(lambda: server().open(NEW), 6)

    assert {tuple(one.rows("SELECT size, author FROM notes")[0]) for one in opened} == {
        (1, "unknown")
    }


def test_servers_that_start_together_make_the_tables_once(server):
    assert [one.rows("SELECT * FROM notes") for one in at_once(lambda: server().open(NEW), 6)] == [
        []
    ] * 6


def test_a_migration_that_fails_changes_nothing(server, notes):
    with pytest.raises(StoreError):
        server().open(Schema("notes.db", [FIRST, (*SECOND, "DELETE FROM missing")]))

    assert len(server().open(OLD).rows("SELECT * FROM notes WHERE size = 0")[0].keys()) == 5


def test_a_newer_format_is_refused(server):
    server().open(NEW).close()

    with pytest.raises(StoreError, match="Upgrade Postilla"):
        server().open(OLD)


def test_a_transaction_is_seen_only_inside_until_it_ends(server, notes):
    other = server().open(OLD)
    with pytest.raises(KeyError), notes.transaction():
        with notes.transaction() as db:
            assert db.execute("DELETE FROM notes").rowcount == 1
        assert notes.rows("SELECT * FROM notes") == []
        assert len(other.rows("SELECT * FROM notes")) == 1
        raise KeyError

    assert len(notes.rows("SELECT * FROM notes")) == 1


def test_writers_take_turns(server, notes):
    def count_up():
        database = server().open(OLD)
        for _ in range(10):
            with database.transaction() as db:
                size = database.rows("SELECT size FROM notes")[0][0]
                db.execute("UPDATE notes SET size = ?", [size + 1])

    at_once(count_up, 4)

    assert notes.rows("SELECT size FROM notes")[0][0] == 40


def test_a_lock_keeps_others_waiting_and_tells_them(server):
    events, waiting = [], threading.Event()

    def second():
        with server().lock("ingest", waiting.set):
            events.append("second")

    with ThreadPoolExecutor(1) as pool, server().lock("ingest"), server().lock("another"):
        later = pool.submit(second)
        assert waiting.wait(60)
        events.append("first")
    later.result()

    assert events == ["first", "second"]


def test_a_file_that_is_being_created_is_not_taken_for_a_damaged_one(tmp_path):
    def use(number):
        HomeStorage(tmp_path / str(number // 8)).open(Schema("people.db", [FIRST])).close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(use, range(80)))

    assert len(list(tmp_path.glob("*/people.db"))) == 10


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "notes.db").write_bytes(b"not a database, but long enough to have a header" * 10)

    with pytest.raises(StoreError, match=r"notes\.db is damaged"):
        HomeStorage(tmp_path).open(OLD)
