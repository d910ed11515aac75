"""What only a shared database has: other servers, outages, and moves in and out of it."""

import io
import shutil
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from random import Random

import pytest

from postilla import Asker, Postilla, PostillaError
from postilla.errors import NotFoundError, StoreError
from postilla.service import backups
from postilla.service.parts import storage_of
from postilla.settings import Settings
from postilla.store import transfer
from postilla.store.connections import REST_SECONDS, Connections
from postilla.store.migrations import CATALOGUE
from tests.conftest import write_files
from tests.postgres_server import PASSWORD, tables_holding
from tests.service.snapshots import snapshot

ADA, BOARD = Asker("ada"), Asker("bo", groups=("board",), admin=True)
TAXI, BIKES = "Can I expense a taxi?", b"# Bikes\n\nBicycles are parked behind the gatehouse.\n"


@pytest.fixture
def server(tmp_path, database_url):
    """Opens a home by name. A new one is empty, and knows only the database's address."""

    def opened(name, url=database_url, **settings):
        return stack.enter_context(Postilla(tmp_path / name, database_url=url, **settings))

    with ExitStack() as stack:
        yield opened


def fill(app, policies):
    app.ingest(policies)
    app.administration(BOARD).upload("bikes.md", io.BytesIO(BIKES), ["board"])
    app.ask(TAXI, asker=ADA, conversation="first")
    app.memory(ADA).add("I work in Turin.")
    return app.tokens.create(ADA)[0]


def everything(app):
    files = {}
    for document in app.documents(BOARD):
        with app.original(document.id, BOARD)[1] as content:
            files[document.source] = document.groups, content.read()
    return files, app.export(ADA) | {"exported_at": ""}, app.tokens.list()


def found(app, asker):
    return {hit.source for hit in app.search("bicycles and taxis", 10, asker=asker, stage="vector")}


def name_database(home, url):
    home.mkdir(exist_ok=True)
    (home / "postilla.toml").write_text(f'database_url = "{url}"\n')


def test_a_server_with_an_empty_home_serves_everything(server, policies):
    token = fill(first := server("first"), policies)
    before = everything(first), snapshot(first)
    shutil.rmtree(policies)

    assert everything(second := server("second")) == before[0]
    assert snapshot(second) == before[1]
    assert second.tokens.recognise(token).asker == ADA
    assert not list(second.settings.home.glob("*.db"))


def test_a_change_on_one_server_holds_on_the_next_request_to_another(
    server, policies, database_url
):
    first, second = server("first"), server("second")
    assert not second.tokens.required()
    token = fill(first, policies)
    assert "bikes.md" in found(second, BOARD) - found(second, ADA)
    assert second.tokens.recognise(token) and "travel.md" in found(second, ADA)

    first.administration(BOARD).describe(str(policies), "travel.md", groups=["board"])
    assert "travel.md" in found(second, BOARD) - found(second, ADA)
    first.tokens.revoke(token)
    assert second.tokens.recognise(token) is None

    upload = next(one for one in second.documents(BOARD) if one.source == "bikes.md")
    assert "originals" in tables_holding(database_url, "gatehouse")
    first.administration(BOARD).remove(upload.root, upload.source)
    with pytest.raises(NotFoundError):
        second.original(upload.id, BOARD)
    assert "originals" not in tables_holding(database_url, "gatehouse")

    assert second.memory(ADA).search("Where do I work?")
    first.purge(ADA)
    assert not second.memory(ADA).search("Where do I work?")
    assert tables_holding(database_url, "I work in") == []
    assert tables_holding(database_url, TAXI) == []


def test_an_excluded_file_stays_out_when_another_server_ingests(server, policies):
    server("first", exclude=["leave.md"]).ingest(policies)
    (second := server("second")).ingest()

    assert {one.source for one in second.documents()} == {"travel.md", "security.txt"}


@pytest.mark.parametrize("outage", ["stopped", "frozen"])
def test_nothing_is_answered_while_the_database_is_away(server, policies, postgres, outage):
    token = fill(app := server("home"), policies)
    calls = [
        lambda: app.search(TAXI),
        lambda: app.ask(TAXI),
        lambda: app.tokens.recognise(token),
        app.documents,
        app.check,
    ]
    with getattr(postgres, outage)(), ThreadPoolExecutor(len(calls)) as pool:
        errors = [future.exception(60) for future in list(map(pool.submit, calls))]

    assert all(isinstance(one, StoreError) and PASSWORD not in str(one) for one in errors), errors
    time.sleep(REST_SECONDS)
    assert "60 euros" in app.ask(TAXI).answer


def test_only_the_first_of_a_queue_waits_for_a_silent_database(database_url, postgres, monkeypatch):
    monkeypatch.setattr("postilla.store.connections.REST_SECONDS", 600)
    with closing(Connections(database_url)) as connections, postgres.frozen():
        for said in ("timeout expired", "it does not answer"):
            with pytest.raises(StoreError, match=said):
                connections.rows("SELECT 1", ())


def test_a_restart_between_requests_goes_unnoticed(server, postgres):
    token, _ = (app := server("home")).tokens.create(ADA)
    with postgres.stopped():
        pass

    assert app.tokens.revoke(token).revoked_at


