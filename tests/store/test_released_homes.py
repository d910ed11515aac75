"""A home of each released format, which must open whole for ever. Never regenerate one."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from postilla import Asker, Postilla, PostillaError

ADA = Asker("ada")


@pytest.fixture(
    params=sorted(Path(__file__).with_name("homes").glob("*.zip")), ids=lambda p: p.stem
)
def released(request, home):
    shutil.unpack_archive(request.param, home)
    return home


@pytest.mark.parametrize("keeps_qdrant", [True, False])
def test_it_opens_whole(released, keeps_qdrant):
    if not keeps_qdrant:
        shutil.rmtree(released / "qdrant")
    with Postilla(released) as app:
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
