"""Joins a reader's blocks into the document's text, and notes where each block lies."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from postilla.types import SECTION_SEPARATOR, Anchor, Block, Span

_CLAUSE_NUMBER = re.compile(r"\d+(\.\d+)+")
# Encoded data or text without spaces would be one "word" that no chunk size could bound.
_ENDLESS_WORD = re.compile(r"(?<!\S)\S{1000,}")
_PIECE_CHARS = 100
_MAX_HEADING_CHARS = 200


def lay_out(blocks: Sequence[Block], title: str) -> tuple[str, list[Span]]:
    """The document's text, and each block's span in it.

    A blank line separates blocks, except within a table, a list, or a list and its lead-in.
    """
    pieces: list[str] = []
    spans: list[Span] = []
    headings: list[Block] = []
    length = 0
    previous: Block | None = None
    for block in blocks:
        text = _ENDLESS_WORD.sub(_broken_up, block.text.strip())
        if not text:
            continue
        if block.kind == "heading":
            headings = [*(outer for outer in headings if outer.level < block.level), block]
        gap = "" if previous is None else "\n" if _continues(previous, block) else "\n\n"
        pieces += [gap, text]
        start, length = length + len(gap), length + len(gap) + len(text)
        section = _section(headings, block, title)
        anchors = _anchors(block, start) if block.anchors else ()
        spans.append(Span(block.kind, start, length, block.level, block.page, section, anchors))
        previous = block
    return "".join(pieces), spans


def _broken_up(word: re.Match[str]) -> str:
    return " ".join(re.findall(rf".{{1,{_PIECE_CHARS}}}", word.group()))


def _anchors(block: Block, start: int) -> tuple[Anchor, ...]:
    """The block's anchors as offsets into the document, past the spaces put into endless words."""
    spaces = [
        place
        for word in _ENDLESS_WORD.finditer(block.text)
        for place in range(word.start() + _PIECE_CHARS, word.end(), _PIECE_CHARS)
    ]
    return tuple(
        Anchor(
            start + anchor.start + bisect_right(spaces, anchor.start),
            start + anchor.end + bisect_left(spaces, anchor.end),
            anchor.url,
        )
        for anchor in block.anchors
    )


def _continues(previous: Block, block: Block) -> bool:
    if block.kind == "row":
        return previous.kind in ("header", "row")
    return block.kind == "item" and (previous.kind == "item" or previous.text.endswith(":"))


def _section(headings: Sequence[Block], block: Block, title: str) -> str:
    path = [heading.text[:_MAX_HEADING_CHARS] for heading in headings]
    if len(path) > 1 and path[0].casefold() == title.casefold():
        del path[0]
    if block.kind == "item" and (number := _CLAUSE_NUMBER.match(block.text)):
        path.append(number.group())
    return SECTION_SEPARATOR.join(path)
