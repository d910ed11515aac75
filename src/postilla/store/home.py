"""The files of a home: whether they are all there, and whether the disk has room for more.

A file that has gone looks like one that was never made. So each file gets an empty marker in
`expected/`, and a marker without its file stops the command.
"""

import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from postilla.errors import StoreError
from postilla.settings import FILE_NAME as SETTINGS_FILE
from postilla.settings import Settings

ACCESS_FILE, PEOPLE_FILE, CATALOGUE_FILE = "access.db", "people.db", "index.db"
EMBEDDED_FOLDER, UPLOADS_FOLDER, _MARKERS = "qdrant", "uploads", "expected"
_SHARED = "postgresql"  # the marker of a home whose databases are there
# What it means to go on without each database.
_LOSSES = {
    ACCESS_FILE: "and create the tokens and sign-in links again before you serve",
    PEOPLE_FILE: "and lose the conversations, memories and log",
    CATALOGUE_FILE: "and ingest everything again, with its groups",
}
# Losing one of these would show or erase data, or hide the documents. The others only tune.
_PROTECTIVE = {"exclude", "trusted_proxy", "allowed_hosts", "log", "log_days", "qdrant_url"}
_PROTECTIVE |= {"oidc_issuer", "oidc_group_map", "oidc_allowed_domains", "oidc_allowed_groups"}
_SPARE_BYTES = 8_000_000


class DamagedFileError(StoreError):
    """A database is missing, empty or corrupt, and cannot be rebuilt."""

    def __init__(self, path: Path, fault: str) -> None:
        message = f"{path} is {fault}. Restore a backup: `postilla restore FILE --home NEW_HOME`."
        if loss := _LOSSES.get(path.name):
            names = [path.name, f"{path.name}-wal", f"{path.name}-shm", f"{_MARKERS}/{path.stem}"]
            if path.name == CATALOGUE_FILE:
                names.append(EMBEDDED_FOLDER)
            command = f"(cd {shlex.quote(str(path.parent))} && rm -rf {' '.join(names)})"
            message += f" Or go on without it, {loss}: `{command}`."
        super().__init__(message)


def holds(path: Path) -> bool:
    """Whether the home has this database yet. If it had one that is now lost, this raises."""
    if size := _size(path):
        return True
    traces = [_marker(path), Path(f"{path}-wal")]
    if path.name == CATALOGUE_FILE:
        traces.append(path.with_name(EMBEDDED_FOLDER) / "segments")
    if size is None and not any(trace.exists() for trace in traces):
        return False
    if _size(path):  # another process has just created it
        return True
    raise DamagedFileError(path, "missing" if size is None else "empty")


def expect_databases(home: Path) -> None:
    """Mark the databases that are there, whichever release made them."""
    for name in _LOSSES:
        if _size(home / name):
            _expect(home / name)


def mark_as_shared(home: Path) -> None:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    _expect(home / _SHARED)


def check_database(settings: Settings) -> None:
    """A home uses SQLite or PostgreSQL. Switching by accident would hide data, or restrictions."""
    home = settings.home
    if settings.database_url and any((home / name).exists() for name in _LOSSES):
        raise StoreError(
            f"database_url is set, but {home} has databases of its own. Move them there with "
            "`postilla move`, or name an empty home with --home."
        )
    if not settings.database_url and _marker(home / _SHARED).exists():
        raise StoreError(
            f"{home} keeps its data in PostgreSQL, but database_url is not set. Set it, or name "
            "another home with --home."
        )


def set_aside(home: Path, folder: Path) -> None:
    """Move the databases and the uploads into a folder, which is then a home of its own."""
    folder.mkdir(mode=0o700, exist_ok=True)
    names = [UPLOADS_FOLDER, *(name + end for name in _LOSSES for end in ("", "-wal", "-shm"))]
    for path in (home / name for name in names):
        if path.exists():
            path.replace(folder / path.name)
    for name in _LOSSES:  # the markers stay until here, so that a running server stops serving
        _marker(home / name).unlink(missing_ok=True)


def check_settings_file(settings: Settings) -> None:
    """Refuse to fall back on the defaults when a file with protective settings has gone."""
    path = settings.home / SETTINGS_FILE
    if not _size(path):
        if _marker(path).exists():
            raise StoreError(
                f"{path} is missing or empty. Put it back from a backup. Or go on with the "
                f"default settings: `rm {shlex.quote(str(_marker(path)))}`."
            )
    elif settings.given & _PROTECTIVE:
        _expect(path)
    else:
        with suppress(OSError):
            _marker(path).unlink()


def require_room(folder: Path, needed: int) -> None:
    """Embedded Qdrant works through memory maps, where a full disk is a fatal signal."""
    free, wanted = shutil.disk_usage(folder).free, needed + _SPARE_BYTES
    if free < wanted:
        raise StoreError(
            f"The disk of {folder} has {free / 1e6:,.0f} MB free, and the next step needs "
            f"{wanted / 1e6:,.0f} MB. Once the disk has room, repeat the command."
        )


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return None


def _marker(path: Path) -> Path:
    return path.parent / _MARKERS / path.stem


def _expect(path: Path) -> None:
    if not (marker := _marker(path)).exists():
        with suppress(OSError):  # a read-only or full disk; the next command tries again
            marker.parent.mkdir(exist_ok=True)
            marker.touch()
