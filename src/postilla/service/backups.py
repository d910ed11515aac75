"""A home's data in one ZIP file, back from it, and into PostgreSQL.

A backup is the same from either database. It leaves out the Qdrant index, which is rebuilt.
"""

import json
import os
import tomllib
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from postilla.errors import PostillaError, StoreError, UsageError
from postilla.ingest import sync
from postilla.ingest.lineage import sample_old_traces
from postilla.ingest.scopes import Options, Scopes
from postilla.ingest.sources.uploads import lost_uploads, settle_drafts
from postilla.service import ingesting, uploads
from postilla.service.originals import share_originals
from postilla.service.parts import shared_storage, storage_of
from postilla.settings import FILE_NAME, SECRETS, Settings
from postilla.store.catalogue import Catalogue
from postilla.store.home import (
    ACCESS_FILE,
    CATALOGUE_FILE,
    PEOPLE_FILE,
    UPLOADS_FOLDER,
    DamagedFileError,
    check_database,
    check_settings_file,
    expect_databases,
    holds,
    set_aside,
)
from postilla.store.migrations import CATALOGUE
from postilla.store.relocation import narrow, relocate, take_limits
from postilla.store.sqlite import HomeStorage, fault_of, snapshot
from postilla.store.tokens import Access
from postilla.text.decoding import decode

if TYPE_CHECKING:
    from postilla.store.postgres import PostgresStorage

_LABEL, _FORMAT = "backup.json", 1
# Tokens first, so that a restore which is cut short never leaves documents without them.
_DATABASES = (ACCESS_FILE, PEOPLE_FILE, CATALOGUE_FILE)
_CONTENTS = (FILE_NAME, *_DATABASES, UPLOADS_FOLDER)
_MOVED = "before-move"


class Moved(NamedTuple):
    database: str
    rows: dict[str, int]  # by table
    old_files: Path
    lost_uploads: list[str]


def backup(home: Path, target: Path) -> list[str]:
    """Copy a home that may be in use, and return the names of what was copied."""
    settings = Settings.load(home)
    storage_of(settings)  # which refuses a home that has lost its settings or its database
    if target.exists():
        raise PostillaError(f"{target} exists. Name a new file, such as postilla-backup.zip.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".backup-", dir=target.parent) as folder:
        drafts, agreed = Path(folder), dict[str, Any]()
        if settings.database_url:
            from postilla.store.transfer import export

            with closing(shared_storage(settings)) as shared:
                export(shared, drafts)
                agreed = shared.agreed_values()
        source = drafts if settings.database_url else home
        if not (databases := [name for name in _DATABASES if holds(source / name)]):
            raise PostillaError(
                f"There is nothing to back up in {home}. Name the home with --home."
            )
        draft = drafts / "draft.zip"
        draft.touch(0o600)
        archive = zipfile.ZipFile(
            draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        )
        is_live = source == home and os.access(home, os.W_OK)
        with archive, HomeStorage(home).lock(uploads.LOCK) if is_live else nullcontext():
            archive.writestr(_LABEL, json.dumps({"format": _FORMAT, "home": str(home.resolve())}))
            if (home / FILE_NAME).exists() or agreed:
                archive.writestr(FILE_NAME, _settings_to_keep(home / FILE_NAME, agreed))
            for name in databases:
                copy = snapshot(home / name, drafts / name) if source == home else drafts / name
                archive.write(copy, name)
            for path in [
                *source.glob(UPLOADS_FOLDER),
                *sorted(source.glob(f"{UPLOADS_FOLDER}/*/*")),
            ]:
                archive.write(path, path.relative_to(source))
            lost = _lost_uploads(HomeStorage(drafts, HomeStorage(source).uploads))
            saved = {name.partition("/")[0] for name in archive.namelist()}
        draft.replace(target)
    if lost:  # their text is in the catalogue, so the backup is still worth having
        raise PostillaError(
            f"{target} was saved, but these uploads are missing or damaged: "
            f"{', '.join(lost)}. Upload them again, or remove them."
        )
    return [name for name in _CONTENTS if name in saved]


def restore(source: Path, home: Path) -> list[str]:
    """Fill a new or empty home, or its empty database. Returns the names of what was restored."""
    if taken := [name for name in (*_DATABASES, UPLOADS_FOLDER) if _has_traces(home, name)]:
        raise PostillaError(
            f"{home} already holds {taken[0]}, and nothing is overwritten. Move that home aside, "
            "or name a new one with --home."
        )
    check_database(settings := Settings.load(home))
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".restore-", dir=home) as folder:
        drafts = Path(folder)
        old_home = _unpack(source, drafts)
        for name in _DATABASES:
            if (drafts / name).exists() and (fault := fault_of(drafts / name)):
                raise PostillaError(f"{name} in {source} is damaged ({fault}). Use another copy.")
        if (drafts / ACCESS_FILE).exists():
            with closing(Access(HomeStorage(drafts))) as access:
                access.end_all_sessions()  # some were ended after the backup
        if (drafts / CATALOGUE_FILE).exists():
            with closing(Catalogue(HomeStorage(drafts, HomeStorage(home).uploads))) as restored:
                relocate(restored, old_home, home.resolve())
                _keep_later_limits(restored, drafts, old_home, home)
        # Settings that were written for the new home stay.
        names = [n for n in _CONTENTS if (drafts / n).exists() and not (home / n).exists()]
        if settings.database_url:
            with closing(shared_storage(settings)) as shared:
                _load(drafts, shared, Settings.load(drafts), settings)
        for name in names:
            if name == FILE_NAME or not settings.database_url:
                (drafts / name).replace(home / name)
    expect_databases(home)
    return names


