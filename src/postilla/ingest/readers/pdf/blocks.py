"""Turns laid-out pages into blocks. Headings come from the outline, or else from the type."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from postilla.ingest.readers.cleaning import TICKS
from postilla.ingest.readers.pdf.page import Page, Text
from postilla.ingest.readers.pdf.paragraphs import LongTable, Paragraph, assemble
from postilla.ingest.readers.pdf.regions import Region, regions_of
from postilla.ingest.readers.prose import (
    BULLET,
    NUMBER,
    ends_sentence,
    heading_level,
    section_depth,
)
from postilla.ingest.readers.tables import Cells, table_blocks
from postilla.text.language import dictionary
from postilla.types import Block

Outline = dict[tuple[int, str], int]  # the level, by page and `outline_key`
Style = tuple[float, bool]  # sorts from the most prominent

_MAX_WORDS = 20
_MAX_LEVEL = 6

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN = re.compile(r"([^\W\d_]+)-\n([^\W\d_]+)")
# A hyphen after, or before, one of these words belongs to the spelling.
_KEEPS_BEFORE = re.compile("self|non|full|half|well|long|short|third|cross|e|[a-z]{3,5}ty")
_KEEPS_AFTER = re.compile("time|term|based|related|free|off|up|party|specific|only|wide|bis|quater")
_CONJUNCTIONS = ("and", "or", "e", "o")


def blocks_of(pages: list[Page], outline: Outline) -> list[Block]:
    laid_out: list[tuple[int, list[Region]]] = []
    regions: list[Region] = []
    for page in pages:
        regions = regions_of(page, regions[-1] if regions else None)
        laid_out.append((page.number, regions))
    parts = assemble(laid_out)
    paragraphs = [part for part in parts if isinstance(part, Paragraph)]
    levels = iter(_heading_levels([p for p in paragraphs if not p.pictured], outline))
    _mend_page_breaks(paragraphs)
    cells = [c for part in parts if isinstance(part, LongTable) for row in part.rows for c in row]
    joiner = _LineJoiner([*(paragraph.text for paragraph in paragraphs), *filter(None, cells)])
    blocks: list[Block] = []
    indents: list[float] = []
    for part in parts:
        if isinstance(part, LongTable):
            rows = [[cell and joiner.join(cell) for cell in row] for row in part.rows]
            blocks += table_blocks(rows, 0 if _is_form(rows) else None, part.pages)
            continue
        text = joiner.join(part.text)
        if level := 0 if part.pictured else next(levels):
            blocks.append(Block("heading", text, level, part.page))
        elif (bullet := BULLET.match(text)) or NUMBER.match(text):
            if not blocks or blocks[-1].kind != "item":
                indents = []
            indents = [*(outer for outer in indents if outer < part.indent - 4), part.indent]
            depth = max(len(indents), 0 if bullet else section_depth(text))
            blocks.append(Block("item", text[bullet.end() if bullet else 0 :], depth, part.page))
        else:
            blocks.append(Block("paragraph", text, page=part.page))
    return blocks


def _is_form(rows: list[Cells]) -> bool:
    """Whether the first row holds a label and its value, and so is no header."""
    ticked = any(cell and cell in TICKS for cell in rows[0])
    return ticked or (len(rows) > 1 and all((row[0] or "").endswith(":") for row in rows[:2]))


def _mend_page_breaks(paragraphs: list[Paragraph]) -> None:
    """A word that is broken over two pages goes to the first."""
    for before, after in pairwise(paragraphs):
        first = after.lines[0]
        if before.page < after.page and before.text.endswith("-") and first.text[0].islower():
            end, _, rest = first.text.partition(" ")
            before.lines.append(Text(end, 0, 0, 0, first.size))
            after.lines[0] = Text(rest or " ", first.left, first.right, first.y, first.size)


def outline_key(title: str) -> str:
    """A title's letters and digits, without the section number, which outlines often omit."""
    return re.sub(r"[\W_]+", "", title.casefold()).lstrip("0123456789")


