"""Cuts a page into columns of text and tables, in reading order.

The order in which a PDF stores its text is not trusted. A vertical gap that runs through
several rows separates either two columns of text or two columns of a table; the words decide.
"""

from bisect import bisect
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean, median

from postilla.ingest.readers.pdf.page import (
    Column,
    Page,
    Picture,
    Row,
    Rule,
    Table,
    Text,
    baseline,
    join,
    phrases,
    rows_of,
    typical_size,
)
from postilla.ingest.readers.pdf.ruled import Placed, ruled_tables
from postilla.ingest.readers.pdf.unruled import column_edges, stand_apart, unruled_table
from postilla.ingest.readers.prose import BULLET, NUMBER, ends_sentence

Region = Column | Table

_TABLE_MARK = "\0table "
_CAPTION_WORDS = 5  # a page with no more real text than this is a scan with margins
_BAND_GAP = 4  # ems of blank height, across the whole width, that end a set of columns
_DASHES = ("-", "–", "—")
_WIDEST_TAB = 4  # ems between a list's marker and its text


@dataclass(frozen=True, slots=True)
class _Gutter:
    x: float
    start: int
    stop: int
    support: int  # rows with text on its emptier side


def regions_of(page: Page, before: Region | None = None) -> list[Region]:
    """The page's columns and tables, in reading order.

    `before` is the last region of the page before, which may be a table that runs on.
    """
    placed, words = ruled_tables(page, before.edges if isinstance(before, Table) else [])
    texts = [phrase for row in rows_of(words) for phrase in phrases(row)]
    size = typical_size(texts)
    # Each bordered table or picture takes part as one line, and so finds its place in the order.
    parts: list[tuple[Placed | Picture, list[Region]]] = [(p, [p.table]) for p in placed]
    for picture in page.pictures:
        inner = regions_of(picture.content)
        if len(page.words) > _CAPTION_WORDS:
            inner = [replace(r, pictured=True) if isinstance(r, Column) else r for r in inner]
        parts.append((picture, inner))
    marks = {
        Text(f"{_TABLE_MARK}{i}", part.left, part.right, part.top + size, size): content
        for i, (part, content) in enumerate(parts)
    }
    regions = _Cutter(page.horizontals, marks).cut(rows_of([*texts, *marks]))
    return regions + [Column([join(row) for row in rows_of(words)]) for words in page.sideways]


