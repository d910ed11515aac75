"""A document's history: what it shows, to whom, and when it goes."""

import datetime as dt
import io

import pytest

from postilla import Asker
from postilla.errors import NotFoundError
from tests.conftest import POLICIES, write_files

ADMIN, STAFF, HR = Asker("dee", admin=True), Asker("cy"), Asker("ada", groups=("hr",))


def figures(app, asker, source=None):
    return [change.differences[0].figures[0] for change in app.changes(source, asker=asker)]


def edit(app, policies, euros, **options):
    write_files(policies, {"travel.md": POLICIES["travel.md"].replace("60 e", f"{euros} e", 1)})
    app.ingest(policies / "travel.md", **options)


def test_an_edit_is_listed_with_the_taught_answers_that_it_touches(app, policies, cli):
    teaching = app.administration(ADMIN).teaching
    taxi = teaching.answer("Cab limit?", "Taxis are refunded up to 60 euros", source="travel.md")
    teaching.answer("Bed in Lyon?", "Lyon | 160 euros", source="travel.md")
    assert "No changes" in cli("changes").out
    edit(app, policies, 75)
    app.reindex()

    (change,) = cli("changes", "travel.md", "--json").json["changes"]
    assert [one["figures"] for one in change["differences"]] == [[["60 euros", "75 euros"]]]
    assert [(one["id"], one["state"]) for one in change["taught"]] == [(taxi.id, "changed")]
    assert "60 euros → 75 euros · Taxis" in cli("changes").out
    assert not app.changes(asker=STAFF)[0].taught
    assert not app.changes("leave.md")
    assert not app.changes(since=dt.date.today() + dt.timedelta(days=2))
    assert cli("changes", "nothing.md").code == 1


def test_a_version_is_shown_only_to_who_could_see_it_and_can_see_the_document(app, policies):
    edit(app, policies, 70, groups=["hr"])
    assert not app.changes(asker=STAFF) and not app.changes(asker=ADMIN)
    with pytest.raises(NotFoundError):
        app.changes("travel.md", asker=STAFF)

    edit(app, policies, 80, groups=[])
    assert figures(app, HR) == [("70 euros", "80 euros"), ("60 euros", "70 euros")]
    assert figures(app, STAFF) == [("60 euros", "80 euros")]
    assert not app.changes(asker=Asker("ada", "other", ("hr",)))


@pytest.mark.usefixtures("each_database")
def test_history_follows_a_rename_and_goes_with_its_document(app, policies, home):
    edit(app, policies, 70)
    (policies / "travel.md").rename(policies / "trips.md")
    app.ingest()
    assert figures(app, STAFF, "trips.md") == [("60 euros", "70 euros")]

    app.remove("trips.md")
    assert not app._parts.catalogue.database.rows("SELECT * FROM versions")
    app.ingest()
    assert not app.changes()


@pytest.mark.usefixtures("each_database")
def test_uploads_and_superseding_documents_are_versions_too(app, policies):
    admin, later = app.administration(ADMIN), dt.date.today() + dt.timedelta(days=9)
    for euros, day in ((10, None), (20, str(later))):
        text = io.BytesIO(f"Parking costs {euros} euros.".encode())
        admin.upload("parking.md", text, replace=True, effective=day)
    assert figures(app, STAFF) == [("10 euros", "20 euros")]
    admin.remove(next(f.root for f in admin.files() if f.source == "parking.md"), "parking.md")

    front = "---\neffective: 2025-01-01\nsupersedes: leave.md\n---\n"
    write_files(policies, {"leave-2025.md": front + POLICIES["leave.md"].replace("26", "28")})
    app.ingest()
    (change,) = app.changes("leave.md", asker=STAFF)
    assert (change.source, change.supersedes) == ("leave-2025.md", "leave.md")
    assert change.differences[0].figures == (("26 days", "28 days"),)
    app.ingest(policies / "leave.md", groups=["hr"])
    assert not app.changes(asker=STAFF) and app.changes(asker=HR)
