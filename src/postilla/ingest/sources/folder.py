"""A folder on a disk or a mounted drive. It says which files will not be read, and why."""

import os
import posixpath
import stat
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from postilla.errors import UnreadableFileError, UsageError
from postilla.ingest.metadata_table import TABLE_NAME
from postilla.ingest.readers.registry import is_supported, unsupported_reason
from postilla.ingest.sources import EXCLUDED, Entry, IsExcluded, Listing
from postilla.store.home import UPLOADS_FOLDER
from postilla.text.markers import one_line

_SYSTEM_NAMES = {"__macosx", "$recycle.bin", "system volume information", "@eadir", "#recycle"}
_NOT_A_FILE = "It is a pipe, socket or device, not a regular file."
# A file written this recently could change again without its times changing.
_UNSETTLED_NS = 2_000_000_000


class _Child(NamedTuple):
    source: str
    path: Path
    is_folder: bool
    namesake: str | None = None


class Folder:
    def __init__(self, root: Path, home: Path | None = None) -> None:
        """Nothing of `home` is listed, least of all other tenants' uploads."""
        self._root, self._home = root, home

    def listing(self, only: str, is_excluded: IsExcluded) -> Listing:
        name = readable(only)
        try:
            if (path := self.locate(only)) is None:
                return Listing(())
            if path.is_dir():
                top = _children(path, f"{name}/" if name else "")
                entries = list(_walk(self._root.resolve(), top, is_excluded))
            else:
                entries = [_file(name, path, path.stat(), skip_by_name(name, False, is_excluded))]
            above = [
                Entry(child.source, str(child.path))
                for folder in path.relative_to(self._root).parents
                for child in _children(self._root / folder, _prefix(folder))
                if child.path.name.casefold() == TABLE_NAME and child.path.is_file()
            ]
        except OSError as error:
            return Listing((), incomplete=f"{self._root / name}: {_failure(error)}")
        if (private := self._private()) is not None:
            entries = [entry for entry in entries if not f"{entry.source}/".startswith(private)]
        return Listing(entries, above)

    def fetch(self, entry: Entry) -> bytes:
        try:
            if not stat.S_ISREG(Path(entry.key).stat().st_mode):  # a pipe would never end
                raise UnreadableFileError(_NOT_A_FILE)
            return Path(entry.key).read_bytes()
        except OSError as error:
            raise UnreadableFileError(_failure(error)) from None

    def holds(self, source: str) -> bool:
        try:
            path = self.locate(source)
            return path is not None and (not path.is_dir() or any(path.glob("[!.]*")))
        except OSError:
            return True

    def locate(self, source: str) -> Path | None:
        """The path on disk, which may be spelt otherwise than its source."""
        path = self._root / source
        if path.exists():
            return path
        parent, name = posixpath.split(source)
        if source and (folder := self.locate(parent)):
            with suppress(FileNotFoundError, NotADirectoryError):
                return next((c.path for c in _children(folder, "") if c.source == name), None)
        return None

    def _private(self) -> str | None:
        if self._home is None:
            return None
        part = inside(self._home, self._root) or inside(self._home / UPLOADS_FOLDER, self._root)
        return part and f"{readable(part)}/"


def inside(path: Path, folder: Path) -> str | None:
    """Where the path lies in the folder, links followed: "" for the folder, None if outside."""
    path, folder = path.resolve(), folder.resolve()
    if not path.is_relative_to(folder):
        return None
    return "/".join(path.relative_to(folder).parts)


def matcher(patterns: Sequence[str]) -> IsExcluded:
    # Case is ignored, as on the shared drives that the files come from.
    try:
        spec = GitIgnoreSpec.from_lines(unicodedata.normalize("NFC", p).lower() for p in patterns)
    except ValueError as error:
        raise UsageError(f"An exclude pattern is not valid ({error}). Correct it.") from None
    return lambda source: bool(patterns) and spec.match_file(source.lower())


