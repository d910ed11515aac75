"""Homes and backups of each released format, which must open whole for ever. Never remake one."""

import gzip
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from postilla import Asker, Postilla, PostillaError
from postilla.service.backups import restore
from postilla.service.sign_ins import SignIns

ADA = Asker("ada")
HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("homes/*.zip")), ids=lambda p: p.stem)
def released(request, home):
    shutil.unpack_archive(request.param, home)
    return home


@pytest.mark.parametrize("keeps_qdrant", [True, False])
def test_it_opens_whole(released, keeps_qdrant):
    if not keeps_qdrant:
        shutil.rmtree(released / "qdrant")
    check_what_every_format_holds(released)


def test_a_home_of_format_2_keeps_what_that_format_added(home):
    shutil.unpack_archive(HERE / "homes" / "format-2.zip", home)
    check_what_format_2_added(home)


def test_a_backup_of_format_2_is_restored_whole(home, each_database):
    restore(HERE / "backups" / "format-2.zip", home)
    check_what_every_format_holds(home)
    check_what_format_2_added(home)


def test_a_postgresql_database_of_format_2_opens_whole(home, postgres, database_url, monkeypatch):
    dump = gzip.decompress((HERE / "homes" / "format-2.sql.gz").read_bytes())  # pg_dump --inserts
    postgres.sql(dump, database_url)
    monkeypatch.setenv("POSTILLA_DATABASE_URL", database_url)
    check_what_every_format_holds(home)
    check_what_format_2_added(home)


def check_what_every_format_holds(home):
    with Postilla(home) as app:
        (turn,) = app.conversations(ADA).get("first").turns

        assert "60 euros" in turn.as_answer().citations[0].quote
        assert app.log(ADA).explain()[0].input == "Can I expense a taxi?"
        assert app.memory(ADA, "hr").search("where do I work?")[0].content.endswith("in Lyon")
        assert [grant.asker for grant in app.tokens.list()] == [ADA]
        assert [file["source"] for file in app.status()["failed"]] == ["bad.pdf"]
        assert app.search("A002", stage="keyword")[0].source == "security.txt"
        assert {hit.source for hit in app.search("taxi", 10)} == {
            "travel.md",
            "leave.md",
            "security.txt",
        }
        assert (
            "April"
            in app.ask("When are salaries reviewed?", asker=Asker("bo", groups=("hr",))).answer
        )
        assert app.reindex().embedded == 0


def check_what_format_2_added(home):
    board = Asker("bo", "acme", ("board",))
    with Postilla(home, oidc_issuer="https://login.example.com", oidc_client_id="postilla") as app:
        admin = app.administration(Asker("marta", admin=True))
        (change,) = app.changes("travel.md", asker=ADA)
        (plan,) = app.documents(board)

        assert "50 euros" in str(change.differences)
        assert app.ask("Do I keep the guest pass?", asker=Asker("bo")).taught
        assert [term.word for term in admin.teaching.terms()] == ["furlough"]
        assert "People Team" in {file.owner for file in admin.documents()}
        assert "The limit is too low." in str(admin.inbox.list().items)
        assert app.tokens.list()[0].expires_at > "2100"
        assert SignIns(app.settings, app.tokens).find("subject-1").asker.user == "ada"
        assert app.documents(Asker("bo", "acme")) == []
        with app.original(plan.id, board)[1] as original:
            assert original.read() == b"The Lyon office closes in June."


@pytest.mark.parametrize(
    "change",
    ["PRAGMA user_version = 999", "UPDATE manifest SET json = json_set(json, '$.format', 999)"],
)
def test_a_newer_home_is_refused_untouched(released, policies, change):
    with closing(sqlite3.connect(released / "index.db")) as db, db:
        db.execute(change)
    before = (released / "index.db").read_bytes()
    with Postilla(released) as app, pytest.raises(PostillaError, match="Upgrade Postilla"):
        app.ingest(policies)

    assert (released / "index.db").read_bytes() == before
