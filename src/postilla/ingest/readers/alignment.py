"""Finds where the words of one text lie in another that is nearly the same."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from difflib import SequenceMatcher

Range = tuple[int, int]

# Each finer unit is compared only where the one before it differs, which keeps the work small.
_LINES, _WORDS, _LETTERS = (re.compile(unit) for unit in (r"[^\n]+", r"\S+", r"\S"))
_FINER = {_LINES: _WORDS, _WORDS: _LETTERS}
_MAX_LETTERS = 200
_NO_LETTER = re.compile(r"\W+")


class Alignment:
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
    """Bullets, bars and hyphens are what most often differs."""
    return _NO_LETTER.sub("", text) or text
