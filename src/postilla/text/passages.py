"""A passage as the models read it: under its headings, with what its lines depend on."""

import re
from pathlib import PurePosixPath

from postilla.text.sentences import sentence_spans
from postilla.text.terms import terms
from postilla.types import SECTION_SEPARATOR, Chunk, Document, Excerpt, Hit, Match


def lead_of(chunk: Chunk, place: int) -> Excerpt | None:
    """The header of the table row at `place`, or the lead-in of the list item there."""
    number = next(n for n, span in enumerate(chunk.spans) if span.end > place)
    own = chunk.spans[number]
    if own.kind not in ("row", "item"):
        return None
    for span in reversed(chunk.spans[:number]):
        text = chunk.text[span.start - chunk.start : span.end - chunk.start]
        if own.kind == "row" and span.kind == "header":
            return chunk.excerpt(span.start, span.end)
        outer = span.kind == "paragraph" or (span.kind == "item" and span.level < own.level)
        if own.kind == "item" and outer and text.endswith(":"):
            return chunk.excerpt(span.start + sentence_spans(text)[-1][0], span.end)
        if span.kind != own.kind:
            return None
    return chunk.opening


def file_name(document: Document) -> str:
    """Without its folder and its extension."""
    return PurePosixPath(document.source).stem


def with_file_name(text: str, document: Document) -> str:
    """Puts the file's name before `text`, if it has words that the first line (the title) lacks.

    "Maternity Spain.md" may be titled "Policy", and name neither maternity nor Spain.
    """
    name = " ".join(word for word in re.split(r"[\W_]+", file_name(document)) if word.isalpha())
    said = set(terms(text.partition("\n")[0], document.language))
    adds = not said.issuperset(terms(name, document.language))
    return f"{name}{SECTION_SEPARATOR}{text}" if adds else text


def heading_path(title: str, section: str) -> str:
    return SECTION_SEPARATOR.join(dict.fromkeys(part for part in (title, section) if part))


def in_context(chunk: Chunk, start: int, end: int, title: str) -> str:
    """The text to embed or re-rank for a stretch of a chunk. It is never quoted."""
    inside = [span for span in chunk.spans if span.end > start and span.start < end]
    excerpt = chunk.excerpt(start, end)
    # Headings that the path already shows are not read twice.
    for span in inside:
        shown = chunk.text[span.start - chunk.start : span.end - chunk.start]
        if span.kind != "heading" or not (shown == title or shown in excerpt.section):
            body = chunk.excerpt(max(start, span.start), end).text
            break
    else:
        body = ""
    lead = lead_of(chunk, start)
    lines = (heading_path(title, excerpt.section), lead.text if lead else "", body)
    return "\n".join(line for line in lines if line)


def as_read(hit: Hit, match: Match) -> str:
    """A passage that was found, as the cross-encoders read it."""
    text = in_context(hit.chunk, match.passage.start, match.passage.end, hit.title)
    return with_file_name(text, hit.document)
