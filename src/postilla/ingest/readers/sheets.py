"""Finds the tables on the sheets of a workbook, whichever program saved it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from postilla.ingest.limits import Limits
from postilla.ingest.readers.cleaning import superscript, symbol
from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.tables import Cells, is_figure, side_by_side, typed_table_blocks
from postilla.types import Block

Place = tuple[int, int]  # row, column
_Rows = dict[int, dict[int, str | None]]  # by row, then column

_MAX_CUTS = 4  # tables beside tables under tables


@dataclass(slots=True)
class Sheet:
    name: str
    hidden: bool = False
    texts: dict[Place, str] = field(default_factory=dict)  # as displayed; no empty ones
    bold: set[Place] = field(default_factory=set)
    merged: list[tuple[Place, Place]] = field(default_factory=list)  # first and last cell
    links: dict[Place, str] = field(default_factory=dict)
    # Rows and columns in a filter or a folded group count as shown: they are one click away.
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    # Reads the sheet's text boxes, charts and pictures. Given Marks, it marks their links too.
    drawn: Callable[[Marks | None], list[Block]] = lambda marks: []


def run_text(text: str, font: str | None, struck: bool, raised: bool) -> str:
    """A cell, or a stretch of one, as it shows in its font."""
    if struck:
        return ""
    return superscript(symbol(font, text)) if raised else symbol(font, text)


def sheet_blocks(sheets: Iterable[Sheet], limits: Limits) -> tuple[list[Block], list[str]]:
    """Each visible sheet under its name, and warnings about what is hidden."""
    blocks: list[Block] = []
    warnings = []
    for page, sheet in enumerate(sheets, start=1):
        limits.check_pages(page, "sheets")
        if sheet.hidden:
            warnings.append(f"Sheet {page} is hidden and was not read. Unhide it to include it.")
            continue
        shown = _without_hidden(sheet)
        if sum(map(len, shown.texts.values())) < sum(map(len, sheet.texts.values())):
            warnings.append(
                f"Sheet {page} has hidden rows or columns, which were not read. "
                "Unhide them to include them."
            )
        if found := _linked(shown, limits):
            blocks += [replace(b, page=page) for b in (Block("heading", sheet.name, 1), *found)]
    return blocks, warnings


def _without_hidden(sheet: Sheet) -> Sheet:
    if not (sheet.hidden_rows or sheet.hidden_columns):
        return sheet
    texts = {
        (row, column): text
        for (row, column), text in sheet.texts.items()
        if row not in sheet.hidden_rows and column not in sheet.hidden_columns
    }
    merged = []
    for (top, left), last in sheet.merged:  # its text shows in whatever is left of a merged cell
        row = next((r for r in range(top, last[0] + 1) if r not in sheet.hidden_rows), None)
        column = next((c for c in range(left, last[1] + 1) if c not in sheet.hidden_columns), None)
        if row is not None and column is not None and (top, left) in sheet.texts:
            texts[row, column] = sheet.texts[top, left]
            merged.append(((row, column), last))
    return replace(sheet, texts=texts, merged=merged)


def _linked(sheet: Sheet, limits: Limits) -> list[Block]:
    blocks, marks = _tables(sheet, limits) + sheet.drawn(None), Marks()
    texts = sheet.texts | {
        place: marks.around(sheet.texts[place], target)
        for place, target in sheet.links.items()
        if place in sheet.texts
    }
    drawn = sheet.drawn(marks)
    return marks.placed(blocks, lambda: _tables(replace(sheet, texts=texts), limits) + drawn)


def _tables(sheet: Sheet, limits: Limits) -> list[Block]:
    rows: _Rows = defaultdict(dict)
    for (row, column), text in sheet.texts.items():
        rows[row][column] = text
    used = {column for cells in rows.values() for column in cells}
    # One empty column stands for each gap, which may part two tables.
    columns = sorted(used | {c + 1 for c in used if c + 1 not in sheet.hidden_columns})
    limits.check_characters(len(rows) * len(used))
    for (top, left), (bottom, right) in sheet.merged:
        if first := rows.get(top, {}).get(left):
            for row in filter(rows.__contains__, range(top, bottom + 1)):
                rows[row] |= dict.fromkeys(c for c in columns if left < c <= right)
                rows[row][left] = first
    plain = {place for place in sheet.texts if place not in sheet.bold}
    return [
        block
        for grid in _grids(dict(rows), columns, plain, sheet.hidden_rows, _MAX_CUTS)
        for block in typed_table_blocks(grid)
    ]


def _grids(
    rows: _Rows, columns: list[int], plain: set[Place], hidden: set[int], cuts: int
) -> Iterator[list[Cells]]:
    """Cuts at blank rows, then at blank columns, and then each part again."""
    bands: list[list[int]] = []
    for row in sorted(rows):
        after_blank = row - 1 not in rows and row - 1 not in hidden
        if not bands or (after_blank and _opens_table(rows, row, plain, rows[bands[-1][-1]])):
            bands.append([])
        bands[-1].append(row)
    for band in bands:
        grid = [[rows[row].get(column, "") for column in columns] for row in band]
        parts = side_by_side(grid) if cuts else []
        if len(parts) < 2:
            yield grid
            continue
        for part in (columns[part] for part in parts):
            inside = {row: {c: rows[row][c] for c in part if c in rows[row]} for row in band}
            filled = {row: cells for row, cells in inside.items() if any(cells.values())}
            yield from _grids(filled, part, plain, hidden, cuts - 1)


def _opens_table(rows: _Rows, row: int, plain: set[Place], above: dict[int, str | None]) -> bool:
    """After a blank row: is this a new header (perhaps under a title), or more of the same?"""
    header = next(
        (r for r in range(row, row + 3) if sum(map(bool, rows.get(r, {}).values())) > 1), None
    )
    if header is None:
        return not any(r in rows for r in (row + 3, row + 4))
    if any(map(is_figure, rows[header].values())) or header + 1 not in rows:
        return False
    is_bold = not any((header, column) in plain for column in rows[header])
    return is_bold or any(map(is_figure, above.values()))
