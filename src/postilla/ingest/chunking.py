"""Cuts a document into passages, and groups the passages into overlapping chunks.

Passages are what is searched. They never cross a heading, so an edit changes only those of its
own section. Chunks are what a search returns.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from langchain_text_splitters import RecursiveCharacterTextSplitter

from postilla.text.sentences import sentence_spans
from postilla.types import Chunk, Span

MIN_WORDS, MAX_WORDS = 200, 500
MIN_OVERLAP, MAX_OVERLAP = 0.1, 0.2
PASSAGE_WORDS = 100
_MAX_HEADER_WORDS = 120
_SENTENCE_END = "\x1e"  # white space to str.split, and never left in a document's text
# A cut inside a section costs as much as missing the wanted size by this many words.
_MID_SECTION_WORDS = 110

Range = tuple[int, int]


def cut(text: str, spans: Sequence[Span], size: int, overlap: float) -> list[Chunk]:
    """Chunks of about `size` words, each sharing about `overlap` of them with the one before."""
    if not spans:
        return []
    sheet = _Sheet(text, spans)
    passages = [passage for section in _sections(spans) for passage in sheet.split(*section)]
    chunks: list[Chunk] = []
    for first, last in pairwise(_chunk_bounds(sheet, passages, size, overlap)):
        start, end = passages[first][0], passages[last - 1][1]
        if chunks:
            start = _overlap_start(sheet, chunks[-1], (start, end), overlap)
        chunks.append(sheet.chunk(start, end, passages[first:last]))
    return chunks


def _sections(spans: Sequence[Span]) -> Iterator[Range]:
    """Each run of headings with the text under it."""
    start = spans[0].start
    for before, span in pairwise(spans):
        if span.kind == "heading" and before.kind != "heading":
            yield start, before.end
            start = span.start
    yield start, spans[-1].end


@lru_cache(maxsize=PASSAGE_WORDS)
def _splitter(words: int) -> RecursiveCharacterTextSplitter:
    return RecursiveCharacterTextSplitter(
        separators=[r"\n\n", r"\n", _SENTENCE_END, r"[;,] ", r"\s"],
        is_separator_regex=True,
        keep_separator="end",
        strip_whitespace=False,
        chunk_size=words,
        chunk_overlap=0,
        length_function=lambda piece: len(piece.split()),
    )


class _Sheet:
    """A document's text, with its words and sentences located."""

    def __init__(self, text: str, spans: Sequence[Span]) -> None:
        self.text, self.spans = text, spans
        self.word_starts = [word.start() for word in re.finditer(r"\S+", text)]
        self.sentence_starts = [
            span.start + start
            for span in spans
            for start, _ in (sentence_spans(self._of(span)) if span.kind != "row" else [(0, 0)])
        ]
        self.heading_starts = {span.start for span in spans if span.kind == "heading"}
        self._heading_ends = {span.end for span in spans if span.kind == "heading"}
        self._span_ends = [span.end for span in spans]
        self._openings = self._find_openings()
        headers = [self.words(span.start, span.end) for span in spans if span.kind == "header"]
        # A hit that continues a table is shown under its header, which needs room.
        self.ceiling = MAX_WORDS - min(max(headers, default=0), _MAX_HEADER_WORDS)

    def words(self, start: int, end: int) -> int:
        return bisect_left(self.word_starts, end) - bisect_left(self.word_starts, start)

    def split(self, start: int, end: int) -> list[Range]:
        """A section's passages, of even length where its paragraphs allow."""
        count = self.words(start, end)
        if count <= PASSAGE_WORDS:
            return [(start, end)]
        marked = list(self.text[start:end])
        starts = self.sentence_starts
        for place in starts[bisect_right(starts, start) : bisect_left(starts, end)]:
            if marked[place - start - 1] == " ":
                marked[place - start - 1] = _SENTENCE_END
        even = count / math.ceil(count / PASSAGE_WORDS)
        passages: list[Range] = []
        place = start
        for piece in _splitter(min(PASSAGE_WORDS, round(even * 1.25))).split_text("".join(marked)):
            left, right = place + len(piece) - len(piece.lstrip()), place + len(piece.rstrip())
            place += len(piece)
            if not piece.strip():
                continue
            if passages and self._belong_together(passages[-1], (left, right)):
                left = passages.pop()[0]
            passages.append((left, right))
        return passages

    def chunk(self, start: int, end: int, passages: Sequence[Range]) -> Chunk:
        first, last = bisect_right(self._span_ends, start), bisect_left(self._span_ends, end)
        spans = tuple(span.within(start, end) for span in self.spans[first : last + 1])
        chunk = Chunk(self.text[start:end], start, spans, tuple(passages))
        if (lead := self._openings.get(first)) is None:
            return chunk
        left = lead.start
        if lead.kind != "header":
            left += sentence_spans(self._of(lead))[-1][0]
        opening = Chunk(self._of(lead), lead.start, (lead,), ()).excerpt(left, lead.end)
        fits = self.words(left, lead.end) + self.words(start, end) <= MAX_WORDS
        return replace(chunk, opening=opening, opens_in_table=lead.kind == "header" and fits)

    def _belong_together(self, left: Range, right: Range) -> bool:
        """Whether to join two passages because one is very short, or is only a heading."""
        crumb = left[1] in self._heading_ends or min(self.words(*left), self.words(*right)) < 20
        return crumb and self.words(left[0], right[1]) <= PASSAGE_WORDS + 20

    def _find_openings(self) -> dict[int, Span]:
        """The header or lead-in that each row or item depends on, by the span's number."""
        openings: dict[int, Span] = {}
        for number, (before, span) in enumerate(pairwise(self.spans), 1):
            if span.kind not in ("row", "item"):
                continue
            if before.kind == span.kind and number - 1 in openings:
                openings[number] = openings[number - 1]
            elif before.kind == "header" if span.kind == "row" else self._leads_in(before):
                openings[number] = before
        return openings

    def _leads_in(self, span: Span) -> bool:
        return span.kind == "paragraph" and self._of(span).endswith(":")

    def _of(self, span: Span) -> str:
        return self.text[span.start : span.end]


