"""Ties links to their words, the same way for every format.

A reader reads its file as if it had no links. It then marks the linked words in its own copy of
the source and reads that again, so the marks go wherever numbering, tables and cleaning take the
words. Only their places are kept from the second reading, which therefore cannot change the text.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from postilla.errors import UnreadableFileError
from postilla.ingest.readers.alignment import Alignment
from postilla.ingest.readers.cleaning import clean, clean_text
from postilla.text.urls import safe_url, written_urls
from postilla.types import Anchor, Block

# A private-use character numbers the address. It follows the word's first letter, by which
# readers judge a line, and a non-character ends the word. Cleaning leaves both alone.
_FIRST, _LAST, _END = 0x100000, 0x10FFFD, "\ufdd0"
_NUMBERS = f"{chr(_FIRST)}-{chr(_LAST)}"
_MARKED = re.compile(f"([{_NUMBERS}])([^{_NUMBERS}{_END}\n]*){_END}")
_WORD = re.compile(r"\S+")
_SPACE_NOT_IN_XML = re.compile("[\x0b\x0c\x1c-\x1f]")


class Marks:
    """The links of one reading. Where links nest, the one that is marked first wins."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}  # by address

    def around(self, text: str, target: str | None) -> str:
        """The text with each word marked, since a link may be split over lines or blocks."""
        url = safe_url(target)
        if url is None or _FIRST + len(self._numbers) > _LAST:
            return text
        mark = chr(_FIRST + self._numbers.setdefault(url, len(self._numbers)))

        def marked(found: re.Match[str]) -> str:
            word = clean(found[0])
            return f"{word[0]}{mark}{word[1:]}{_END}" if word and _END not in word else word

        return _WORD.sub(marked, _SPACE_NOT_IN_XML.sub(" ", text))

    def inside(self, element: Any, target: str | None) -> None:
        """Mark, in place, all the text in an element of XML or HTML."""
        if safe_url(target):
            for node in element.iter():
                if node.text and isinstance(node.tag, str):
                    node.text = self.around(node.text, target)
                if node.tail and node is not element:
                    node.tail = self.around(node.tail, target)

    def placed(
        self, blocks: Sequence[Block], read_again: Callable[[], Iterable[Block]]
    ) -> list[Block]:
        """The blocks, with anchors where `read_again` shows marks."""
        if not self._numbers:
            return list(blocks)
        try:
            marked = "\n".join(map(clean_text, read_again()))
        except UnreadableFileError:  # the marks took it over a limit, which the text is within
            return list(blocks)
        unmarked, words = self._lifted(marked)
        texts = [clean_text(block) for block in blocks]
        alignment = Alignment(unmarked, "\n".join(texts))
        starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
        anchors: dict[int, list[Anchor]] = defaultdict(list)
        for word in words:
            if found := alignment.find(word.start, word.end):
                index = bisect_right(starts, found[0]) - 1
                start, end = (place - starts[index] for place in found)
                if end <= len(texts[index]):
                    _extend(anchors[index], Anchor(start, end, word.url), texts[index])
        return [
            replace(block, text=texts[index], anchors=tuple(anchors[index]))
            if index in anchors
            else block
            for index, block in enumerate(blocks)
        ]

    def _lifted(self, marked: str) -> tuple[str, list[Anchor]]:
        """The text without its marks, and the words that had them."""
        urls, words = list(self._numbers), []
        for count, found in enumerate(_MARKED.finditer(marked)):
            number, place = ord(found[1]) - _FIRST, found.start() - 2 * count
            # A reader may have taken off the first letter, as a bullet.
            has_first = bool(marked[found.start() - 1 : found.start()].strip())
            if number < len(urls) and (has_first or found[2]):
                words.append(Anchor(place - has_first, place + len(found[2]), urls[number]))
        return _MARKED.sub(r"\2", marked), words


def with_written_links(block: Block) -> Block:
    """Adds the addresses that a clean block writes out, unless those words are a link already."""
    if not (written := list(written_urls(block.text))):
        return block
    taken = {place for anchor in block.anchors for place in range(anchor.start, anchor.end)}
    free = (anchor for anchor in written if taken.isdisjoint(range(anchor.start, anchor.end)))
    return replace(block, anchors=tuple(sorted((*block.anchors, *free))))


def _extend(anchors: list[Anchor], word: Anchor, text: str) -> None:
    last = anchors[-1] if anchors else None
    if last and last.url == word.url and not text[last.end : word.start].strip():
        anchors[-1] = Anchor(last.start, word.end, word.url)
    else:
        anchors.append(word)