def _heading_levels(paragraphs: Sequence[Paragraph], outline: Outline) -> list[int]:
    """Each paragraph's level as a heading; 0 for the others."""
    weights: Counter[Style] = Counter()
    for paragraph in paragraphs:
        weights[_style(paragraph)] += len(paragraph.text)
    # A short document may have more title than text, so only sentences count if there are any.
    prose = {_style(paragraph) for paragraph in paragraphs if paragraph.text.endswith(".")}
    body = max(prose or weights, key=weights.__getitem__, default=(0, True))
    listed = [outline.get((p.page, outline_key(p.text)), 0) for p in paragraphs]
    chosen = [
        index
        for index, paragraph in enumerate(paragraphs)
        if listed[index] or _stands_out(paragraph, paragraphs[index + 1 : index + 2], body)
    ]
    ranks = {i: (*_style(paragraphs[i]), max(1, section_depth(paragraphs[i].text))) for i in chosen}
    known = {ranks[i]: listed[i] for i in reversed(chosen) if listed[i]}
    order = sorted(set(ranks.values()))
    shift = int(bool(known) and order[0] not in known)  # the title is seldom in the outline
    by_rank, level = {}, 0
    for rank in order:
        level = by_rank[rank] = known[rank] + shift if rank in known else level + 1
    levels = [0] * len(paragraphs)
    for i in chosen:
        levels[i] = min(listed[i] + shift if listed[i] else by_rank[ranks[i]], _MAX_LEVEL)
    return levels


def _style(paragraph: Paragraph) -> Style:
    size = round(paragraph.lines[0].size * 2) / 2
    return -size, not all(line.bold for line in paragraph.lines)


def _stands_out(paragraph: Paragraph, following: Sequence[Paragraph], body: Style) -> bool:
    text = " ".join(paragraph.text.split())
    size, light = _style(paragraph)
    if not following or len(text.split()) > _MAX_WORDS or len(paragraph.lines) > 3:
        return False
    if BULLET.match(text) or text[0].islower() or not re.search(r"[^\W\d_]{2}", text):
        return False
    if text.endswith((".", ",", ";")) or ". . ." in text or "...." in text:
        return False
    if size / body[0] >= 1.14:
        return True
    if size / body[0] < 0.95:
        return False
    if not light and body[1]:
        return size / body[0] > 1.04 or bool(heading_level(text.rstrip(":")))
    # In the type of the text, only a number or capitals mark a heading, and prose must follow.
    after = following[0].text
    sibling = NUMBER.match(after) and section_depth(after) <= section_depth(text)
    marked = section_depth(text) or text.isupper()
    return bool(marked and heading_level(text) and ends_sentence(after) and not sibling)


class _LineJoiner:
    """Joins lines, and tells a word that was broken to fit from one written with a hyphen.

    It decides by the words that the document itself uses elsewhere, and then by a dictionary.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self._known: set[str] = set()
        for text in texts:
            self._known.update(_WORD.findall(_BROKEN.sub(" ", text.lower())))

    def join(self, text: str) -> str:
        text = re.sub(r"(?<![^\W\d_])" + _BROKEN.pattern, self._mend, text)
        return re.sub(r"(?:(?<=\w[-–/@])|(?<=://))\n", "", text).replace("\n", " ")

    def _mend(self, match: re.Match[str]) -> str:
        start, end = match[1].lower(), match[2].lower()
        if end in _CONJUNCTIONS:
            return f"{match[1]}- {match[2]}"  # "pre- and post-"
        if f"{start}-{end}" in self._known:
            kept = True
        elif start + end in self._known:
            kept = False
        else:
            both_words = all(len(part) > 2 and part in self._known for part in (start, end))
            usual = _KEEPS_BEFORE.fullmatch(start) or _KEEPS_AFTER.fullmatch(end)
            name = match[2][0].isupper() and not match[0].isupper()
            kept = bool(both_words or usual or name or _is_compound(start, end))
        return match[1] + "-" * kept + match[2]


def _is_compound(start: str, end: str) -> bool:
    """Whether the halves are words, and the whole is not: "customer-facing", but "manage-ment"."""
    if min(len(start), len(end)) < 3 or len(start + end) < 8:
        return False
    english = dictionary("en")
    if start + end in english:
        return False
    if start in english and end in english:
        return min(len(start), len(end)) > 3 or start + end not in dictionary("it")
    if min(len(start), len(end)) < 5:  # most short syllables are Italian words too
        return False
    italian = dictionary("it")
    return start in italian and end in italian and start + end not in italian
