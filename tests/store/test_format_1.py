"""What becomes of a home of format 1 when this version opens it."""

import hashlib
import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from postilla import Asker, Link, Postilla
from postilla.service.backups import restore
from postilla.store.catalogue import Catalogue
from postilla.store.sqlite import HomeStorage
from tests.conftest import POLICIES, write_files

ROOT = "/srv/policies"  # where the home's files were
FORM = Link("26 days", "https://hr.example/leave")
LEAVE = POLICIES["leave.md"].replace(FORM.text, f"[{FORM.text}]({FORM.url})")
PAY = "Salaries are reviewed in April."


@pytest.fixture
def old(home):
    shutil.unpack_archive(Path(__file__).with_name("homes") / "format-1.zip", home)
    return home


def change(home, statement, *values):
    """Plain SQLite, which migrates nothing."""
    with closing(sqlite3.connect(home / "index.db")) as db, db:
        db.execute(statement, values)


def set_field(home, source, number, value):
    statement = "UPDATE files SET json = json_set(json, ?, json(?)) WHERE source = ?"
    change(home, statement, f"$[{number}]", json.dumps(value), source)


@pytest.fixture
def folder(old, tmp_path):
    """Files that the home takes for unchanged. pay.md does not itself say that it is limited."""
    files = POLICIES | {"leave.md": LEAVE, "pay.md": PAY}
    folder = write_files(tmp_path / "policies", files)
    for table in ("scopes", "files", "documents"):
        change(old, f"UPDATE {table} SET root = ?", str(folder))
    change(old, "UPDATE documents SET json = json_set(json, '$.root', root)")
    for source in files:
        set_field(old, source, 1, hashlib.sha256((folder / source).read_bytes()).hexdigest()[:32])
    return folder


def visible(app, *groups):
    return {document.source for document in app.documents(Asker("ann", groups=groups))}


def stamp(home):
    return json.loads((home / "qdrant" / "stamp.json").read_text())["manifest"]


def test_unread_dates_are_taken_from_the_warnings(old):
    set_field(old, "leave.md", 5, ["Hidden slides", "'effective' was left unset: no such day"])
    set_field(old, "travel.md", 5, ["'expires' was left unset: no such day"])
    set_field(old, "pay.md", 5, ["'date' was left unset: 'expires' was left unset"])
    with closing(Catalogue(HomeStorage(old))) as catalogue:
        files = catalogue.files(ROOT)

    assert {source for source in files if files[source].undated is True} == {
        "leave.md",
        "travel.md",
    }
    assert (files["pay.md"].groups, files["pay.md"].own_groups) == (("hr",), True)


def test_qdrant_is_rebuilt_once(old):
    stamps, witness = [stamp(old)], old / "qdrant" / "witness"
    for is_rebuilt in (True, False):
        witness.touch()
        with Postilla(old) as app:
            assert visible(app, "hr") == {*POLICIES, "old.md", "pay.md"}
        assert witness.exists() != is_rebuilt
        stamps.append(stamp(old))

    assert stamps[0]["generation"] != stamps[1]["generation"]
    assert (
        stamps[1] == stamps[2] == stamps[0] | {"format": 2, "generation": stamps[1]["generation"]}
    )


def test_the_next_ingest_adds_links_and_nothing_else(old, folder):
    with Postilla(old) as app:
        assert app.search("annual leave", stage="keyword")[0].links == ()
        assert app.ingest().embedded == 0
        assert app.search("annual leave", stage="keyword")[0].links == (FORM,)
        assert (visible(app), visible(app, "hr")) == ({*POLICIES}, {*POLICIES, "pay.md"})
        assert {file.status for file in app.ingest().files} == {"unchanged"}


def test_a_file_that_was_moved_meanwhile_keeps_its_limits(old, folder):
    (folder / "pay.md").unlink()
    write_files(folder, {"people/salaries.md": PAY})
    with Postilla(old) as app:
        assert app.ingest().embedded == 0
        assert (visible(app), visible(app, "hr")) == (
            {*POLICIES},
            {*POLICIES, "people/salaries.md"},
        )


