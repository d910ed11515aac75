"""Splits CSV text into rows, whichever separator the spreadsheet chose; and writes it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from postilla.errors import UnreadableFileError

Row = tuple[int, list[str]]

# The comma is last and loses ties, because it also occurs in prose and in decimals.
_SEPARATORS = "\t;|,"
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t ]*\r?(?:\n|\Z)', re.IGNORECASE)
_NO_SEPARATOR = "\x1f"
_END = "\x1e"
_SAMPLE_ROWS = 200
_DECIMAL = re.compile(r"[^,]*\d,\d+[^,]*")
# Where a formula could begin: at a cell's start, or after a ; or , at which a spreadsheet that
# expects that separator would start a new cell.
_FORMULA = re.compile(r'(?:^|(?<=[;,]))(?=[ "]*[=+@＝＋－＠-])')


def spreadsheet(rows: Iterable[Sequence[object]], separator: str = ",") -> bytes:
    """CSV in which no text can run as a formula. Its byte order mark tells Excel the encoding."""
    table = io.StringIO()
    csv.writer(table, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [
            _FORMULA.sub("'", " ".join(cell.split())) if isinstance(cell, str) else cell
            for cell in row
        ]
        for row in rows
    )
    return table.getvalue().encode("utf-8-sig", "replace")


def read_rows(text: str) -> list[Row]:
    """Each row that is not empty, as its first line's number and its trimmed cells."""
    text = text.removeprefix("\ufeff")
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 2))
    if declared := _DECLARATION.match(text):
        text, separator = "\n" + text[declared.end() :], declared[1]
    else:
        separator = _sniff(text)
    rows = list(_rows(text, separator))
    line, last = rows.pop()
    if last != [_END]:
        raise UnreadableFileError(
            f'A quotation mark (") in the row at line {line} is never closed. Close or remove it.'
        )
    return rows


def _rows(text: str, separator: str) -> Iterator[Row]:
    """The rows, then one that holds only _END. If that one is missing, a quotation is unclosed."""
    lines = chain(io.StringIO(text, newline=None), [_END])
    line = 1
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
        for raw in reader:
            cells = raw if raw == [_END] else [cell.strip() for cell in raw]
            if any(cells) or (raw and raw[-1].endswith(_END)):
                yield line, cells
            line = reader.line_num + 1
    except (csv.Error, ValueError) as error:
        raise UnreadableFileError(f"Line {line} is not valid CSV ({error}). Correct it.") from None


def _sniff(text: str) -> str:
    samples = {
        separator: [c for _, c in islice(_rows(text, separator), _SAMPLE_ROWS) if c != [_END]]
        for separator in _SEPARATORS
    }
    best = max(_SEPARATORS, key=lambda separator: _regularity(samples[separator]))
    return _NO_SEPARATOR if _is_one_column(samples[best], best) else best


def _regularity(rows: list[list[str]]) -> float:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    # A wrong separator leaves the quotation marks of quoted cells in the text.
    misquoted = sum(any(c.count('"') % 2 or c.endswith('"') for c in row) for row in rows)
    return (widths.total() + max(widths.values()) - misquoted / 2) / len(rows)


def _is_one_column(rows: list[list[str]], separator: str) -> bool:
    """Whether it is one column: one heading, and the separator only in few rows or in decimals."""
    if not rows or len(rows[0]) > 1:
        return False
    split = [row for row in rows[1:] if len(row) > 1]
    decimals = separator == "," and all(_DECIMAL.fullmatch(",".join(row)) for row in split)
    first = next((i for i, row in enumerate(rows) if len(row) > 1), len(rows))
    return decimals or len(split) < 2 or len(split) <= (len(rows) - first) / 2