def test_whoever_loses_a_lock_can_write_no_more(home, database_url, postgres):
    with closing(storage_of(Settings.load(home, database_url=database_url))) as storage:
        database = storage.open(CATALOGUE)
        with storage.lock("ingest"):
            postgres.sql("SELECT pg_terminate_backend(pid, 9000) FROM pg_locks WHERE objsubid = 1")
            with pytest.raises(StoreError), database.transaction() as db:
                db.execute("DELETE FROM files")
        with storage.lock("ingest"):
            assert database.rows("SELECT * FROM files") == []


def test_a_replica_follows_a_database_that_was_wound_back(server, policies, postgres, database_url):
    (app := server("home")).ingest(policies)
    app.close()
    name = database_url.rpartition("/")[2]
    postgres.sql(f"CREATE DATABASE {name}_older TEMPLATE {name}")
    app.administration(BOARD).upload("bikes.md", io.BytesIO(BIKES))
    app.close()
    notices = []

    assert "bikes.md" not in found(
        server("home", f"{database_url}_older", notify=notices.append), ADA
    )
    assert "older copy" in notices[0]


def test_a_path_that_is_too_long_for_it_is_explained(server, tmp_path):
    name = "/".join(Random(seed).randbytes(100).hex() for seed in range(16)) + ".md"
    folder = write_files(tmp_path / "deep", {name: BIKES.decode()})

    with pytest.raises(StoreError, match="whose path is over"):
        server("home").ingest(folder)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://admin:pass/word@127.0.0.1/db", "%2F"),
        ("postgresql://admin:pass@word@127.0.0.1/db", "%40"),
        ("postgresql://admin:pass%word@127.0.0.1/db", "%25"),
        ("postgresql://admin:pass-word@127.0.0.1:{port}/postgres", "authentication failed"),
        (f"postgresql://admin:{PASSWORD}@127.0.0.1:{{port}}/nowhere", "does not exist"),
        ("mysql://admin:pass-word@127.0.0.1/db", "postgresql://"),
    ],
)
def test_a_wrong_address_is_explained_without_its_password(home, postgres, url, cause):
    with pytest.raises(PostillaError, match=cause) as caught:
        Postilla(home, database_url=url.format(port=postgres.port)).status()

    assert "word@" not in str(caught.value) and PASSWORD not in str(caught.value)


def test_sqlite_needs_no_driver(home):
    program = f"""import sys, postilla
postilla.Postilla({str(home)!r}).tokens.create(postilla.Asker("ada"))
assert "psycopg" not in sys.modules"""

    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_home_is_moved_whole(app, cli, home, policies, server, database_url):
    fill(app, policies)
    before = everything(app), snapshot(app)
    app.close()
    name_database(home, database_url)
    assert "postilla move" in cli("status").err

    moved = cli("move", "--json")
    assert moved.code == 0 and moved.json["rows"]["files"] == 4 and PASSWORD not in moved.out
    other = server("other")
    assert (everything(other), snapshot(other)) == before
    assert "60 euros" in cli("ask", TAXI).out
    other.ask("And a hotel?", asker=ADA, conversation="first")
    assert other.conversations(ADA).get("first").length == 2
    assert {file.status for file in other.ingest().files} == {"unchanged"}
    with Postilla(moved.json["old_files"]) as old:
        assert old.conversations(ADA).get("first").length == 1

    (home / "postilla.toml").unlink()
    assert "database_url is not set" in cli("status").err


def test_a_move_that_does_not_check_out_changes_nothing(app, home, database_url, monkeypatch):
    copy = transfer._copy

    def carelessly(schema, source, target):
        copy(schema, source, target)
        if schema is CATALOGUE:
            target.rows("UPDATE files SET source = upper(source) RETURNING 1")

    app.close()
    name_database(home, database_url)
    with monkeypatch.context() as patch, pytest.raises(StoreError, match=r"differs.* in files"):
        patch.setattr(transfer, "_copy", carelessly)
        backups.move(home)

    assert backups.move(home).rows["files"] == 3


def test_a_move_overwrites_nothing(app, home, server, database_url):
    (other := server("other")).memory(ADA).add("I work in Turin.")
    app.close()
    name_database(home, database_url)

    with pytest.raises(StoreError, match="nothing is overwritten"):
        backups.move(home)
    assert (home / "index.db").exists() and len(other.memory(ADA).list()) == 1


@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_a_backup_is_restored_into_either_database(
    server, policies, postgres, database_url, tmp_path, target
):
    name_database(tmp_path / "first", database_url)
    fill(first := server("first"), policies)
    backups.backup(tmp_path / "first", file := tmp_path / "copy.zip")
    with zipfile.ZipFile(file) as archive:
        assert not any(PASSWORD.encode() in archive.read(name) for name in archive.namelist())
    if target == "postgres":
        name_database(tmp_path / "new", postgres.new_database())
    backups.restore(file, tmp_path / "new")

    with Postilla(tmp_path / "new") as restored:
        assert everything(restored) == everything(first)
        assert "bikes.md" in found(restored, BOARD) - found(restored, ADA)


@pytest.mark.parametrize(
    "released", sorted(Path(__file__).with_name("homes").glob("*.zip")), ids=lambda p: p.stem
)
def test_a_released_home_is_moved(released, home, server, database_url):
    shutil.unpack_archive(released, home)
    name_database(home, database_url)
    backups.move(home)
    app = server("other")

    assert "60 euros" in app.conversations(ADA).get("first").turns[0].as_answer().answer
    assert app.memory(ADA, "hr").search("where do I work?")[0].content.endswith("in Lyon")
    assert found(app, ADA) == {"travel.md", "leave.md", "security.txt"}
