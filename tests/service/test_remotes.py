import os
import threading
import time
import zipfile

import pytest

from postilla import Asker, NotFoundError, Postilla, PostillaError, UsageError
from postilla.ingest.sources import rclone
from postilla.interfaces.cli.main import run
from postilla.service import upkeep
from tests.conftest import POLICIES, write_files
from tests.rclone_server import SECRET, Drive, needs_rclone

pytestmark = needs_rclone
both = pytest.mark.parametrize("drive", ["webdav", "s3"], indirect=True)

ROOT = "drive:policies"
PAY = "Managers are paid between ninety and one hundred and twenty thousand euros a year."
ADMIN = Asker("ada", admin=True)


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("RCLONE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("RCLONE_CONFIG", str(tmp_path / "rclone.conf"))
    monkeypatch.setenv("RCLONE_LOW_LEVEL_RETRIES", "1")
    (tmp_path / "rclone.conf").touch()
    return tmp_path / "rclone.conf"


@pytest.fixture
def drive(request, tmp_path, config):
    with Drive(getattr(request, "param", "webdav"), tmp_path / "served", config) as served:
        put(served, POLICIES)
        yield served


@pytest.fixture
def app(home):
    with Postilla(home) as opened:
        yield opened


def put(drive, files):
    """Dated in the past, since a file of this very second is waited for."""
    for name in files:
        path = drive.folder / name
        saved = path.stat().st_mtime + 1 if path.exists() else time.time() - 3600
        write_files(drive.folder, {name: files[name]})
        os.utime(path, (saved, saved))


def statuses(report):
    return {file.source: file.status for file in report.files}


def changes(report):
    return {name: status for name, status in statuses(report).items() if status != "unchanged"}


def visible(app, *groups):
    return {document.source for document in app.documents(Asker("ann", groups=groups))}


def text_of(app, source):
    return app.document(next(d.id for d in app.documents() if d.source == source))[1]


def original(app, source):
    _, file = app.original(next(d.id for d in app.documents() if d.source == source))
    with file:
        return file.read().decode()


def state(app):
    (source,) = app.administration(ADMIN).sources()
    return source


@both
@pytest.mark.usefixtures("each_database")
def test_only_what_changed_is_downloaded(app, drive):
    put(drive, {"metadata.csv": "source,groups\npay.md,hr\n", "pay.md": PAY, "film.mp4": "x"})
    put(drive, {".git/x.md": "Hidden.", "drafts/x.md": "A draft."})
    app.ingest(ROOT, groups=[], exclude=["drafts/"])
    assert sorted(drive.downloads) == sorted([*POLICIES, "metadata.csv", "pay.md"])
    assert visible(app) == set(POLICIES) == visible(app, "hr") - {"pay.md"}

    drive.downloads.clear()
    assert set(statuses(app.ingest()).values()) == {"unchanged", "skipped"}
    assert drive.downloads == []

    put(drive, {"leave.md": POLICIES["leave.md"].replace("26", "28")})
    (drive.folder / "pay.md").rename(drive.folder / "salaries.md")
    (drive.folder / "travel.md").unlink()
    report = app.ingest(ROOT + "/")
    assert {name: status for name, status in changes(report).items() if status != "skipped"} == {
        "leave.md": "indexed",
        "salaries.md": "indexed",
        "pay.md": "removed",
        "travel.md": "removed",
    }
    assert sorted(drive.downloads) == ["leave.md", "salaries.md"]
    assert report.embedded == 1
    assert visible(app) == {"leave.md", "security.txt"}
    assert "28 days" in text_of(app, "leave.md")


@both
def test_odd_names_are_only_names(app, drive):
    names = ["--dry-run.md", "-h/--config=x.md", "a*[1] {b,c}.md", " lead #1;.md", "cafe\u0301.md"]
    names += ["two\nlines.md", "Case.md", "case.md", "100% ?.md"]
    put(drive, {name: f"This is note {number}." for number, name in enumerate(names)})
    assert not app.ingest(ROOT, groups=[]).failed

    two_lines = next(source for source in visible(app) if source.startswith("two"))
    assert "\n" not in two_lines
    sources = [two_lines if "\n" in name else name.replace("e\u0301", "é") for name in names]
    for number, source in enumerate(sources):
        assert text_of(app, source).strip() == f"This is note {number}."
    assert original(app, "--dry-run.md") == "This is note 0."
    assert original(app, "café.md") == "This is note 4."


@both
def test_a_drive_that_dies_or_is_empty_removes_nothing(app, drive, home, capsys, tmp_path):
    app.ingest(ROOT, groups=[])
    synced_at = state(app)["synced_at"]
    put(drive, {"leave.md": POLICIES["leave.md"].replace("26", "28")})
    (drive.folder / "travel.md").rename(drive.folder / "trips.md")
    drive.dies_at = "leave.md"
    report = app.ingest()
    assert "stopped answering" in report.failed[0].reason
    assert "removed" not in statuses(report).values()
    assert next(file for file in report.files if file.source == "leave.md").stale
    assert "26 days" in text_of(app, "leave.md")

    assert run(["ingest", "--home", str(home)]) == 1
    said = "".join(capsys.readouterr())
    assert "drive:policies could not be listed" in said
    assert visible(app) >= set(POLICIES)
    assert state(app)["synced_at"] == synced_at
    assert "could not be listed" in state(app)["error"]
    with pytest.raises(NotFoundError, match="cannot be reached"):
        original(app, "security.txt")

    assert run(["backup", str(tmp_path / "backup.zip"), "--home", str(home)]) == 0
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        stored = [backup.read(name) for name in backup.namelist()]
    stored += [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    assert not any(SECRET.encode() in data for data in (*stored, said.encode()))

    drive.start()
    drive.folder.rename(tmp_path / "aside")
    drive.folder.mkdir()
    assert "missing or empty" in app.ingest().failed[0].reason
    assert visible(app) >= set(POLICIES)

    (tmp_path / "aside").replace(drive.folder)
    assert not app.ingest().failed
    assert visible(app) == {"leave.md", "security.txt", "trips.md"}
    assert "28 days" in text_of(app, "leave.md")
    assert state(app) | {"synced_at": ""} == {
        "root": ROOT,
        "part": "",
        "kind": "remote",
        "synced_at": "",
        "error": None,
        "failed_at": None,
    }


def test_an_incomplete_listing_adds_and_removes_nothing(app, drive, monkeypatch, tmp_path):
    monkeypatch.setenv("RCLONE_LOG_FILE", str(tmp_path / "log"))  # would hide the errors
    put(drive, {"hr/pay.md": PAY})
    app.ingest(ROOT, groups=[])
    (drive.folder / "travel.md").unlink()
    put(drive, {"new.md": "Bicycles are lent.", "security.txt": "Badges are worn."})
    drive.forbidden = {"hr"}
    report = app.ingest()
    assert changes(report) == {".": "failed", "security.txt": "indexed"}
    assert "drive:policies/hr could not be listed" in report.failed[0].reason

    drive.forbidden, drive.dies_at = set(), "hr"
    assert changes(app.ingest()) == {".": "failed"}
    assert visible(app) == {*POLICIES, "hr/pay.md"}

    drive.start()
    drive.forbidden = {"hr"}
    assert not app.ingest(ROOT, exclude=["hr/"]).failed
    assert visible(app) == {"leave.md", "security.txt", "new.md"}


def test_a_file_that_cannot_be_had_costs_only_itself(home, drive):
    with Postilla(home, max_file_mb=1) as app:
        app.ingest(ROOT, groups=[])
        put(drive, {"leave.md": "Changed.", "huge.txt": "x" * 1_000_001, "new.md": "Bicycles."})
        (drive.folder / "travel.md").unlink()
        drive.forbidden = {"leave.md"}
        report = app.ingest()
        assert changes(report) == {
            "huge.txt": "failed",
            "leave.md": "failed",
            "new.md": "indexed",
            "travel.md": "removed",
        }
        assert "max_file_mb" in report.failed[0].reason
        assert "huge.txt" not in drive.downloads
        assert "403" in report.failed[1].reason
        assert "26 days" in text_of(app, "leave.md")

        put(drive, {"metadata.csv": "source,groups\npay.md,hr\n", "pay.md": PAY})
        drive.forbidden = {"metadata.csv"}
        assert changes(app.ingest()) == {".": "failed"}


def test_folders_of_a_remote_keep_their_own_groups(app, drive):
    put(drive, {"hr/pay.md": PAY})
    with pytest.raises(UsageError, match=r"--group NAME, or --everyone.*permissions are not read"):
        app.ingest(ROOT)
    app.ingest(f"{ROOT}/hr", groups=["hr"])
    with pytest.raises(UsageError, match="--everyone"):
        app.ingest(ROOT)
    app.ingest(ROOT, groups=[])
    assert visible(app) == set(POLICIES)
    assert visible(app, "hr") == {*POLICIES, "hr/pay.md"}

    (drive.folder / "hr").rename(drive.folder / "people")
    put(drive, {"people/bonus.md": "Bonuses are paid in March."})
    app.ingest()
    app.ingest("drive:/policies/leave.md", groups=["hr"])
    assert visible(app) == {"travel.md", "security.txt"}
    for mistyped in (f"{ROOT}/People", "drive:Policies/people", "drive:polices", "drve:policies"):
        with pytest.raises(UsageError, match=r"does not exist|capitals"):
            app.ingest(mistyped, groups=["hr"])
    assert state(app)["root"] == ROOT
    assert app.administration(Asker("bo", "other", admin=True)).sources() == []

    assert len(app.remove(f"{ROOT}/people").files) == 2
    app.remove(ROOT)
    assert visible(app, "hr") == set()
    assert app.administration(ADMIN).sources() == []


def test_an_admin_limits_and_removes_a_remote_file(app, drive):
    app.ingest(ROOT, groups=[])
    admin = app.administration(ADMIN)
    admin.describe(ROOT, "leave.md", groups=["hr"])
    admin.remove(ROOT, "travel.md")
    app.ingest()
    assert (visible(app), visible(app, "hr")) == ({"security.txt"}, {"security.txt", "leave.md"})

    admin.bring_back(ROOT, "travel.md")
    assert "travel.md" in visible(app)
    assert [source["part"] for source in admin.sources()] == [""]


def test_the_original_is_the_version_that_was_read(app, drive):
    with zipfile.ZipFile(drive.folder / "old.zip", "w") as archive:
        archive.writestr("bikes.md", "Bicycles are lent.")
    app.ingest(f"{ROOT}/old.zip", f"{ROOT}/leave.md", groups=[])
    assert visible(app) == {"old.zip/bikes.md", "leave.md"}
    assert original(app, "old.zip/bikes.md") == "Bicycles are lent."

    put(drive, {"leave.md": "A draft for the board."})
    with pytest.raises(NotFoundError, match="has changed"):
        original(app, "leave.md")


def test_a_watch_follows_a_remote(app, drive, monkeypatch):
    monkeypatch.setattr(upkeep, "_RESCAN_SECONDS", 0)
    app.ingest(ROOT, groups=[])
    stop = threading.Event()
    guard = threading.Timer(120, stop.set)
    guard.start()
    try:
        reports = app.watch(stop=stop)
        next(reports)
        put(drive, {"new.md": "Bicycles are lent."})
        assert changes(next(reports)) == {"new.md": "indexed"}
    finally:
        guard.cancel()
        stop.set()


@pytest.mark.parametrize(
    "address",
    [
        f":webdav,url='http://127.0.0.1:1',pass={SECRET}:policies",
        f"drive,secret_access_key={SECRET}:policies",
        f":webdav,bearer_token={SECRET}/x",
        f"sftp://me:{SECRET}@127.0.0.1/policies",
        f"https://127.0.0.1/share?key={SECRET}",
    ],
)
def test_an_address_that_may_hold_a_secret_is_refused_unrepeated(home, capsys, address):
    assert run(["ingest", address, "--everyone", "--home", str(home)]) != 0
    said = "".join(capsys.readouterr())
    assert "rclone config" in said
    assert SECRET not in said
    assert not any(SECRET.encode() in p.read_bytes() for p in home.rglob("*") if p.is_file())


@pytest.mark.parametrize("url", ["me:{}/x@127.0.0.1:1", "127.0.0.1:bad/?key={}"])
def test_rclone_s_errors_lose_their_secrets(app, config, url):
    config.write_text(f"[drive]\ntype = webdav\nurl = http://{url.format(SECRET)}\n")
    with pytest.raises(PostillaError, match="could not be reached") as raised:
        app.ingest(ROOT, groups=[])
    assert SECRET not in str(raised.value)


def test_a_local_path_wins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert rclone.address_of("notes:2026//a/") == "notes:2026/a"
    assert rclone.address_of("./notes:2026") is None
    (tmp_path / "notes:2026").mkdir()
    assert rclone.address_of("notes:2026") is None


def test_a_missing_rclone_says_how_to_get_it(app, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(PostillaError, match=r"rclone\.org/install"):
        app.ingest(ROOT, groups=[])
