"""A search, stage by stage: candidates, fusion, re-ranking, then one hit for each chunk.

Every candidate gets a vector score and two keyword scores, each standardised over the candidates
alone, so the weights hold whatever the corpus's size and whichever the embedder. The cross-encoder
is good on short questions and poor on long scenarios, so its logit is added to their sum, with a
weight that depends on the question.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from postilla.models.cross_encoder import CrossEncoder
from postilla.store.index import View
from postilla.store.points import (
    CHUNK_TERMS,
    DENSE,
    PASSAGE_TERMS,
    Query,
    Sparse,
    chunk_of,
    next_chunk,
    passage_number,
)
from postilla.text.passages import in_context, with_file_name
from postilla.text.terms import query_terms, terms
from postilla.types import Chunk, Document, Hit, Inquiry, Match

Stage = Literal["keyword", "vector", "hybrid", "reranked"]

# Against 1 for the vector: the passage's BM25, its chunk's BM25, and its chunk's second passage.
# Most words of a scenario are incidental, and a conversation is about a topic more than a sentence.
_BARE_WEIGHTS, _SCENARIO_WEIGHTS, _FOLLOW_UP_WEIGHTS = (
    (0.25, 0.3, 0),
    (0.1, 0.2, 0.2),
    (0.2, 0.65, 0.2),
)
_WEIGHT, _FOLLOW_UP_WEIGHT, _SCENARIO_WEIGHT = 1.0, 0.5, 0.1
# A passage that fusion puts this far behind the leader is hardly ever lifted, and is not read.
_REACH, _SCENARIO_REACH = 2.5, 0.8
_ALWAYS_READ = 3
_GOOD_FIT = 0.0  # a logit
_NAMING, _NAMING_KEPT, _NAMING_KEYWORDS = 200, 6, 0.5  # passages found and kept, and a weight
_CASE_WEIGHT = 3.0  # for its words in the text, and again in the heading


@dataclass(frozen=True, slots=True)
class Candidate:
    point: int
    vector: float  # the cosine
    keyword: float
    fused: float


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


def gather(
    view: View, inquiry: Inquiry, vectors: np.ndarray, keywords: Sparse, count: int
) -> list[Candidate]:
    """The best `count` passages of each search, scored by both. A vector for each text."""
    dense = _blend(inquiry, vectors)
    by_vector, by_keyword = view.query(
        [Query(DENSE, dense, count), Query(PASSAGE_TERMS, keywords, count)]
    )
    points = sorted(by_vector.keys() | by_keyword.keys())
    if not points:
        return []
    chunks = [chunk_of(point) for point in points]
    found = view.query(
        [
            Query(DENSE, dense, len(points), points, exact=True),
            Query(PASSAGE_TERMS, keywords, len(points), points),
            Query(CHUNK_TERMS, keywords, len(points), sorted(set(chunks))),
        ]
    )
    cosine, own, around = (
        np.array([scores.get(point, 0.0) for point in ids])
        for scores, ids in zip(found, (points, points, chunks), strict=True)
    )
    weights = _FOLLOW_UP_WEIGHTS if inquiry.earlier else _BARE_WEIGHTS
    if inquiry.has_scenario:
        weights = _SCENARIO_WEIGHTS
    fused = _standard(cosine) + weights[0] * _standard(own) + weights[1] * _standard(around)
    fused += weights[2] * _second_best(fused, chunks)
    columns = (points, cosine.tolist(), (own + around).tolist(), fused.tolist())
    return [Candidate(*row) for row in zip(*columns, strict=True)]


def passages_naming(
    view: View, inquiry: Inquiry, vectors: np.ndarray, keywords: Sparse, names: Sequence[Sparse]
) -> list[Passage]:
    """For each set of names, the few passages with one of them that best fit the question.

    The rule that sets contractors apart is seldom among the best for "How much leave do I get?".
    """
    named = [list(found) for found in view.query([Query(PASSAGE_TERMS, n, _NAMING) for n in names])]
    points = sorted({point for found in named for point in found})
    if not points:
        return []
    cosines, shared = view.query(
        [
            Query(DENSE, _blend(inquiry, vectors), len(points), points, exact=True),
            Query(PASSAGE_TERMS, keywords, len(points), points),
        ]
    )
    chosen: dict[int, Candidate] = {}
    for found in filter(None, named):
        cosine, own = (np.array([of.get(p, 0.0) for p in found]) for of in (cosines, shared))
        fused = _standard(cosine) + _NAMING_KEYWORDS * _standard(own)
        for n in np.argsort(-fused)[:_NAMING_KEPT].tolist():
            chosen[found[n]] = Candidate(found[n], float(cosine[n]), float(own[n]), float(fused[n]))
    return load_best(view, list(chosen.values()), "hybrid", len(chosen))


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


def lists_cut_by_chunks(view: View, passages: Sequence[Passage]) -> frozenset[tuple[str, int]]:
    """The document and offset of each of these chunks' ends that falls within a list or table."""
    ends = {
        next_chunk(passage.candidate.point): passage.chunk.end
        for passage in passages
        if passage.chunk.spans[-1].kind in ("row", "item")
    }
    return frozenset(
        (document.id, ends[point])
        for point, (document, chunk) in view.chunks(list(ends)).items()
        if any(
            s.kind in ("row", "item") and s.start <= ends[point] + 1 < s.end for s in chunk.spans
        )
    )


