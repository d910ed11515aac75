"""Ties links to their words, the same way for every format.

A reader reads its file as if it had no links. It then marks the linked words in its own copy of
the source and reads that again, so the marks go wherever numbering, tables and cleaning take the
words. Only their places are kept from the second reading, which therefore cannot change the text.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any

from postilla.errors import UnreadableFileError
from postilla.ingest.readers.cleaning import clean, clean_text
from postilla.text.urls import safe_url, written_urls
from postilla.types import Anchor, Block

# A private-use character numbers the address. It follows the word's first letter, by which
# readers judge a line, and a non-character ends the word. Cleaning leaves both alone.
_FIRST, _LAST, _END = 0x100000, 0x10FFFD, "\ufdd0"
_NUMBERS = f"{chr(_FIRST)}-{chr(_LAST)}"
_MARKED = re.compile(f"([{_NUMBERS}])([^{_NUMBERS}{_END}\n]*){_END}")
_SPACE_NOT_IN_XML = re.compile("[\x0b\x0c\x1c-\x1f]")

Range = tuple[int, int]

# Each finer unit is compared only where the one before it differs, which keeps the work small.
_LINES, _WORDS, _LETTERS = (re.compile(unit) for unit in (r"[^\n]+", r"\S+", r"\S"))
_FINER = {_LINES: _WORDS, _WORDS: _LETTERS}
_MAX_LETTERS = 200
_NO_LETTER = re.compile(r"\W+")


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

        return _WORDS.sub(marked, _SPACE_NOT_IN_XML.sub(" ", text))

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
        unmarked, words = self._without_marks(marked)
        texts = [clean_text(block) for block in blocks]
        alignment = _Alignment(unmarked, "\n".join(texts))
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

    def _without_marks(self, marked: str) -> tuple[str, list[Anchor]]:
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


class _Alignment:
    """Finds where the words of one text lie in another that is nearly the same."""

    def __init__(self, source: str, target: str) -> None:
        self._source, self._target = source, target
        self._runs = list(self._shared((0, len(source)), (0, len(target)), _LINES))

    def find(self, start: int, end: int) -> Range | None:
        """A stretch of the source in the target; None unless all of its letters are there."""
        first = bisect_right(self._runs, start, key=lambda run: run[1])
        last = bisect_left(self._runs, end, key=lambda run: run[0]) - 1
        if first > last:
            return None
        (left, _, left_shift), (_, right, right_shift) = self._runs[first], self._runs[last]
        found = max(start, left) + left_shift, min(end, right) + right_shift
        is_whole = _key(self._source[start:end]) == _key(self._target[found[0] : found[1]])
        return found if is_whole else None

    def _shared(
        self, source: Range, target: Range, unit: re.Pattern[str]
    ) -> Iterator[tuple[int, int, int]]:
        """Each stretch of the source that the target repeats, and by how much it has moved."""
        if self._source[source[0] : source[1]] == self._target[target[0] : target[1]]:
            yield *source, target[0] - source[0]
            return
        ours = list(unit.finditer(self._source, *source))
        theirs = list(unit.finditer(self._target, *target))
        if unit is _LETTERS and max(len(ours), len(theirs)) > _MAX_LETTERS:
            return
        matcher = SequenceMatcher(None, [_key(m[0]) for m in ours], [_key(m[0]) for m in theirs])
        for change, i, i_end, j, j_end in matcher.get_opcodes():
            if change == "equal":
                for one, other in zip(ours[i:i_end], theirs[j:j_end], strict=True):
                    yield from self._shared(one.span(), other.span(), _FINER.get(unit, unit))
            elif change == "replace" and unit in _FINER:
                yield from self._shared(
                    (ours[i].start(), ours[i_end - 1].end()),
                    (theirs[j].start(), theirs[j_end - 1].end()),
                    _FINER[unit],
                )


def _key(text: str) -> str:
    """The letters and digits alone, since two readings most often differ in bullets and bars."""
    return _NO_LETTER.sub("", text) or text