def move(home: Path) -> Moved:
    """Copy the home into the database that its settings name, and set its own files aside."""
    check_settings_file(settings := Settings.load(home))
    if not settings.database_url:
        raise UsageError("Set database_url, or POSTILLA_DATABASE_URL, to say where to move it.")
    if not any((home / name).exists() for name in _DATABASES):
        raise PostillaError(f"There is nothing to move in {home}. Name the home with --home.")
    local = HomeStorage(home)
    for name in _DATABASES:
        if holds(home / name) and (fault := fault_of(home / name)):
            raise DamagedFileError(home / name, f"damaged ({fault})")
    with closing(shared_storage(settings)) as shared:
        with local.lock(uploads.LOCK), local.lock(ingesting.LOCK):
            lost = _lost_uploads(local)
            rows = _load(home, shared, settings, aside=home / _MOVED)
        return Moved(shared.address, rows, home / _MOVED, lost)


def copy_documents(settings: Settings, folder: Path) -> None:
    """Make a home of the folder, with the same documents and nothing about people."""
    with closing(storage_of(settings)) as storage:
        if not storage.has(CATALOGUE):
            raise PostillaError(
                f"{settings.home} holds no documents of its own. Use the home that ingests."
            )
    if settings.database_url:
        from postilla.store.transfer import export

        with closing(shared_storage(settings)) as shared:
            export(shared, folder, [CATALOGUE])
    else:
        snapshot(settings.home / CATALOGUE_FILE, folder / CATALOGUE_FILE)


def _load(
    folder: Path, shared: "PostgresStorage", *settings: Settings, aside: Path | None = None
) -> dict[str, int]:
    """Of the `settings` that all servers must share, the last that is given holds."""
    from postilla.store.transfer import loaded

    if (local := HomeStorage(folder)).has(CATALOGUE):
        with closing(Catalogue(local)) as catalogue:
            settle_drafts(folder, catalogue)
    with loaded(folder, shared) as rows:
        for given in settings:
            shared.agreed(given)
        if aside:
            set_aside(folder, aside)
    if shared.has(CATALOGUE):
        with shared.lock(ingesting.LOCK):
            share_originals(Catalogue(shared))
    return rows


def _lost_uploads(storage: HomeStorage) -> list[str]:
    if not storage.has(CATALOGUE):
        return []
    with closing(Catalogue(storage)) as catalogue:
        return list(map(str, lost_uploads(catalogue)))


def _settings_to_keep(path: Path, agreed: Mapping[str, Any]) -> bytes:
    """The settings file, less every line that names or holds a secret, and with `agreed`."""
    data = path.read_bytes() if path.exists() else b""
    text = decode(data) if data else ""
    values = tomllib.loads(text)
    hidden = [
        word for n in SECRETS if n in text for word in (n, str(values.pop(n, "")).strip() or n)
    ]
    added = {name: value for name, value in agreed.items() if name not in values}
    if not (hidden or added):
        return data
    lines = [line for line in text.splitlines() if not any(word in line for word in hidden)]
    try:
        is_same = tomllib.loads("\n".join(lines)) == values
    except tomllib.TOMLDecodeError:
        is_same = False
    # If dropping lines changed the meaning, the file is written anew, without its comments.
    lines, written = (lines, added) if is_same else ([], values | added)
    lines += [
        f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in written.items()
    ]
    return "\n".join([*lines, ""]).encode()


def _keep_later_limits(restored: Catalogue, drafts: Path, old_home: Path, home: Path) -> None:
    """A backup must not reopen what its home, or the folders, show to have been limited since."""
    sample_old_traces(restored)
    if (old_home / CATALOGUE_FILE).is_file():
        with suppress(StoreError):  # damage is the usual reason for a restore
            (copy := drafts / "later").mkdir()
            snapshot(old_home / CATALOGUE_FILE, copy / CATALOGUE_FILE)
            with closing(Catalogue(HomeStorage(copy, restored.uploads))) as later:
                sample_old_traces(later)
                take_limits(restored, later)
    if not Scopes(restored.scopes()).active():
        return
    settings = Settings(home=home)
    plan = sync.compare(restored, settings, (), Options(), retry=False)
    jobs = [job for job in plan.jobs if job.before and not job.is_upload]
    # A file that has not changed says what it did, so only its row need be read.
    plan.jobs = [
        replace(job, entry=replace(job.entry, error="unchanged"))
        if job.before and job.before.stat == job.entry.token != ""
        else job
        for job in jobs
    ]
    with sync.read(plan, restored, settings) as outcomes:
        narrow(restored, {(o.root, o.source): o.state for o in chain(plan.settled, outcomes)})


def _has_traces(home: Path, name: str) -> bool:
    # SQLite would replay a stray journal into the restored file.
    return (home / name).exists() or (home / f"{name}-wal").exists()


def _unpack(source: Path, folder: Path) -> Path:
    """Returns the home that the backup was made of."""
    try:
        with zipfile.ZipFile(source) as archive:
            label = json.loads(archive.read(_LABEL))
            if label["format"] > _FORMAT:
                raise StoreError(f"{source} was made by a newer Postilla. Upgrade, and repeat.")
            archive.extractall(folder)  # it checks each CRC, and keeps names inside the folder
            return Path(label["home"])
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError):
        raise PostillaError(
            f"{source} is damaged, or is not a Postilla backup. Use another copy."
        ) from None
