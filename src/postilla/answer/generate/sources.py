"""Chooses what the language model reads: the judge's passages, and what they are part of."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from postilla.answer.check.evidence import A_DOCUMENT
from postilla.answer.check.statements import Source
from postilla.answer.features import Candidate
from postilla.answer.judge import Judgement
from postilla.models.chat_reply import estimate_tokens
from postilla.text.passages import file_name
from postilla.text.questions import subject_terms
from postilla.text.terms import terms, words
from postilla.types import SECTION_SEPARATOR, Chunk, Document, Hit, Match, Span

# Gives a document's text and blocks, as the asker may see them.
Read = Callable[[Document], tuple[str, Sequence[Span]]]

_LABEL_TOKENS = 25  # a source's label, title and date
_TABLES = 2  # of the best passages, those whose table or list is completed
_DEEPEST_HEADING = 3
_SUMMARY = re.compile(r"\b(?:summar\w+|overview|outline|riassu\w+|sintesi|riepilog\w+)\b", re.I)
_EVERY = re.compile(
    r"\b(?:list|all (?:the|our|of)|every|elenc\w+|tutt[ie])\b"
    # A superlative, but not "at least", "più di" or a noun such as "request".
    r"|\b(?:which|quale|qual)\b.*\b(?<!\bat )"
    r"(?:\w{3,}(?<!qu)(?<!inter)(?<!sugg)est|most|least|(?:più|meno)(?! di\b))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Reading:
    sources: Sequence[Source]  # best first
    cut: Sequence[str] = ()  # the files whose table, list or text was needed whole, and is not


def summarises(judgement: Judgement) -> bool:
    """Whether the question asks for a summary of a document or a section, by its heading."""
    return bool(_SUMMARY.search(judgement.search.inquiry.focus) and _named(judgement))


def gather(
    judgements: Sequence[Judgement], hits: Sequence[Hit], read: Read | None, budget: float
) -> Reading:
    """The sources that fit `budget` tokens.

    First come a document or section that was asked for whole, and the judge's passages; then the
    rest of their tables and lists; then the chunks around them.
    """
    ranked = [(c.hit, c.match) for c in _in_turns(judgements)] or [(h, h.matches[0]) for h in hits]
    passages = [_passage(hit, match) for hit, match in ranked]
    chunks = [Source(hit.document, hit.chunk) for hit in (*(h for h, _ in ranked), *hits)]
    wholes = [whole for one in judgements for whole in _wholes(one, read)] if read else []
    asked_for = [whole for whole, is_asked in wholes if is_asked]
    sources = _packed([], [*asked_for, *passages], budget) or passages[:1]
    cut: dict[str, None] = {}
    for whole, _ in wholes:
        if _cost(_with(sources, whole)) > budget:
            cut[whole.document.source] = None
            whole = _opening_of(whole, budget - _cost(sources))
        sources = _packed(sources, [whole], budget)
    return Reading(_packed(sources, chunks, budget), list(cut))


def everything(hits: Sequence[Hit]) -> Reading:
    return Reading(_packed([], [Source(hit.document, hit.chunk) for hit in hits], math.inf))


def _in_turns(judgements: Sequence[Judgement]) -> Iterator[Candidate]:
    ranks = zip_longest(*(one.candidates for one in judgements if one.outcome != "refused"))
    return (candidate for rank in ranks for candidate in rank if candidate)


def _wholes(judgement: Judgement, read: Read) -> Iterator[tuple[Source, bool]]:
    """Each document, section, table or list to read whole, and whether the question asks so."""
    inquiry = judgement.search.inquiry
    if not judgement.candidates:
        return
    if inquiry.wants_overview or _SUMMARY.search(inquiry.focus) or _EVERY.search(inquiry.focus):
        document, section = _named(judgement) or (judgement.candidates[0].hit.document, "")
        text, spans = read(document)
        path = f"{section}{SECTION_SEPARATOR}" if section else ""
        inside = [span for span in spans if f"{span.section}{SECTION_SEPARATOR}".startswith(path)]
        # A heading may come again further on, and what lies between goes with it.
        own = [s for s in spans if inside and inside[0].start <= s.start <= inside[-1].start]
        yield from [(_stretch(document, text, own), True)] if own else ()
    for candidate in judgement.candidates[:_TABLES]:
        hit, passage = candidate.hit, candidate.match.passage
        lines = [span for span in hit.chunk.spans if span.kind in ("row", "item")]
        held = (span for span in lines if span.end > passage.start and span.start < passage.end)
        if line := next(held, None):
            text, spans = read(hit.document)
            yield from [(_stretch(hit.document, text, run), False) for run in _run(spans, line)]


def _named(judgement: Judgement) -> tuple[Document, str] | None:
    """The widest document or section, of the passages', whose headings hold all that is asked."""
    inquiry = judgement.search.inquiry
    plain = [word for word in words(inquiry.focus) if not A_DOCUMENT.match(word)]
    asked = subject_terms(_SUMMARY.sub("", " ".join(plain)), inquiry.language)
    for depth in range(_DEEPEST_HEADING + 1 if asked else 0):
        for candidate in judgement.candidates:
            document = candidate.hit.document
            path = candidate.match.passage.section.split(SECTION_SEPARATOR)[:depth]
            headings = " ".join((file_name(document), document.title, *path))
            if asked.issubset(terms(headings, inquiry.language)):
                return document, SECTION_SEPARATOR.join(path)
    return None


