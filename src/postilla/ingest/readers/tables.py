"""Turns a grid of cells into a header and rows, the same way for every format."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from postilla.ingest.readers.cleaning import clean
from postilla.types import Block

# None continues the merged cell to its left. A cell merged downwards is repeated by the
# reader, so that each row stands alone.
Cells = list[str | None]

MAX_COLUMNS = 16_384  # Excel's own limit, which bounds the spans that a file may claim
_FIGURE = re.compile(r"[^\w]*(?:[A-Z]{3} ?)?\d[\d\W]*(?:[^\W\d]{1,8}\.?)?")
_YEAR = re.compile(r"(19|20)\d\d([-/–]\d{2,4})?")
_AMOUNT = re.compile(r"[-+€£$≤≥<>~ ]*(?:[A-Z]{3} ?)?\d|\(\W?[\d.,]+\)$")
_MAX_HEADING_CHARACTERS = 120


def table_blocks(
    grid: Sequence[Sequence[str | None]],
    header_rows: int | None = None,
    page: int | list[int] | None = None,
) -> list[Block]:
    """`header_rows` is how many rows the file marks as headings; None if it does not say.

    `page` is the table's page, or each row's.
    """
    rows = [[cell and clean(cell) for cell in row] for row in grid]
    marked = None if header_rows is None else sum(any(row) for row in rows[:header_rows])
    pages = [page[i] if isinstance(page, list) else page for i, row in enumerate(rows) if any(row)]
    rows = _without_empty_columns([row for row in rows if any(row)])
    top = 0
    while top < len(rows) and _is_title(rows, top, marked):
        top += 1
    blocks = [Block("paragraph", _join(rows[i]).strip("| "), page=pages[i]) for i in range(top)]
    if marked == 0 or top == len(rows):
        body = top
    else:
        body = marked if marked and marked > top else top + _count_header_rows(rows[top:])
    if header := rows[top:body]:
        blocks.append(Block("header", _join(_combine(header)), page=pages[top]))
    rest = (i for i in range(body, len(rows)) if rows[i] not in header)
    return blocks + [Block("row", _join(rows[i]), page=pages[i]) for i in rest]


def typed_table_blocks(
    grid: Sequence[Sequence[str | None]], header_rows: int | None = None
) -> list[Block]:
    """For a grid as a person typed it, which may hold several tables, or several rows in one.

    A line end in a cell is one that the author typed.
    """
    blocks = []
    for columns in side_by_side(grid):
        rows = [list(row[columns]) for row in grid]
        top = header_rows or 0
        body = [line for i, row in enumerate(rows[top:], top) for line in _unstacked(row, i == 0)]
        blocks += table_blocks(rows[:top] + body, header_rows)
    return blocks


def nested_table_blocks(
    grid: Sequence[Sequence[list[Block] | None]], header_rows: int | None = None
) -> list[Block]:
    """For cells that hold blocks of their own. A table that only frames them gives them as is."""
    rows = [row for row in grid if any(map(_is_filled, row))]
    if all(sum(map(_is_filled, row)) == 1 for row in rows):
        cells = [cell for row in rows for cell in row if cell and _is_filled(cell)]
        # A cell that is merged downwards comes once for each row.
        once = (cell for i, cell in enumerate(cells) if not i or cell is not cells[i - 1])
        return [block for cell in once for block in cell if block.text]
    texts = [[None if cell is None else cell_text(cell) for cell in row] for row in grid]
    return typed_table_blocks(texts, header_rows)


def cell_text(cell: Sequence[Block]) -> str:
    """A line for each block. A list stays on one, since its items are not rows."""
    is_list = any(block.kind == "item" for block in cell)
    return (" " if is_list else "\n").join(block.text for block in cell)


def _is_filled(cell: list[Block] | None) -> bool:
    return any(block.text.strip() for block in cell or ())


def side_by_side(grid: Sequence[Sequence[str | None]]) -> list[slice]:
    """The columns of each table. An empty column parts two tables, or only spaces out one."""
    used = sorted({i for row in grid for i, cell in enumerate(row) if cell and cell.strip()})
    starts = [right for left, right in pairwise(used) if right > left + 1]
    cuts = [0]
    for start, end in pairwise([*starts, None]):
        if _stands_alone(_part(grid, slice(cuts[-1], start)), _part(grid, slice(start, end))):
            cuts.append(start or 0)
    return [slice(start, end) for start, end in pairwise([*cuts, None])]


def _part(grid: Sequence[Sequence[str | None]], columns: slice) -> dict[int, list[str]]:
    """The filled cells of the rows that have several, by row."""
    filled = ([text for cell in row[columns] if (text := (cell or "").strip())] for row in grid)
    return {index: cells for index, cells in enumerate(filled) if len(cells) > 1}


def _stands_alone(left: dict[int, list[str]], right: dict[int, list[str]]) -> bool:
    """Whether the rows on the right make sense without the labels on the left."""
    if len(left) < 2 or len(right) < 2:
        return False
    (top, header), *body = right.items()
    if any(map(is_figure, header)):  # no header: labels, each with its value
        return all(_are_labelled_figures(list(side.values())) for side in (left, right))
    if top > min(left) and any(map(is_figure, left.get(top, ()))):
        return True  # its header is level with the other's values
    if header == left.get(top):
        return not all(is_figure(row[0]) for _, row in body) or is_figure(left[max(left)][0])
    if any(is_figure(row[0]) for _, row in body):
        return False
    if all(_are_labelled_figures(list(side.values())[1:]) for side in (left, right)):
        return True
    return max(right) > max(left) + 1


def _are_labelled_figures(rows: list[list[str]]) -> bool:
    labelled = sum(not is_figure(row[0]) and any(map(_is_amount, row[1:])) for row in rows)
    return labelled > len(rows) / 2


def _unstacked(row: Cells, is_first: bool) -> list[Cells]:
    """Splits a row into several if its cells each list as many values, one under another."""
    if sum("\n" in cell for cell in row if cell) < 2:
        return [row]
    with_gaps = [[clean(line) for line in (cell or "").rstrip().split("\n")] for cell in row]
    for cells in (with_gaps, [[line for line in lines if line] or [""] for lines in with_gaps]):
        stacks = [lines for lines in cells if len(lines) > 1]
        if len(stacks) > 1 and len(set(map(len, stacks))) == 1 and _line_up(stacks, is_first):
            # A lone label on the left holds for every line, and a lone value only where it stands.
            first = next(i for i, lines in enumerate(cells) if len(lines) > 1)
            if any(_is_amount(lines[0]) for lines in cells[first:] if len(lines) == 1):
                break
            return [
                [cell and lines[i % len(lines)] for cell, lines in zip(row, cells, strict=True)]
                for i in range(len(stacks[0]))
            ]
    return [row]


def _line_up(stacks: list[list[str]], is_first: bool) -> bool:
    """Whether lines are separate values, and not a heading or a sentence that was broken."""
    for lines in stacks:
        values = [line for line in lines[len(lines) > 2 :] if line]  # under a unit, perhaps
        if len(values) > 1 and sum(map(_is_amount, values)) >= 0.75 * len(values):
            return True
    lines = [line for stack in stacks for line in stack]
    short = all(len(line.split()) <= 6 and line[:1].isupper() for line in lines)
    return short and len(stacks[0]) > 2 and not is_first


def _is_amount(text: str) -> bool:
    return bool(_AMOUNT.match(text)) and len(text.split()) <= 5


def is_figure(text: str | None) -> bool:
    """Whether a cell holds an amount or a date, which headings seldom do."""
    return bool(text and _FIGURE.fullmatch(text) and not _YEAR.fullmatch(text))


def _without_empty_columns(rows: list[Cells]) -> list[Cells]:
    used = sorted({i for row in rows for i, cell in enumerate(row) if cell})
    return [[row[i] if i < len(row) else "" for i in used] for row in rows]


def _is_title(rows: list[Cells], index: int, marked: int | None) -> bool:
    """A lone cell above the headings: a caption, a note, or a line of a one-column table."""
    row = rows[index]
    if len(row) == 1:
        return True
    if marked and index == marked - 1 and None not in row:
        return False
    if any(row[1:]):
        # "Updated: | 3 May" above a much wider table.
        filled = [cell for cell in row if cell]
        return len(filled) == 2 and len(row) > 3 and filled[0].endswith(":") and not marked
    return True


def _count_header_rows(rows: list[Cells]) -> int:
    first = [cell for cell in rows[0] if cell]
    if len(rows) < 2 or any(len(cell) > _MAX_HEADING_CHARACTERS for cell in first):
        return 0
    if len(rows[0]) == 2 and (first[0].endswith(":") or is_figure(rows[0][1])):
        return 0  # labels on the left, values on the right
    if is_figure(rows[0][0]) and is_figure(rows[1][0]):
        return 0
    count = 1
    while count < min(3, len(rows) - 1):
        upper, lower, following = rows[count - 1 : count + 2]
        # Where no figures follow, a row with a label of its own in the first cell is data.
        labelled = lower[0] and lower[0] != upper[0] and (count > 1 or upper[0])
        is_data = labelled and not any(map(is_figure, following))
        if is_data or not _subdivides(upper, lower, following):
            break
        count += 1
    return count


def _subdivides(upper: Cells, lower: Cells, following: Cells) -> bool:
    """Whether `lower` names the columns under the merged headings of `upper`."""
    if any(map(is_figure, lower)):
        return False
    if any(above is None and below for above, below in zip(upper, lower, strict=True)):
        return True
    # CSV cannot merge cells: a group's heading is followed by blanks.
    gaps = [below for above, below in zip(upper[1:], lower[1:], strict=True) if not above]
    first_values = any(map(is_figure, following)) and len(gaps) > 1
    return bool(gaps) and all(gaps) and (first_values or not (upper[0] and lower[0]))


def _combine(rows: list[Cells]) -> Cells:
    if len(rows) > 1 and None not in rows[0]:
        rows = [_over_groups(rows[0], rows[1]), *rows[1:]]
    columns: list[list[str]] = [[] for _ in rows[0]]
    for row in rows:
        left = ""
        for column, cell in zip(columns, row, strict=True):
            left = left if cell is None else cell
            if left and left not in column:
                column.append(left)
    return [" ".join(column) for column in columns]


def _over_groups(upper: Cells, lower: Cells) -> Cells:
    """Repeats each heading over its group, whether it was typed at the left, middle or right."""
    places = [i for i, cell in enumerate(upper) if cell and i]
    size = places[1] - places[0] if len(places) > 1 else 0
    start = len(upper) - size * len(places)
    # Equal groups with the same headings under each show where they begin.
    if start > 0 and size and lower[start:] == lower[start : start + size] * len(places):
        groups = [(place - start) // size for place in places]
        if groups == list(range(len(places))):
            return upper[:start] + [upper[place] for place in places for _ in range(size)]
    if upper[-1] and lower[-1] and all(place > 1 and not upper[place - 1] for place in places):
        at_or_after = (places[bisect_left(places, i)] for i in range(1, len(upper)))
        return [upper[0], *(upper[place] for place in at_or_after)]
    return [cell or None for cell in upper]


def _join(row: Cells) -> str:
    # A bar inside a cell would shift the later values under the wrong headings.
    return " | ".join((cell or "").replace("|", "¦") for cell in row)
