"""The smallest pieces that can be quoted: sentences, list items and table rows."""

import re
from dataclasses import dataclass, field, replace
from itertools import islice

from postilla.text.passages import heading_path, lead_of, with_file_name
from postilla.text.sentences import sentence_spans
from postilla.types import BlockKind, Excerpt, Hit, Match

# Text with no sentence ends is quoted a clause or a few lines at a time.
_MAX_UNIT_WORDS = 90
_CLAUSE = re.compile(rf"(?:\S+\s+){{30,{_MAX_UNIT_WORDS - 1}}}\S+[;,:](?=\s)|(?:\S+\s+){{59}}\S+")


@dataclass(frozen=True, slots=True)
class Unit:
    hit: Hit = field(compare=False)
    excerpt: Excerpt
    kind: BlockKind = field(compare=False)
    block: int = field(compare=False)  # where its paragraph, item or row ends
    level: int = field(compare=False)
    lead: Excerpt | None = field(compare=False)  # the lead-in or table header that it depends on

    def leads(self) -> list["Unit"]:
        """Its lead-in or header as a unit, if it has one."""
        if self.lead is None:
            return []
        kind: BlockKind = "header" if self.kind == "row" else "paragraph"
        return [Unit(self.hit, self.lead, kind, self.lead.end, 0, None)]

    @property
    def words(self) -> int:
        return len(self.excerpt.text.split())

    def clipped(self, words: int) -> "Unit":
        """Its first words."""
        *_, last = islice(re.finditer(r"\S+", self.excerpt.text), words)
        start = self.excerpt.start
        return replace(self, excerpt=self.hit.chunk.excerpt(start, start + last.end()))

    def is_in(self, match: Match) -> bool:
        return match.passage.start < self.excerpt.end <= match.passage.end

    def in_context(self) -> str:
        """The text that a model scores, which is never the text that is quoted."""
        path = heading_path(self.hit.title, self.excerpt.section)
        if self.kind == "row" and self.lead:
            cells = zip(self.lead.text.split("|"), self.excerpt.text.split("|"), strict=False)
            body = "; ".join(f"{name.strip()}: {cell.strip()}" for name, cell in cells)
        else:
            body = f"{self.lead.text} {self.excerpt.text}" if self.lead else self.excerpt.text
        return with_file_name(f"{path}\n{body}", self.hit.document)


def units_of(hit: Hit) -> list[Unit]:
    """All of the chunk's units, in order. Headings are not quoted, unless there is nothing else."""
    chunk = hit.chunk
    body = [span for span in chunk.spans if span.kind not in ("heading", "header")]
    units = []
    for span in body or chunk.spans:
        text = chunk.text[span.start - chunk.start : span.end - chunk.start]
        whole = span.kind in ("row", "code") or (span.kind == "item" and len(text.split()) < 40)
        lead = lead_of(chunk, span.start)
        for sentence in [(0, len(text))] if whole else sentence_spans(text):
            for start, end in _bounded(text, *sentence):
                start, end = span.start + start, span.start + end
                excerpt = chunk.excerpt(start, end)
                units.append(Unit(hit, excerpt, span.kind, span.end, span.level, lead))
    return units


def units_in(hit: Hit, match: Match) -> list[Unit]:
    """The units of one matched passage."""
    return [unit for unit in units_of(hit) if unit.is_in(match)]


def _bounded(text: str, start: int, end: int) -> list[tuple[int, int]]:
    pieces = []
    while len(text[start:end].split()) > _MAX_UNIT_WORDS and (cut := _CLAUSE.match(text, start)):
        pieces.append((start, cut.end()))
        start = end - len(text[cut.end() : end].lstrip())
    return [*pieces, (start, end)]