def _run(spans: Sequence[Span], line: Span) -> Iterator[Sequence[Span]]:
    """The table or list that a line is in, with its header or lead-in."""
    for first, span in enumerate(spans):
        if span.start <= line.start < span.end:
            last = first
            while first and spans[first].kind == line.kind:
                first -= 1
            while last + 1 < len(spans) and spans[last + 1].kind == line.kind:
                last += 1
            yield spans[first : last + 1]
            return


def _stretch(document: Document, text: str, spans: Sequence[Span]) -> Source:
    start, end = spans[0].start, spans[-1].end
    return Source(document, Chunk(text[start:end], start, tuple(spans), ((start, end),)))


def _opening_of(whole: Source, budget: float) -> Source:
    """Its first blocks, as many as fit; at least one."""
    chunk, room = whole.chunk, (budget - _LABEL_TOKENS - 1) / estimate_tokens(whole.text + "....")
    last = chunk.start + room * len(chunk.text)
    spans = tuple(span for span in chunk.spans if span.end <= last) or chunk.spans[:1]
    text = chunk.text[: spans[-1].end - chunk.start]
    return Source(whole.document, replace(chunk, text=text, spans=spans))


def _packed(sources: list[Source], more: Sequence[Source], budget: float) -> list[Source]:
    for source in more:
        if _cost(wider := _with(sources, source)) <= budget:
            sources = wider
    return sources


def _cost(sources: Sequence[Source]) -> int:
    return sum(estimate_tokens(source.text) + _LABEL_TOKENS for source in sources)


def _with(sources: list[Source], new: Source) -> list[Source]:
    """The sources with one more. Those that touch are merged, at the best rank among them."""
    touching = [source for source in sources if _touch(source, new)]
    if not touching:
        return [*sources, new]
    first, *rest = sorted((source.chunk for source in (*touching, new)), key=lambda c: c.start)
    for chunk in rest:
        spans = sorted({*first.spans, *chunk.spans}, key=lambda span: (span.start, span.end))
        text = first.text + chunk.text[first.end - chunk.start :]
        first = replace(first, text=text, spans=tuple(spans))
    merged = Source(new.document, first)
    return [merged if s is touching[0] else s for s in sources if s not in touching[1:]]


def _touch(one: Source, other: Source) -> bool:
    overlap = one.chunk.start <= other.chunk.end and other.chunk.start <= one.chunk.end
    return overlap and one.document.id == other.document.id


def _passage(hit: Hit, match: Match) -> Source:
    """The matched passage, under the table header or list lead-in that it depends on."""
    chunk, start, end = hit.chunk, match.passage.start, match.passage.end
    before = [span for span in chunk.spans if span.start <= start]
    opening, kind = None, before[-1].kind if before else None
    if kind in ("row", "item"):
        above = next((span for span in reversed(before) if span.kind != kind), None)
        opening = (
            chunk.excerpt(max(above.start, chunk.start), above.end) if above else chunk.opening
        )
        if above and opening and above.kind != "header" and not opening.text.endswith(":"):
            opening = None
    spans = tuple(span for span in chunk.spans if span.end > start and span.start < end)
    text = chunk.excerpt(start, end).text
    return Source(hit.document, Chunk(text, start, spans, ((start, end),), opening, kind == "row"))