@dataclass(frozen=True, slots=True)
class _Cutter:
    rules: list[Rule]
    marks: dict[Text, list[Region]]

    def cut(self, rows: list[Row]) -> list[Region]:
        if not (gutter := _longest_gutter(rows)):
            return self._running_text(rows)
        band = rows[gutter.start : gutter.stop]
        stop = gutter.stop
        if self._is_dash_list(band, gutter.x):
            items = [[join(row[:2]), *row[2:]] if row[0].left < gutter.x else row for row in band]
            return self.cut(rows[: gutter.start] + items + rows[stop:])
        if (x := self._between_columns(band, gutter.x)) is not None:
            band = band[: _columns_length(band, x, is_last=not rows[stop:])]
            stop = gutter.start + len(band)
            texts = [text for row in band for text in row]
            inner = self.cut(rows_of(text for text in texts if text.centre < x))
            inner += self.cut(rows_of(text for text in texts if text.centre >= x))
        else:
            band = band[: _table_length(band, gutter.x)]
            stop = gutter.start + len(band)
            rules = self._rules_across(gutter.x)
            is_table = sum(len(row) > 1 for row in band) > 1 or len(band) > 2
            inner = self._tables(band, rules) if is_table else self._running_text(band)
        return self.cut(rows[: gutter.start]) + inner + self.cut(rows[stop:])

    def _is_dash_list(self, band: list[Row], x: float) -> bool:
        """Whether only dashes stand left of the gap at `x`, each a tab away from its item's text.

        One row cannot show this: in a table, a lone dash is an empty cell.
        """
        return all(
            len(row) > 1
            and row[0].text in _DASHES
            and x < row[1].left < row[0].right + _WIDEST_TAB * row[1].size
            and row[1] not in self.marks
            for row in band
            if row[0].left < x
        )

    def _tables(self, band: list[Row], rules: list[Rule]) -> list[Region]:
        """One table, or several that stand side by side."""
        texts = [text for row in band for text in row]
        for x in column_edges(band)[1:-1]:
            left = rows_of(text for text in texts if text.centre < x)
            right = rows_of(text for text in texts if text.centre >= x)
            if stand_apart(left, right, self.rules):
                return self.cut(left) + self.cut(right)
        return [unruled_table(band, rules)]

    def _running_text(self, rows: list[Row]) -> list[Region]:
        regions: list[Region] = []
        for row in rows:
            if words := [text for text in row if text not in self.marks]:
                if not regions or not isinstance(regions[-1], Column):
                    regions.append(Column([]))
                assert isinstance(regions[-1], Column)
                regions[-1].lines.append(join(words))
            regions += [region for text in row for region in self.marks.get(text, [])]
        return regions

    def _rules_across(self, x: float) -> list[Rule]:
        return [rule for rule in self.rules if rule.start < x - 10 and rule.end > x + 10]

    def _between_columns(self, band: list[Row], found: float) -> float | None:
        """Where the band divides into columns of text; None if it is a table."""
        if any(text in self.marks for row in band for text in row):
            return found
        top, bottom = baseline(band[0]), baseline(band[-1])
        edges = column_edges(band) or [found]
        texts: list[list[Text]] = [[] for _ in range(len(edges) + 1)]
        for text in (text for row in band for text in row):
            texts[bisect(edges, text.centre)].append(text)
        columns = [[join(row) for row in rows_of(column)] for column in texts]
        if all(lines and fmean(": " in line.text for line in lines) > 0.7 for lines in columns):
            return edges[0]  # each line is a label with its value
        terse = sum(bool(lines) and _is_terse(lines) and not _flows(lines) for lines in columns)
        if terse > 1 and len(band[0]) >= len(edges):
            return None  # short cells under a full row of headings
        for index, x in enumerate(edges):
            crossing = sum(top < rule.at < bottom for rule in self._rules_across(x))
            left, right = columns[index], columns[index + 1]
            if crossing >= max(2, len(band) / 8) or not (left and right):
                continue
            if index == 0 and _flows(left) and _flows(right) and _same_width(left, right):
                return x
            if _flows(right) and not _labels(columns[0], right):
                return x
            if index == 0 and _flows(left) and not _flows(right) and not _labels(right, left):
                return x
            if len(edges) == 1 and _are_lists(left, right):
                return x
        return None


def _longest_gutter(rows: list[Row]) -> _Gutter | None:
    texts = [text for row in rows for text in row]
    if len(texts) < 4:
        return None
    size = typical_size(texts)
    margin = min(text.left for text in texts) + size
    candidates = {round((text.left - 0.4 * size) / 2) * 2 for text in texts if text.left > margin}
    ys = [baseline(row) for row in rows]
    best = None
    for x in sorted(candidates):
        start = 0
        for index in range(len(rows) + 1):
            blocked = index == len(rows) or any(
                text.left < x + 0.1 * size and text.right > x - 0.1 * size for text in rows[index]
            )
            if blocked or (index > start and ys[index] - ys[index - 1] > _BAND_GAP * size):
                gutter = _gutter(rows, x, start, index, size) if index - start > 1 else None
                if gutter and (best is None or gutter.support > best.support):
                    best = gutter
                start = index + blocked
    return best


