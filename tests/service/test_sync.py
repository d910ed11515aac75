import os
import shutil
import tempfile
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from postilla import Asker, NotFoundError, Postilla, PostillaError, UsageError
from tests.conftest import POLICIES, write_files
from tests.service.snapshots import snapshot


def statuses(report):
    return {file.source: file.status for file in report.files}


def visible(app, **asker):
    return {document.source for document in app.documents(Asker("ann", **asker))}


def test_a_second_run_does_nothing(app, policies):
    os.utime(policies / "leave.md")
    report = app.ingest(policies)

    assert set(statuses(report).values()) == {"unchanged"}
    assert report.embedded == 0


def test_a_rename_embeds_nothing_and_an_edit_only_its_section(app, policies):
    (policies / "security.txt").rename(policies / "it rules.txt")
    assert app.ingest(policies).embedded == 0
    write_files(policies, {"leave.md": POLICIES["leave.md"].replace("26", "28")})
    assert app.ingest(policies).embedded == 1


def test_a_dry_run_changes_nothing(app, policies):
    before = snapshot(app)
    (policies / "leave.md").rename(policies / "holidays.md")
    found = statuses(app.ingest(policies, dry_run=True))

    assert (found["leave.md"], found["holidays.md"]) == ("removed", "indexed")
    assert snapshot(app) == before


@pytest.mark.parametrize("field", ["effective", "expires", "date"])
def test_an_answer_says_when_its_source_may_not_be_in_force(app, policies, field):
    def notices(day):
        text = f"---\n{field}: {day}\n---\nBicycles are parked behind the gatehouse."
        app.ingest(write_files(policies, {"bikes.md": text}))
        return app.ask("Where are bicycles parked?").notices

    doubt = "A date in bikes.md could not be read, so it may not be in force."
    assert (doubt in notices("after the summer")) == (field != "date")
    assert doubt not in notices("none")


def test_an_unreadable_file_keeps_its_last_good_version(app, policies):
    (policies / "travel.md").write_bytes(b"\x00\x01\x02\xff" * 500)
    (policies / "bad.pdf").write_bytes(b"%PDF-1.4 cut short")
    report = app.ingest(write_files(policies, {"new.md": "Bicycles are lent."}))

    assert {file.source: file.stale for file in report.failed} == {
        "travel.md": True,
        "bad.pdf": False,
    }
    assert statuses(report)["new.md"] == "indexed"
    assert len(app.status()["failed"]) == 2
    answer = app.ask("Can I expense a taxi?")
    assert "60 euros" in answer.answer
    assert any("could not be read" in notice for notice in answer.notices)


@pytest.mark.parametrize("leftover", [None, ".DS_Store"])
def test_an_unmounted_drive_removes_nothing(app, policies, leftover):
    shutil.rmtree(policies)
    if leftover:
        write_files(policies, {leftover: ""})
    (failure,) = app.ingest(policies).failed

    assert "postilla remove" in failure.reason
    assert visible(app) == set(POLICIES)
    app.remove(policies)
    assert visible(app) == set()


def test_emptied_and_excluded_files_leave_the_index(app, policies):
    app.ingest(write_files(policies, {"leave.md": ""}), exclude=["*.txt"])
    assert visible(app) == {"travel.md"}
    assert statuses(app.ingest())["security.txt"] == "skipped"


def test_two_roots_may_hold_the_same_name(app, tmp_path):
    other = write_files(tmp_path / "lyon", {"travel.md": "In Lyon, trams are free."})
    app.ingest(other)

    assert [document.source for document in app.documents()].count("travel.md") == 2
    with pytest.raises(UsageError, match="whole path"):
        app.remove("travel.md")
    assert app.remove(other / "travel.md").files[0].root == str(other)
    with pytest.raises(NotFoundError):
        app.remove(other / "travel.md")


def test_a_later_run_keeps_the_groups_of_an_earlier_one(app, policies):
    app.ingest(policies, groups=["hr"])
    app.ingest(write_files(policies, {"new.md": "Bonuses."}))
    app.ingest(policies / "leave.md")
    assert visible(app) == set()
    app.ingest(policies, groups=[])
    assert visible(app) == {*POLICIES, "new.md"}


def test_ingesting_a_parent_does_not_open_a_restricted_folder(home, policies):
    write_files(policies, {"hr/pay.md": "Pay bands."})
    with Postilla(home) as app:
        app.ingest(policies / "hr", groups=["hr"])
        app.ingest(policies)
        assert visible(app) == set(POLICIES)
        assert visible(app, groups=("hr",)) == {*POLICIES, "hr/pay.md"}