def _walk(root: Path, top: list[_Child], is_excluded: IsExcluded) -> Iterator[Entry]:
    pending = top[::-1]
    while pending:
        source, path, is_folder, namesake = pending.pop()
        skip = skip_by_name(source, is_folder, is_excluded)
        try:
            if is_folder and not skip:
                pending += reversed(_children(path, f"{source}/", namesake and f"{namesake}/"))
                continue
            if skip:
                entry = Entry(source, str(path), skip=skip, is_folder=is_folder)
            elif stat.S_ISLNK((status := path.lstat()).st_mode):
                entry = _link(source, path, root, is_excluded)
            else:
                entry = _file(source, path, status, None)
            yield replace(entry, namesake=namesake) if namesake else entry
        except FileNotFoundError:
            continue  # deleted since its folder was listed
        except OSError as error:
            yield Entry(source, str(path), error=_failure(error), is_folder=is_folder)


def _children(folder: Path, prefix: str, shared_prefix: str | None = None) -> list[_Child]:
    with os.scandir(folder) as listing:
        entries = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in listing]
    children: dict[str, _Child] = {}
    # Of names that read alike, the one that needed no change keeps the plain source.
    for raw, is_folder in sorted(entries, key=lambda entry: (_changes(entry[0]), entry[0])):
        name = plain = readable(raw)
        copy = 1
        while name in children:
            copy += 1
            name = f"{Path(plain).stem} ({copy}){Path(plain).suffix}"
        namesake = (shared_prefix or prefix) + plain if shared_prefix or copy > 1 else None
        children[name] = _Child(prefix + name, folder / raw, is_folder, namesake)
    return sorted(children.values(), key=lambda child: child.source + "/" * child.is_folder)


def _prefix(folder: Path) -> str:
    return "".join(f"{readable(part)}/" for part in folder.parts)


def _changes(name: str) -> bool:
    return readable(name) != name


def readable(name: str) -> str:
    """The name as text of one line, so that no output has to guard against it."""
    if name.isascii() and name.isprintable():
        return name
    try:
        name.encode()
    except UnicodeEncodeError:
        raw = os.fsencode(name)
        try:
            name = raw.decode()
        except UnicodeDecodeError:
            name = raw.decode("cp1252", "replace")  # as old Windows shares wrote names
    return one_line(unicodedata.normalize("NFC", name))


def skip_by_name(source: str, is_folder: bool, is_excluded: IsExcluded) -> str | None:
    name = source.rpartition("/")[2]
    if name.startswith(("~$", ".~lock.")):
        return "It is an editor's lock file."
    if name.startswith(".") or name.lower() in _SYSTEM_NAMES:
        return "It is a hidden folder." if is_folder else "It is a hidden file."
    return EXCLUDED if is_excluded(source + "/" * is_folder) else None


def _file(source: str, path: Path, status: os.stat_result, skip: str | None) -> Entry:
    if not stat.S_ISREG(status.st_mode):
        skip = skip or _NOT_A_FILE
    elif not is_supported(source):
        skip = skip or unsupported_reason(source)
    is_settled = abs(time.time_ns() - status.st_ctime_ns) >= _UNSETTLED_NS
    token = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}" if is_settled else ""
    return Entry(source, str(path), status.st_size, token, skip)


def _link(source: str, path: Path, root: Path, is_excluded: IsExcluded) -> Entry:
    try:
        target = path.resolve(strict=True)
    except FileNotFoundError:
        return Entry(source, str(path), skip="It is a link to something that does not exist.")
    except PermissionError:
        raise
    except (OSError, RuntimeError):
        return Entry(source, str(path), skip="It is a link loop.")
    is_folder = target.is_dir()
    if not target.is_relative_to(root):
        skip = "It is a link that leads out of the folder. Ingest its target by name."
    elif is_folder and path.parent.resolve().is_relative_to(target):
        skip = "It is a link loop."
    elif is_excluded(name := readable(target.relative_to(root).as_posix())):
        skip = EXCLUDED
    elif is_folder or (is_supported(name) and "/." not in f"/{name}"):
        # A second name would duplicate the text, and escape the access rules of its folder.
        skip = f"It is a link to {name}, which counts under its own name."
    else:
        return _file(source, path, target.stat(), None)
    return Entry(source, str(path), skip=skip, is_folder=is_folder)


def _failure(error: OSError) -> str:
    return f"It cannot be opened ({error.strerror or error}). Check its permissions and its drive."