def _gutter(rows: list[Row], x: float, start: int, stop: int, size: float) -> _Gutter | None:
    lefts = [i for i in range(start, stop) if rows[i][0].left < x]
    rights = [i for i in range(start, stop) if rows[i][-1].left > x]
    if min(len(lefts), len(rights)) < 2:
        return None
    # The two sides must stand beside each other, not one after the other.
    support = min(
        sum(rights[0] - 1 <= i <= rights[-1] + 1 for i in lefts),
        sum(lefts[0] - 1 <= i <= lefts[-1] + 1 for i in rights),
    )
    texts = [text for row in rows[start:stop] for text in row]
    width = min(t.left for t in texts if t.left > x) - max(t.right for t in texts if t.left < x)
    shared = len(set(lefts) & set(rights))
    # Loose spaces of justified text line up by chance, but not widely and not for long.
    if support < 2 or width < (1.5 if support < 4 else 0.6) * size:
        return None
    if shared < 2:
        steps = [baseline(b) - baseline(a) for a, b in pairwise(rows[start:stop])]
        if sum(step < 0.95 * size for step in steps) < 2:
            return None
    if rights[0] > start and baseline(rows[rights[0]]) - baseline(rows[rights[0] - 1]) < 0.9 * size:
        return _Gutter(x, rights[0] - 1, stop, support)
    return _Gutter(x, rights[0], stop, support)


def _columns_length(band: list[Row], x: float, is_last: bool) -> int:
    """How many rows belong to the columns, without short lines that open what follows."""
    last = max(i for i, row in enumerate(band) if row[-1].centre >= x)
    right = next(text for row in band for text in row if text.centre >= x)
    for index in range(max(2, min(last + 1, len(band) - 2)), min(last + 4, len(band))):
        apart = baseline(band[index]) - baseline(band[index - 1]) > 1.5 * typical_size(band[index])
        if not apart or (index <= last and (is_last or any(len(row) > 1 for row in band[index:]))):
            continue
        # A first column that is merely longer breaks off in a sentence that the second ends.
        runs_on = right.text[0].islower() and ends_sentence(band[index - 1][0].text)
        return (
            len(band) if runs_on and not ends_sentence(band[-1][0].text) and index > last else index
        )
    return len(band)


def _table_length(band: list[Row], x: float) -> int:
    """How many rows belong to the table, without a heading or short line that follows it."""
    size = typical_size(text for row in band for text in row)
    steps = [baseline(b) - baseline(a) for a, b in pairwise(band)]
    last = max(i for i, row in enumerate(band) if row[-1].left > x)
    for index, step in enumerate(steps, start=1):
        row = band[index]
        if len(row) == 1 and row[0].left < x:
            apart = step > max(
                1.5 * size, 0 if index > last else 1.3 * max(steps[: index - 1] or [step])
            )
            new_line = index > last and not row[0].text[0].islower()
            if apart or new_line or row[0].size > 1.1 * size:
                return index
    return len(band)


def _flows(lines: list[Text]) -> bool:
    """Whether the lines are running text: long, mostly full, and often in mid-sentence."""
    left, right = min(line.left for line in lines), max(line.right for line in lines)
    full = fmean(line.right - left > 0.75 * (right - left) for line in lines)
    mid_sentence = fmean(line.text[0].islower() for line in lines)
    words = fmean(len(line.text.split()) for line in lines)
    return len(lines) > 1 and words >= 3.5 and full >= 0.45 and mid_sentence >= 0.25


def _is_terse(lines: list[Text]) -> bool:
    return median(len(line.text.split()) for line in lines) <= 3


def _labels(labels: list[Text], text: list[Text]) -> bool:
    """Whether one column's entries go with the passages beside them, as in a table."""

    def beside(label: Text) -> Text | None:
        return next((line for line in text if abs(line.y - label.y) < 0.25 * line.size), None)

    if _is_terse(labels):
        return fmean(beside(label) is not None for label in labels) >= 0.6
    openings = [label for label in labels[1:] if not label.text[0].islower()]
    if _flows(labels):
        pitch = min(b.y - a.y for a, b in pairwise(labels))
        openings = [b for a, b in pairwise(labels) if b.y - a.y > 1.3 * pitch]
    together = [bool((line := beside(label)) and not line.text[0].islower()) for label in openings]
    return len(together) >= 2 and fmean(together) >= 0.8


def _same_width(*columns: list[Text]) -> bool:
    widths = [max(t.right for t in lines) - min(t.left for t in lines) for lines in columns]
    return min(widths) > 0.8 * max(widths)


def _are_lists(*columns: list[Text]) -> bool:
    return all(
        fmean(bool(BULLET.match(line.text) or NUMBER.match(line.text)) for line in lines) >= 0.4
        for lines in columns
    )
