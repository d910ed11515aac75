"""CSV and TSV."""

from collections import Counter

from postilla.ingest.limits import Limits
from postilla.ingest.readers.tables import typed_table_blocks
from postilla.text.decoding import decode
from postilla.text.delimited import read_rows
from postilla.types import Reading


def read(data: bytes, limits: Limits) -> Reading:
    text = decode(data)
    limits.check_characters(len(text))
    rows = read_rows(text)
    limits.check_characters(len(rows) * max((len(cells) for _, cells in rows), default=0))
    blocks = typed_table_blocks([cells for _, cells in rows])
    return Reading(tuple(blocks), warnings=_overlong(rows))


def _overlong(rows: list[tuple[int, list[str]]]) -> tuple[str, ...]:
    """A warning if a row has more cells than the header, as an unquoted separator causes."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    if not widths:
        return ()
    expected = max(next(iter(widths)), widths.most_common(1)[0][0])
    lines = [line for line, cells in rows if any(cells[expected:])]
    if not lines:
        return ()
    return (
        f"Line {lines[0]} has more cells than the header, so its values may stand under the "
        "wrong headings. Put quotation marks around values that hold the separator.",
    )
