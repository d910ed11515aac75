"""Cuts passages into the statements that a claim can rest on: sentences, list items and rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

from postilla.text.figures import Figure, figures
from postilla.text.passages import heading_path
from postilla.text.sentences import sentence_spans
from postilla.text.terms import terms
from postilla.types import SECTION_SEPARATOR, Chunk, Document, Excerpt

Range = tuple[int, int]

_BULLET = re.compile(r"(?:[-*•–]|\(?(?:\d+(?:\.\d+)*|[a-z]|[ivx]+)[.)]|\d+(?:\.\d+)+)\s+")
_HEADING_WORDS = 10
_LONGEST_STATEMENT = 90  # words; text without full stops is read in pieces
_STEM_LETTERS = 6  # the stemmer leaves "rimborso" and "rimborsabile" apart


@dataclass(frozen=True)
class Passage:
    text: str
    language: str
    title: str = ""
    section: str = ""  # where the text begins
    effective: str | None = None

    def heading(self, section: str) -> str:
        return heading_path(self.title, section)

    @cached_property
    def statements(self) -> tuple["Statement", ...]:
        """Parsed once, however many sentences are checked against it."""
        return tuple(_statements(self))


@dataclass(frozen=True, slots=True)
class Source:
    """A stretch of a document as an answer cites it."""

    document: Document
    chunk: Chunk  # one chunk, several merged, or a part of one

    @property
    def text(self) -> str:
        """Its words, after the table header or list lead-in that the first of them depend on."""
        opening = self.chunk.opening
        return f"{opening.text}\n{self.chunk.text}" if opening else self.chunk.text

    @property
    def passage(self) -> Passage:
        document, section = self.document, self.chunk.spans[0].section
        return Passage(self.text, document.language, document.title, section, document.effective)

    def excerpt(self, place: Range) -> Excerpt:
        """The document's own words at a place in `text`."""
        shift = self.chunk.start - (len(self.text) - len(self.chunk.text))
        if self.chunk.opening and place[0] + shift < self.chunk.start:
            return self.chunk.opening
        return self.chunk.excerpt(place[0] + shift, place[1] + shift)


@dataclass(frozen=True, slots=True)
class Statement:
    passage: int  # its index among the passages
    place: Range
    text: str  # readable alone: an item follows its lead-in, and a cell its column's name
    heading: str
    language: str
    stems: frozenset[str]  # of the text and the heading
    figures: tuple[Figure, ...]
    lead: Range | None = None  # the lead-in or table header that it depends on
    is_row: bool = False

    @property
    def is_heading(self) -> bool:
        return self.heading.endswith(self.text)


@dataclass(frozen=True, slots=True)
class Fault:
    reason: str
    statement: Statement | None = None  # the one that the reason speaks of, if any


def stems(text: str, language: str) -> frozenset[str]:
    return frozenset(
        term[:_STEM_LETTERS] if term.isalpha() else term for term in terms(text, language)
    )


def statements(passages: Sequence[Passage]) -> list[Statement]:
    """The statements of all the passages, each with its passage's index."""
    return [
        replace(statement, passage=index)
        for index, passage in enumerate(passages)
        for statement in passage.statements
    ]


def _statements(passage: Passage) -> Iterator[Statement]:
    text, language, heading = passage.text, passage.language, passage.heading(passage.section)
    lines = list(_lines(text))
    lead: Range | None = None
    for number, (start, end) in enumerate(lines):
        line = text[start:end]
        if lead and not _depends(text, lead, lines[number - 1], (start, end)):
            lead = None
        is_row = lead is not None and "|" in line and "|" in text[slice(*lead)]
        if not re.search(r"\w", line):
            continue
        if not lead and _is_heading(text, start, end):
            own = line.lstrip("# ")
            heading = passage.heading(own if start else passage.section or own)
        for first, last in [(0, len(line))] if "|" in line else _sentences(line):
            bullet = None if first else _BULLET.match(line)
            said = line[bullet.end() if bullet else first : last]
            if lead and is_row:
                said = _row(text[slice(*lead)], said)
            elif lead and not first:
                said = f"{text[slice(*lead)]} {said}"
            said = " ".join(said.lstrip("# ").split())
            yield Statement(
                0, (start + first, start + last), said, heading, language,
                stems(f"{heading} {said}", language), tuple(figures(said, language)),
                lead if is_row or not first else None, is_row,
            )  # fmt: skip
        if line.endswith(":") and not (lead and _BULLET.match(line)):
            lead = (start + _sentences(line)[-1][0], end)
        elif "|" in line and not is_row:
            lead = (start, end)


def _lines(text: str) -> Iterator[Range]:
    """Lines, with those joined that a fixed width broke in mid-sentence."""
    start, found = None, list(re.finditer(r"\S[^\n]*", text))
    for line, following in zip_longest(found, found[1:]):
        start = line.start() if start is None else start
        wrapped = (
            following is not None
            and following.start() - line.end() == 1
            and len(line[0]) > 50
            and re.search(r"[\w,]$", line[0].rstrip())
            and re.match(r"[a-zà-ù\d€$£]", following[0])
            and not _BULLET.match(following[0])
            and "|" not in line[0] + following[0]
        )
        if not wrapped:
            yield start, line.start() + len(line[0].rstrip())
            start = None


def _depends(text: str, lead: Range, previous: Range, line: Range) -> bool:
    """Whether a line goes on with the table or the list that `lead` opened."""
    words, before = text[slice(*line)], text[slice(*previous)]
    first, adjacent = previous[1] == lead[1], text.count("\n", previous[1], line[0]) == 1
    if "|" in text[slice(*lead)]:
        return "|" in words and adjacent
    if "|" in words:
        return False
    if _BULLET.match(words):
        return first or bool(_BULLET.match(before))
    # Where blank lines part the paragraphs, as in the index, a list needs no bullets.
    unbroken = "\n\n" in text or not (_BULLET.match(before) or before.endswith("."))
    return first or (adjacent and unbroken)


def _sentences(line: str) -> list[Range]:
    pieces = re.compile(rf"\S+(?:\s+\S+){{0,{_LONGEST_STATEMENT - 1}}}")
    return [piece.span() for span in sentence_spans(line) for piece in pieces.finditer(line, *span)]


def _row(header: str, row: str) -> str:
    names, cells = ([cell.strip() for cell in line.split("|")] for line in (header, row))
    if len(names) != len(cells):
        return row
    named = (
        f"{name}: {cell}" if name else cell for name, cell in zip(names, cells, strict=True) if cell
    )
    return "; ".join(named)


def _is_heading(text: str, start: int, end: int) -> bool:
    line = text[start:end]
    if not start and SECTION_SEPARATOR in line and end < len(text):  # a path of headings
        return True
    stands_apart = "\n\n" not in text or text.startswith("\n\n", end) or line.startswith("#")
    short = len(line.split()) <= _HEADING_WORDS
    return stands_apart and short and not re.search(r"^[-*•]|\||[.;,:!]$", line)