def rerank(
    passages: Sequence[Passage], inquiry: Inquiry, model: CrossEncoder, depth: int, whole: bool
) -> list[Passage]:
    """Reorder the first `depth` passages; unless `whole`, only those that could take the lead."""
    weight, reach = _FOLLOW_UP_WEIGHT if inquiry.earlier else _WEIGHT, _REACH
    if inquiry.has_scenario:
        weight, reach = _SCENARIO_WEIGHT, _SCENARIO_REACH
    if not (whole or inquiry.earlier):
        close = sum(passage.score > passages[0].score - reach for passage in passages)
        depth = min(depth, max(close, _ALWAYS_READ))
    head = passages[:depth]
    logits = model.relevance(inquiry.focus, [passage.in_context() for passage in head])
    lifts = [
        weight * logit + _case_bonus(p, inquiry) for p, logit in zip(head, logits, strict=True)
    ]
    floor = min(lifts, default=0.0)
    read = [
        replace(passage, score=passage.score + lift - floor, relevance=logit)
        for passage, logit, lift in zip(head, logits, lifts, strict=True)
    ]
    return [*sorted(read, key=lambda passage: -passage.score), *passages[depth:]]


def to_hits(
    passages: Sequence[Passage], candidates: Sequence[Candidate], stage: Stage, k: int
) -> list[Hit]:
    """One hit for each of the best `k` chunks, ranked by its best passage."""
    by_chunk: dict[int, list[Passage]] = {}
    for passage in passages:
        by_chunk.setdefault(chunk_of(passage.candidate.point), []).append(passage)
    ranks = {name: _chunk_ranks(candidates, score) for name, score in _SCORES.items()}
    hits = []
    for rank, (point, found) in enumerate(list(by_chunk.items())[:k], 1):
        matches = tuple(
            Match(
                p.chunk.excerpt(*p.bounds),
                p.score,
                p.candidate.vector,
                p.relevance,
                p.candidate.fused,
            )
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


def rerank_further(
    passages: Sequence[Passage], inquiry: Inquiry, model: CrossEncoder, depth: int
) -> list[Passage]:
    """Re-ranks `depth` more passages if none fits so far, as fusion ranks a paraphrase low."""
    read = [passage for passage in passages if passage.relevance is not None]
    if (
        inquiry.has_scenario
        or inquiry.earlier
        or not read
        or max(p.relevance or 0 for p in read) > _GOOD_FIT
    ):
        return list(passages)
    further = [passage for passage in passages if passage.relevance is None]
    logits = model.relevance(inquiry.focus, [passage.in_context() for passage in further[:depth]])
    lead = read[0]
    for passage, logit in zip(further, logits, strict=False):
        gain = passage.score - lead.candidate.fused + _WEIGHT * (logit - (lead.relevance or 0))
        read.append(replace(passage, score=lead.score + gain, relevance=logit))
    return [*sorted(read, key=lambda passage: -passage.score), *further[depth:]]


def _blend(inquiry: Inquiry, vectors: np.ndarray) -> list[float]:
    blend = np.array([weight for _, weight in inquiry.texts]) @ vectors
    return list((blend / np.linalg.norm(blend)).tolist())


def _standard(scores: np.ndarray) -> np.ndarray:
    return np.asarray((scores - scores.mean()) / (scores.std() + 1e-6))


def _second_best(scores: np.ndarray, chunks: Sequence[int]) -> np.ndarray:
    """How far the second passage of each one's chunk rises above the median."""
    by_chunk: dict[int, list[float]] = {}
    for chunk, score in zip(chunks, np.maximum(scores - np.median(scores), 0), strict=True):
        by_chunk.setdefault(chunk, [0.0]).append(score)
    return np.array([sorted(by_chunk[chunk])[-2] for chunk in chunks])


def _case_bonus(passage: Passage, inquiry: Inquiry) -> float:
    """A bonus for having the words of a short follow-up, such as "And for contractors?".

    Without it, the cross-encoder would rank the passage that was just quoted first again.
    """
    if not inquiry.earlier or not inquiry.focus.startswith(inquiry.earlier):
        return 0.0
    language = passage.document.language
    case = set(query_terms(inquiry.question, inquiry.language, [language]))
    heading = passage.chunk.excerpt(*passage.bounds).section if inquiry.is_fragment else ""
    held = sum(len(case & set(terms(text, language))) for text in (passage.in_context(), heading))
    return _CASE_WEIGHT * held / (len(case) or 1)
