"""Zip files and PDF portfolios. Members are read in memory, and nothing is written anywhere."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from postilla.errors import UnreadableFileError
from postilla.ingest.limits import LIMITED_PART, Limits, UnclearAudienceError
from postilla.ingest.metadata_table import TABLE_NAME, is_metadata_table
from postilla.ingest.readers import registry
from postilla.ingest.readers.cleaning import clean
from postilla.ingest.readers.package import needs_password
from postilla.types import Reading

# Hidden files, lock files and what operating systems leave in folders.
_LITTER = re.compile(r"(?:^|/)(?:\.|~\$|__MACOSX/|(?:thumbs\.db|desktop\.ini)$)", re.IGNORECASE)
# Parts of a saved web page, which hold no text of their own.
_PAGE_PARTS = (".css", ".js", ".svg", ".ico", ".woff", ".woff2", ".ttf")
_UTF8_NAMES = 0x800
_MAX_WARNINGS = 20

Member = tuple[str, bytes]


def read(data: bytes, limits: Limits) -> Reading:
    # Every limit is checked, in nested archives too, before the first document is read.
    for _ in _members(data, limits, _Count(), unpack=False):
        pass
    return with_members(Reading(()), _members(data, limits, _Count(), unpack=True), limits)


def read_pdf(data: bytes, limits: Limits) -> Reading:
    """A PDF's own pages, and the files that it carries."""
    from postilla.ingest.readers.pdf import attachments, reader

    return with_members(reader.read(data, limits), attachments.embedded_files(data, limits), limits)


def with_members(own: Reading, files: Iterable[Member], limits: Limits) -> Reading:
    """Adds each file's reading to `own`. A file that cannot be read only adds a warning."""
    members: dict[str, Reading] = {}
    warnings: list[str] = []
    size = 0
    for name, content in _named(files, limits):
        try:
            reading = registry.read_enclosed(name, content, limits)
        except UnreadableFileError as error:
            warnings.append(f"{name} was not read. {error}")
            continue
        warnings += [f"In {name}: {warning}" for warning in reading.warnings]
        inside = ((f"{name}/{inner}", found) for inner, found in reading.members.items())
        for path, member in ((name, replace(reading, warnings=(), members={})), *inside):
            limits.check_characters(size := size + sum(len(b.text) for b in member.blocks))
            if member.blocks:
                members[path] = member
    # Warnings about restricted parts go first, so that they survive the cut below.
    warnings.sort(key=lambda warning: LIMITED_PART not in warning)
    if warnings[_MAX_WARNINGS:]:
        more = len(warnings) - _MAX_WARNINGS
        warnings[_MAX_WARNINGS:] = [f"There are {more:,} more warnings. Unpack it to see them all."]
    if warnings and not (members or own.blocks):
        raise UnreadableFileError(" ".join(["Nothing in it could be read.", *warnings[:3]]))
    return replace(own, warnings=(*own.warnings, *warnings), members=members)


def extract(data: bytes, path: str, limits: Limits) -> bytes:
    """The bytes of the member that a reading lists under `path`."""
    if data.startswith(b"%PDF-") or not zipfile.is_zipfile(io.BytesIO(data)):
        from postilla.ingest.readers.pdf.attachments import embedded_files

        files = embedded_files(data, limits)
    else:
        files = _members(data, limits, _Count(), unpack=True)
    for name, content in _named(files, limits):
        if name == path:
            return content
        if path.startswith(f"{name}/"):
            return extract(content, path.removeprefix(f"{name}/"), limits.inside())
    raise UnreadableFileError(f"It does not hold {path}.")


def _named(files: Iterable[Member], limits: Limits) -> Iterator[Member]:
    """The files under tidy names. A name that is already taken gets a number."""
    taken = set()
    for count, (written, content) in enumerate(files, start=1):
        limits.check_members(count)
        name = _tidy(written) or "without a name"
        if name in taken:
            stem, suffix = posixpath.splitext(name)
            name = f"{stem} ({count}){suffix}"
        taken.add(name)
        yield name, content


@dataclass(slots=True)
class _Count:
    """Running totals for an archive and all the archives inside it."""

    members: int = 0
    size: int = 0


def _members(data: bytes, limits: Limits, count: _Count, unpack: bool) -> Iterator[Member]:
    inner_limits = limits.inside()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        count.members += len(entries)
        count.size += sum(entry.file_size for entry in entries)
        limits.check_members(count.members)
        limits.check_unpacked(count.size)
        if any(entry.flag_bits & 1 for entry in entries):
            raise needs_password()
        named = sorted(((_tidy(_name(entry)), entry) for entry in entries), key=lambda n: n[0])
        # A backup holds restricted uploads as plain files, and their audiences only in index.db.
        if any(posixpath.basename(name) == "index.db" for name, _ in named):
            raise UnclearAudienceError("It is a backup of Postilla. Keep it out of this folder.")
        for name, entry in named:
            is_archive = name.lower().endswith(".zip")
            is_table = name.rpartition("/")[2].casefold() == TABLE_NAME
            if _LITTER.search(name) or name.lower().endswith(_PAGE_PARTS):
                continue
            if not (unpack or is_archive or is_table):
                continue
            with archive.open(entry) as file:
                content = file.read(entry.file_size + 1)  # bounded, in case the size is false
            if is_table and is_metadata_table(content):
                raise UnclearAudienceError(
                    f"It holds a {TABLE_NAME}, which may limit who reads its files. Unpack it."
                )
            if is_archive and zipfile.is_zipfile(io.BytesIO(content)):
                inside = _members(content, inner_limits, count, unpack)
                yield from ((f"{name}/{inner}", found) for inner, found in inside)
            else:
                yield name, content


def _name(entry: zipfile.ZipInfo) -> str:
    """The entry's name. macOS and Linux write it in UTF-8 without setting the flag for that."""
    try:
        return (
            entry.filename
            if entry.flag_bits & _UTF8_NAMES
            else entry.filename.encode("cp437").decode()
        )
    except UnicodeError:
        return entry.filename


def _tidy(name: str) -> str:
    """A path on one line, which does not seem to lead out of its archive."""
    parts = clean(name).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))
