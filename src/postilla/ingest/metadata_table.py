"""The CSV file that gives dates and access to files with no front matter.

It decides who may see what, so anything doubtful in it is an error.
"""

import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from postilla.errors import UnreadableFileError
from postilla.ingest.metadata import field_named, field_resembling
from postilla.ingest.sources import Listing, Source
from postilla.text.decoding import decode
from postilla.text.delimited import read_rows
from postilla.text.markers import one_line

TABLE_NAME = "metadata.csv"


class MetadataRows:
    """The metadata tables above and within a listing. A nearer table overrides a farther one."""

    def __init__(self, listing: Listing, source: Source, were_tables: Collection[str]) -> None:
        self.sources: set[str] = set()
        self.faults: dict[str, str] = {}
        self._rows: dict[str, dict[str, str]] = {}
        self._entries = entries = [*listing.above, *listing.entries]
        named = [e for e in entries if e.source.rpartition("/")[2].casefold() == TABLE_NAME]
        for entry in sorted(named, key=lambda entry: len(entry.source)):
            if entry.is_folder:
                continue
            try:
                data = source.fetch(entry)
                # A former table still counts as one, even if it is read empty in mid-save.
                if entry.source not in were_tables and not is_metadata_table(data):
                    continue
                self._add(posixpath.dirname(entry.source), load_table(data))
            except UnreadableFileError as error:
                self.faults[entry.source] = str(error)
            self.sources.add(entry.source)

    def row(self, source: str) -> tuple[dict[str, str], str | None]:
        """The file's row; or the reason why it cannot be known."""
        for table in self.faults:
            if source.startswith(table[: -len(TABLE_NAME)]):
                return {}, f"{table} may say who can see it, and is unreadable. Mend that file."
        if source.lower() in self._parents:
            return {}, (
                f"{TABLE_NAME} has a row for a file inside it, but they all share one audience. "
                "Give the row to the whole file, or unpack it."
            )
        return self._rows.get(source.lower(), {}), None

    def unmatched(self, prefix: str, present: Collection[str]) -> Iterator[str]:
        if self._rows:
            for source in sorted(self._rows.keys() - {name.lower() for name in present}):
                if not prefix or f"{source}/".startswith(f"{prefix.lower()}/"):
                    yield f"{TABLE_NAME} lists {source}, but there is no such file. Check the name."

    @cached_property
    def _parents(self) -> set[str]:
        """Files that a row's path uses as a folder, as if to name a member of an archive."""
        named = {str(up) for source in self._rows for up in PurePosixPath(source).parents}
        return named & {entry.source.lower() for entry in self._entries if not entry.is_folder}

    @cached_property
    def _folders(self) -> set[str]:
        parents = {posixpath.dirname(entry.source.lower()) for entry in self._entries}
        return parents | {str(up) for parent in parents for up in PurePosixPath(parent).parents}

    def _add(self, folder: str, table: dict[str, dict[str, str]]) -> None:
        listed = {posixpath.join(folder, name).lower(): row for name, row in table.items()}
        if name := min(listed.keys() & self._folders, default=None):
            raise UnreadableFileError(
                f"{TABLE_NAME}: {name!r} is not one file; give each file its own row."
            )
        for name, row in listed.items():
            self._rows[name] = self._rows.get(name, {}) | row


def is_metadata_table(data: bytes) -> bool:
    """Whether a file is the table, and not a document that shares its name.

    A damaged table counts, so that loading it fails and no restriction is dropped unnoticed.
    """
    try:
        rows = _rows(data)
    except UnreadableFileError:
        return True
    # The second row too: a caption above the header does not make it a document.
    return any(_is_header(cells, alone=index == 0) for index, (_, cells) in enumerate(rows[:2]))


def load_table(data: bytes) -> dict[str, dict[str, str]]:
    """Each listed file's filled cells by field, keyed by its path from the table's folder."""
    rows = _rows(data)
    if not rows:
        raise _error(1, "it is empty; add a header row with a source column")
    fields = _fields(*rows[0])
    table: dict[str, dict[str, str]] = {}
    lines: dict[str, int] = {}
    for line, cells in rows[1:]:
        if len(cells) < len(fields) or any(cells[len(fields) :]):
            raise _error(
                line,
                f"the row has {len(cells)} cells and the header {len(fields)}; "
                "give every column one cell, and quote cells that hold the separator",
            )
        row = {field: cell for field, cell in zip(fields, cells, strict=False) if field and cell}
        source = _source(line, row.pop("source", ""))
        if table.setdefault(source, row) != row:
            raise _error(line, f"{source!r} differs from line {lines[source]}; keep one row")
        lines.setdefault(source, line)
    return table


def _rows(data: bytes) -> list[tuple[int, list[str]]]:
    try:
        rows = read_rows(decode(data))
    except UnreadableFileError as error:
        raise UnreadableFileError(f"{TABLE_NAME}: {error}") from error
    stripped = ((line, [cell.strip() for cell in cells]) for line, cells in rows)
    return [(line, cells) for line, cells in stripped if any(cells)]


def _is_header(cells: list[str], *, alone: bool) -> bool:
    """Whether the cells name `source` and another field. If `alone`, an exact `source` suffices."""
    if alone and "source" in map(field_named, cells):
        return True
    meant = {field_named(cell) or field_resembling(cell) for cell in cells} - {None, "owner"}
    return "source" in meant and len(meant) > 1


def _fields(line: int, header: list[str]) -> list[str | None]:
    """Each column's field; None for the user's own columns, such as notes."""
    while not header[-1]:
        header = header[:-1]
    fields: list[str | None] = []
    for name in header:
        field = field_named(name)
        if field is None and (meant := field_resembling(name)):
            problem = f"the column {name!r} looks like {meant!r}; rename it to that, or remove it"
            raise _error(line, problem)
        if field == "owner" and field in fields:  # the first one counts
            field = None
        if field is not None and field in fields:
            raise _error(line, f"two columns give {field!r}; keep one")
        fields.append(field)
    if "source" not in fields:
        raise _error(line, "there is no source column; start the file with the header row")
    return fields


def _source(line: int, cell: str) -> str:
    if not cell:
        raise _error(line, "the row names no file; fill in its source")
    source = posixpath.normpath(unicodedata.normalize("NFC", cell).replace("\\", "/"))
    if re.match(r"/|[A-Za-z]:/|\.\.?(/|$)", source):
        raise _error(line, f"{cell!r} is not a path from the table's folder; make it one")
    if "*" in source or cell.endswith(("/", "\\")):
        raise _error(line, f"{cell!r} is not one file; give each file its own row")
    return one_line(source)


def _error(line: int, problem: str) -> UnreadableFileError:
    return UnreadableFileError(f"{TABLE_NAME}, line {line}: {problem}.")