def _chunk_bounds(sheet: _Sheet, passages: Sequence[Range], size: int, overlap: float) -> list[int]:
    """The passages that open a chunk, chosen so that sizes are in bounds and cuts are few."""
    best: dict[int, tuple[float, int]] = {0: (0.0, 0)}
    if sheet.words(0, len(sheet.text)) <= size:
        return [0, len(passages)]
    for first in range(len(passages)):
        if first not in best:
            continue
        mid_section = first and passages[first][0] not in sheet.heading_starts
        cost = best[first][0] + (_MID_SECTION_WORDS**2 if mid_section else 0)
        for last in range(first + 1, len(passages) + 1):
            own = sheet.words(passages[first][0], passages[last - 1][1])
            whole = own / (1 - overlap) if first else own
            if whole > (sheet.ceiling - 1 if first else MAX_WORDS):
                break
            total = cost + (whole - size) ** 2
            if whole >= MIN_WORDS and (last not in best or total < best[last][0]):
                best[last] = (total, first)
    bounds = [len(passages)]
    while bounds[-1]:
        bounds.append(best[bounds[-1]][1])
    return bounds[::-1]


def _overlap_start(sheet: _Sheet, before: Chunk, body: Range, overlap: float) -> int:
    """Where the overlap begins: at a sentence if one gives a share in bounds, else at a word."""
    own, earlier = sheet.words(*body), sheet.words(before.start, before.end)
    first_word = bisect_left(sheet.word_starts, body[0])
    starts = sheet.sentence_starts
    sentences = set(starts[bisect_left(starts, before.start) : bisect_left(starts, body[0])])
    allowed = [
        count
        for count in range(1, min(earlier, sheet.ceiling - own) + 1)
        if MIN_OVERLAP <= count / (own + count) <= MAX_OVERLAP and own + count >= MIN_WORDS
    ]
    count = min(
        allowed,
        key=lambda count: (
            not MIN_OVERLAP <= count / earlier <= MAX_OVERLAP,
            sheet.word_starts[first_word - count] not in sentences,
            abs(count / (own + count) - overlap),
        ),
    )
    return sheet.word_starts[first_word - count]
