"""A search, stage by stage: candidates, fusion, re-ranking, then one hit for each chunk."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from postilla.retrieval.fusion import Candidate
from postilla.store.index import View
from postilla.store.points import chunk_of, passage_number
from postilla.text.passages import in_context, with_file_name
from postilla.types import Chunk, Document, Hit, Match

Stage = Literal["keyword", "vector", "hybrid", "reranked"]
_SCORES: dict[str, Callable[[Candidate], float]] = {
    "keyword": lambda candidate: candidate.keyword,
    "vector": lambda candidate: candidate.vector,
    "hybrid": lambda candidate: candidate.fused,
}


@dataclass(frozen=True, slots=True)
class Passage:
    """A candidate, with its text."""

    candidate: Candidate
    document: Document
    chunk: Chunk
    score: float
    relevance: float | None = None

    @property
    def bounds(self) -> tuple[int, int]:
        return self.chunk.passages[passage_number(self.candidate.point)]

    def in_context(self) -> str:
        text = in_context(self.chunk, *self.bounds, self.document.title)
        return with_file_name(text, self.document)


def load_best(
    view: View, candidates: Sequence[Candidate], stage: Stage, chunks: int
) -> list[Passage]:
    """The passages of the stage's best chunks, best first. A text that repeats counts once."""
    score = _SCORES.get(stage, _SCORES["hybrid"])
    ranked = sorted(candidates, key=score, reverse=True)
    if stage == "keyword":
        ranked = [candidate for candidate in ranked if candidate.keyword]
    waiting = list(dict.fromkeys(chunk_of(candidate.point) for candidate in ranked))
    kept: dict[int, tuple[Document, Chunk]] = {}
    seen: set[tuple[str, str]] = set()
    while waiting and len(kept) < chunks:
        wanted, waiting = waiting[: chunks - len(kept)], waiting[chunks - len(kept) :]
        loaded = view.chunks(wanted)
        for point in filter(loaded.__contains__, wanted):
            document, chunk = loaded[point]
            if (document.title, chunk.text) not in seen:
                seen.add((document.title, chunk.text))
                kept[point] = document, chunk
    return [
        Passage(candidate, *kept[chunk_of(candidate.point)], score(candidate))
        for candidate in ranked
        if chunk_of(candidate.point) in kept
    ]


def to_hits(
    passages: Sequence[Passage], candidates: Sequence[Candidate], stage: Stage, k: int
) -> list[Hit]:
    """A chunk is as good as its best passage."""
    by_chunk: dict[int, list[Passage]] = {}
    for passage in passages:
        by_chunk.setdefault(chunk_of(passage.candidate.point), []).append(passage)
    ranks = {name: _chunk_ranks(candidates, score) for name, score in _SCORES.items()}
    hits = []
    for rank, (point, found) in enumerate(list(by_chunk.items())[:k], 1):
        matches = tuple(
            Match(p.chunk.excerpt(*p.bounds), p.score, p.candidate.similarity, p.relevance)
            for p in found
        )
        own = {name: of_stage[point] for name, of_stage in ranks.items() if point in of_stage}
        hits.append(
            Hit(found[0].document, found[0].chunk, matches, found[0].score, own | {stage: rank})
        )
    return hits


def _chunk_ranks(
    candidates: Sequence[Candidate], score: Callable[[Candidate], float]
) -> Mapping[int, int]:
    ranked = sorted(filter(score, candidates), key=score, reverse=True)
    chunks = dict.fromkeys(chunk_of(candidate.point) for candidate in ranked)
    return {point: rank for rank, point in enumerate(chunks, 1)}
