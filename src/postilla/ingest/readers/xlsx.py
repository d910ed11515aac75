"""Excel: each visible sheet's tables, with values as they are displayed."""

import io
import re
import warnings
from collections import defaultdict
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from postilla.ingest.limits import Limits
from postilla.ingest.readers.cell_formats import displayed
from postilla.ingest.readers.drawing_links import mark_links
from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.package import Element, Package
from postilla.ingest.readers.sheet_links import cell_targets, sheet_parts
from postilla.ingest.readers.tables import Cells, is_figure, table_blocks
from postilla.types import Block, Reading

_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>')

Sheet = dict[int, dict[int, str | None]]  # by row, then column


def read(data: bytes, limits: Limits) -> Reading:
    package = Package(data, limits)
    with warnings.catch_warnings(action="ignore"):  # about features that it would not save
        book = load_workbook(io.BytesIO(data), data_only=True, keep_links=False)
    limits.check_pages(len(book.worksheets), "sheets")
    blocks: list[Block] = []
    notes = []
    parts = sheet_parts(package)
    for sheet in book.worksheets:
        page = book.sheetnames.index(sheet.title) + 1
        if sheet.sheet_state != "visible":
            notes.append(f"Sheet {page} is hidden and was not read. Unhide it to include it.")
        elif found := _linked_sheet(package, parts.get(sheet.title), sheet, page, limits):
            blocks += [Block("heading", sheet.title, 1, page), *found]
    sheets = (name for name in package.names if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name))
    if any(_UNCALCULATED.search(package.data(name)) for name in sheets):
        notes.append("Some formulas have no saved result. Open the file in Excel and save it.")
    return Reading(tuple(blocks), book.properties.title, warnings=tuple(notes))


def _linked_sheet(
    package: Package, part: str | None, sheet: Any, page: int, limits: Limits
) -> list[Block]:
    names = [link.target for link in sheet._rels if link.Type.endswith("/drawing")]
    drawings, marks = [package.xml(name) for name in names], Marks()
    texts = _texts(sheet)

    def walk() -> list[Block]:
        return _sheet(sheet, texts, page, limits) + _text_boxes(drawings, page)

    blocks = walk()
    for place, target in cell_targets(package, part, sheet).items():
        if place in texts:
            texts[place] = marks.around(texts[place], target)
    for name, drawing in zip(names, drawings, strict=True):
        mark_links(drawing, package.targets(name), marks)
    return marks.placed(blocks, walk)


def _texts(sheet: Any) -> dict[tuple[int, int], str]:
    # iter_rows would create every cell up to the last formatted one, which can be billions.
    return {
        place: text
        for place, cell in sheet._cells.items()
        if (text := unescape(displayed(cell.value, cell.number_format)).strip())
    }


def _sheet(sheet: Any, texts: dict[tuple[int, int], str], page: int, limits: Limits) -> list[Block]:
    rows: Sheet = defaultdict(dict)
    plain: set[int] = set()  # rows with a cell that is not bold
    for (row, column), text in texts.items():
        rows[row][column] = text
        if row not in plain and not sheet._cells[row, column].font.b:
            plain.add(row)
    columns = sorted({column for cells in rows.values() for column in cells})
    limits.check_characters(len(rows) * len(columns))
    for merged in sheet.merged_cells.ranges:
        if first := rows.get(merged.min_row, {}).get(merged.min_col):
            for row in filter(rows.__contains__, range(merged.min_row, merged.max_row + 1)):
                rows[row] |= dict.fromkeys(range(merged.min_col + 1, merged.max_col + 1))
                rows[row][merged.min_col] = first
    tables: list[list[Cells]] = []
    for row in sorted(rows):
        if not tables or (row - 1 not in rows and _opens_table(rows, row, plain, tables[-1])):
            tables.append([])
        tables[-1].append([rows[row].get(column, "") for column in columns])
    return [block for table in tables for block in table_blocks(table, page=page)]


def _opens_table(rows: Sheet, row: int, plain: set[int], above: list[Cells]) -> bool:
    """After a blank row: is this a new header (perhaps under a title), or more of the same?"""
    header = next(
        (r for r in range(row, row + 3) if sum(map(bool, rows.get(r, {}).values())) > 1), None
    )
    if header is None:
        return len(above[-1]) > 1 and not any(r in rows for r in (row + 3, row + 4))
    if any(map(is_figure, rows[header].values())) or header + 1 not in rows:
        return False
    return header not in plain or any(map(is_figure, above[-1]))


def _text_boxes(drawings: list[Element], page: int) -> list[Block]:
    return [
        Block("paragraph", text, page=page)
        for drawing in drawings
        for paragraph in drawing.iter("{*}p")
        if (
            text := "".join(
                run.findtext("{*}t") or " " * run.tag.endswith("}br") for run in paragraph
            )
        )
    ]