def test_so_does_one_that_was_renamed_and_edited_beside_an_old_copy(old, folder):
    change(old, "INSERT INTO files SELECT root, 'copy.md', json FROM files WHERE source = 'pay.md'")
    (folder / "pay.md").rename(folder / "copy.md")
    write_files(folder, {"pay-v2.md": "Salaries are reviewed in May."})
    with Postilla(old) as app:
        app.ingest()
        assert visible(app) == {*POLICIES}
        assert visible(app, "hr") == {*POLICIES, "copy.md", "pay-v2.md"}


def test_a_backup_is_migrated_as_it_is_restored(old, folder, tmp_path):
    set_field(old, "travel.md", 5, ["'expires' was left unset: no such day"])
    with zipfile.ZipFile(tmp_path / "backup.zip", "w") as archive:
        archive.writestr("backup.json", json.dumps({"format": 1, "home": str(old)}))
        for name in ("postilla.toml", "access.db", "people.db", "index.db"):
            archive.write(old / name, name)
    shutil.rmtree(old)
    restore(tmp_path / "backup.zip", old)

    with Postilla(old) as app:
        assert app.conversations(Asker("ada")).get("first").length == 1
        assert "A date in travel.md" in str(app.ask("Can I expense a taxi?").notices)
        assert app.ingest().embedded == 0
        assert app.search("annual leave", stage="keyword")[0].links == (FORM,)
        assert (visible(app), visible(app, "hr")) == ({*POLICIES}, {*POLICIES, "pay.md"})


# Made by the release of format 1: a folder with a limited subfolder, and two uploads. Its home was
# moved, and one upload then replaced, which left that name stored under both places.
BACKUP = Path(__file__).with_name("backups") / "format-1.zip"
BOARD = Asker("ada", "acme", ("board",))


@pytest.mark.parametrize("is_restored", [True, False], ids=["backup", "moved home"])
def test_uploads_are_found_wherever_the_home_is_now(home, is_restored):
    restore(BACKUP, home) if is_restored else shutil.unpack_archive(BACKUP, home)
    with Postilla(home) as app:
        desks, plan = app.documents(BOARD)
        (turn,) = app.conversations(BOARD).get("plan").turns
        assert turn.as_answer().citations[0].document == plan.id
        assert app.search("desks", asker=BOARD, stage="keyword")[0].document == desks
        with app.original(plan.id, BOARD)[1] as original:
            assert b"Lyon" in original.read()

        assert [file.source for file in app.ingest().failed] == ["."]  # its folder is not here
        admin = app.administration(Asker("root", "acme", admin=True))
        admin.upload("plan.md", io.BytesIO(b"It stays open after all."), replace=True)
        assert [document.id for document in app.documents(BOARD)] == [desks.id, plan.id]
        assert app.documents(Asker("bo", "acme")) == [desks]


def test_a_backup_s_limited_text_is_known_under_another_name(home, tmp_path):
    restore(BACKUP, home)
    edited = "Directors receive a yearly bonus of 15 percent once the board approves the accounts."
    with Postilla(home) as app:
        app.remove("hr/pay.md")
        app.ingest(write_files(tmp_path / "new", {"bonus.md": edited, "rota.md": "The rota."}))

        assert visible(app) == {"bikes.md", "rota.md"}
        assert "bonus.md" in visible(app, "hr")


def test_its_tokens_still_work_and_never_expire(old):
    with closing(sqlite3.connect(old / "access.db")) as db:
        stored = db.execute("SELECT digest, user, revoked_at FROM tokens").fetchall()
    assert stored
    with Postilla(old) as app:
        for digest, user, revoked_at in stored:
            grant = app.tokens.store().find(digest)
            assert (grant.asker.user, grant.is_valid("2999-01-01")) == (user, not revoked_at)
