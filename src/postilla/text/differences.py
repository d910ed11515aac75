"""What changed between two texts, sentence by sentence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal

from postilla.text.figures import Figure, figures
from postilla.text.sentences import sentence_spans
from postilla.text.terms import terms
from postilla.types import Span

Kind = Literal["figure", "reworded", "added", "removed"]

_KINDS: tuple[Kind, ...] = ("figure", "reworded", "removed", "added")
_ALIKE = 0.45  # the share of their terms that makes one sentence the successor of another
_MOST_PAIRS = 1_000_000  # past this, sentences are only matched within a section
# A leading clause number. It is ignored, since inserting a clause renumbers those below it.
_NUMBER = re.compile(r"(?:\d+(?:\.\d+)+\.?|\(?(?:\d{1,3}|[a-z]|[ivx]+)[.)])\s+")
_PIECE = re.compile(r"\w+(?:[.,:/]\d+)*|\S")
_PLAIN = str.maketrans("‘’“”–—", "''\"\"--")


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    section: str
    start: int
    is_heading: bool


@dataclass(frozen=True, slots=True)
class Difference:
    kind: Kind
    section: str
    old: str | None
    new: str | None
    figures: tuple[tuple[str | None, str | None], ...] = ()  # each as it was, and as it is
    # The stretches of `old` and of `new` that differ, in code points.
    old_marks: tuple[tuple[int, int], ...] = ()
    new_marks: tuple[tuple[int, int], ...] = ()


def sentences_of(text: str, spans: Iterable[Span]) -> list[Sentence]:
    """The sentences of a document. A heading or a table's row counts as one."""
    return [
        Sentence(block[start:end], span.section, span.start + start, span.kind == "heading")
        for span in spans
        for block in [text[span.start : span.end]]
        for start, end in (
            sentence_spans(block) if span.kind in ("paragraph", "item") else [(0, len(block))]
        )
    ]


def differences(
    old: Sequence[Sentence], new: Sequence[Sentence], language: str
) -> list[Difference]:
    """Changed figures come first. A sentence that only moved within its section is no change."""
    gone, come = _unmatched(old, new)
    pairs = _successors(gone, come, language)
    found = [
        _changed(pairs[one], one, language)
        if one in pairs
        else Difference("added", one.section, None, one.text)
        for one in come
    ]
    kept = set(pairs.values())
    found += [Difference("removed", one.section, one.text, None) for one in gone if one not in kept]
    return sorted(found, key=lambda difference: _KINDS.index(difference.kind))


def _unmatched(
    old: Sequence[Sentence], new: Sequence[Sentence]
) -> tuple[list[Sentence], list[Sentence]]:
    """The sentences of each text that the other lacks.

    A sentence that moved to another section counts as changed, since two offices may swap their
    rules. It does not if either section was added or removed, as after a renaming.
    """

    def left(ours: Sequence[Sentence], theirs: Sequence[Sentence]) -> list[Sentence]:
        there = Counter((one.section, _plain(one.text)) for one in theirs)
        return [one for one in ours if not _take(there, (one.section, _plain(one.text)))]

    lasting = {one.section for one in old} & {one.section for one in new}
    gone, come = left(old, new), left(new, old)
    waiting: dict[str, list[Sentence]] = {}
    for one in come:
        waiting.setdefault(_plain(one.text), []).append(one)
    moved_from, moved_to = set(), set()
    for one in gone:
        for twin in waiting.get(_plain(one.text), ()):
            if twin not in moved_to and not {one.section, twin.section} <= lasting:
                moved_from.add(one)
                moved_to.add(twin)
                break
    return [s for s in gone if s not in moved_from], [s for s in come if s not in moved_to]


def _take(counts: Counter[tuple[str, str]], key: tuple[str, str]) -> bool:
    counts[key] -= 1
    return counts[key] >= 0


def _successors(
    gone: Sequence[Sentence], come: Sequence[Sentence], language: str
) -> dict[Sentence, Sentence]:
    """Maps each new sentence to the removed one that it most resembles, if there is one."""
    wording = {
        one: {term for term in terms(one.text, language) if not term.isdigit()}
        for one in (*gone, *come)
    }
    is_small = len(gone) * len(come) <= _MOST_PAIRS
    scored = [
        (share + 0.5 * (before.section == after.section), before, after)
        for before in gone
        for after in come
        if is_small or before.section == after.section
        if before.is_heading == after.is_heading
        for ours, theirs in [(wording[before], wording[after])]
        if (share := 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)) >= _ALIKE
        and _plain(before.text) != _plain(after.text)
    ]
    pairs: dict[Sentence, Sentence] = {}
    taken = set()
    for _, before, after in sorted(scored, key=lambda entry: -entry[0]):
        if after not in pairs and before not in taken:
            pairs[after] = before
            taken.add(before)
    return pairs


def _changed(before: Sentence, after: Sentence, language: str) -> Difference:
    changed = tuple(_changed_figures(*(_figures(one.text, language) for one in (before, after))))
    old, new = (list(_PIECE.finditer(one.text)) for one in (before, after))
    matcher = SequenceMatcher(None, [p[0] for p in old], [p[0] for p in new], autojunk=False)
    edits = [edit for edit in matcher.get_opcodes() if edit[0] != "equal"]
    return Difference(
        "figure" if changed else "reworded",
        after.section,
        before.text,
        after.text,
        changed,
        tuple((old[a].start(), old[b - 1].end()) for _, a, b, _, _ in edits if a < b),
        tuple((new[a].start(), new[b - 1].end()) for _, _, _, a, b in edits if a < b),
    )


def _figures(text: str, language: str) -> list[Figure]:
    return figures(_without_number(text), language)


def _changed_figures(
    old: Sequence[Figure], new: Sequence[Figure]
) -> Iterator[tuple[str | None, str | None]]:
    """Pairs of an old and a new figure, compared in order, so that a swap counts as a change."""

    def values(found: Sequence[Figure]) -> list[object]:
        # A count's unit is only the next word, which may be reworded.
        return [figure.value if figure.kind == "count" else figure for figure in found]

    if len(old) == len(new):
        edits = [(n, n + 1, n, n + 1) for n in range(len(old)) if values(old)[n] != values(new)[n]]
    else:
        matcher = SequenceMatcher(None, values(old), values(new), autojunk=False)
        edits = [edit[1:] for edit in matcher.get_opcodes() if edit[0] != "equal"]
    for a, b, c, d in edits:
        yield from zip_longest((f.text for f in old[a:b]), (f.text for f in new[c:d]))


def _without_number(text: str) -> str:
    number = _NUMBER.match(text)
    return text[number.end() :] if number else text


def _plain(text: str) -> str:
    return " ".join(_without_number(text).translate(_PLAIN).split())