def test_a_restriction_that_goes_missing_is_kept(app, policies):
    app.ingest(write_files(policies, {"metadata.csv": "source,groups\nleave.md,hr\n"}))
    (policies / "leave.md").rename(policies / "holidays.md")
    report = app.ingest(policies)
    assert "no such file" in report.notices[0]
    (policies / "metadata.csv").unlink()
    app.ingest(policies)
    assert visible(app) == {"travel.md", "security.txt"}
    app.ingest(policies, groups=[])
    assert "holidays.md" in visible(app)


def test_a_broken_metadata_table_opens_nothing(app, policies):
    files = {"metadata.csv": "source,groups\npay.md,hr,extra\n", "pay.md": "Pay bands."}

    assert statuses(app.ingest(write_files(policies, files)))["pay.md"] == "failed"
    assert visible(app) == set(POLICIES)


def test_a_restriction_reaches_the_last_good_version(app, policies):
    (policies / "travel.md").write_bytes(b"\x00\x01\x02\xff" * 500)
    app.ingest(policies, groups=["hr"])

    assert visible(app) == set()
    assert visible(app, groups=("hr",)) == set(POLICIES)


def test_a_file_cannot_move_itself_to_another_tenant(app, tmp_path):
    folder = write_files(tmp_path / "a", {"x.md": "---\ntenant: b\n---\nText."})

    assert "tenant" in app.ingest(folder, tenant="a").failed[0].reason


def test_changed_settings_need_a_reindex(app, home, policies):
    with Postilla(home, chunk_words=300) as changed:
        for attempt in (lambda: changed.ingest(policies), lambda: changed.search("taxi")):
            with pytest.raises(PostillaError, match="postilla reindex"):
                attempt()
        changed.reindex()
    assert app.status()["index"]["chunk_words"] == 300
    assert app.search("taxi")[0].source == "travel.md"


def test_watch_follows_changes(app, policies):
    stop = threading.Event()
    reports = app.watch(policies, stop=stop)
    next(reports)
    for name in ("first.md", "second.md"):
        write_files(policies, {name: f"The {name} rule."})
        assert statuses(next(reports))[name] == "indexed"
    stop.set()
    assert list(reports) == []


NAMES = st.sampled_from(["a.md", "b.md", "sub/a.md", "sub/c.txt"])
TEXTS = st.sampled_from(
    [
        "",
        "Taxis are refunded.",
        "# Leave\n\nStaff get 26 days.\n\n## Sickness\n\nCall before ten.",
        "# Leave\n\nStaff get 28 days.\n\n## Sickness\n\nCall before ten.",
        "---\neffective: 2024-01-01\nsupersedes: a.md\n---\nTaxis are never refunded.",
    ]
)
STEPS = st.one_of(
    st.tuples(st.just("write"), NAMES, TEXTS),
    st.tuples(st.just("rename"), NAMES, NAMES),
    st.tuples(st.just("delete"), NAMES, st.none()),
)


@settings(max_examples=12)
@given(st.lists(st.lists(STEPS, min_size=1, max_size=4), min_size=2, max_size=5))
def test_any_series_of_changes_equals_a_fresh_build(rounds):
    with tempfile.TemporaryDirectory() as scratch, Postilla(Path(scratch, "synced")) as synced:
        folder = write_files(Path(scratch, "docs"), {"sub/anchor.md": "This file stays."})
        for steps in rounds:
            for action, name, argument in steps:
                if action == "write":
                    write_files(folder, {name: argument})
                elif action == "delete":
                    (folder / name).unlink(missing_ok=True)
                elif (folder / name).exists():
                    (folder / name).replace(folder / argument)
            synced.ingest(folder)
        with Postilla(Path(scratch, "fresh")) as fresh:
            fresh.ingest(folder)
            assert snapshot(synced) == snapshot(fresh)


def test_a_file_ingested_alone_goes_when_it_is_deleted(app, tmp_path):
    folder = write_files(
        tmp_path / "desk", {"one.md": "Bikes are lent.", "two.md": "Not asked for."}
    )
    app.ingest(folder / "one.md")
    (folder / "one.md").unlink()

    assert statuses(app.ingest())["one.md"] == "removed"
    assert not app.ingest().failed
    assert visible(app) == set(POLICIES)


def test_an_ambiguous_date_retires_nothing_and_is_reported_in_answers(app, policies):
    new = (
        "---\neffective: 03/04/2099\nsupersedes: travel.md\n---\nTaxis are refunded up to 90 euros."
    )
    app.ingest(write_files(policies, {"new.md": new}))
    answer = app.ask("How much is refunded for a taxi?")

    assert {citation.source for citation in answer.citations} == {"travel.md", "new.md"}
    assert "may not be in force" in answer.notices[-1]
