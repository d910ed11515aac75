"""Runs the questions through a stage of search, or a textbook pipeline, and sums up how it did."""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from postilla.errors import UsageError
from postilla.eval import intervals, metrics
from postilla.eval.intervals import Estimate
from postilla.eval.metrics import Found
from postilla.eval.questions import Question
from postilla.retrieval.search import Stage
from postilla.service.app import Postilla
from postilla.types import Asker

Searcher = Callable[[Question, int], Sequence[Found]]
# Takes what is being done, the steps done so far, and their total.
Steps = Callable[[str, float, int], None]

_KEPT = 3  # results kept to show what a miss found instead
_EXCERPT_CHARS = 300
# Settings of the textbook pipeline.
_CANDIDATES = 50
_FUSION_CONSTANT = 60
_BATCH = 16


@dataclass(frozen=True, slots=True)
class Searched:
    """How one search did on one question."""

    rank: int | None  # of the first result that holds any evidence
    ranks: tuple[int | None, ...]  # of each label
    scores: Mapping[str, float]
    milliseconds: float
    top: tuple[Found, ...]


def unseen(*_: object) -> None:
    """A callback for progress or notices that shows nothing."""


def stage_searcher(app: Postilla, asker: Asker, stage: Stage) -> Searcher:
    def search(question: Question, k: int) -> list[Found]:
        try:
            hits = app.search(question.text, k, asker=asker, history=question.history, stage=stage)
        except UsageError as error:
            raise UsageError(f"{question.id}: {error}") from None
        return [Found(h.source, h.text, h.section, h.matches[0].passage.text) for h in hits]

    return search


def run_searches(
    search: Searcher, questions: Sequence[Question], ks: Sequence[int], name: str, steps: Steps
) -> dict[str, Searched]:
    """The results by question id. A first, untimed search loads the models."""
    answerable = [question for question in questions if question.answerable]
    depth = max(metrics.DEPTH, *ks)
    search(answerable[0], depth)
    results = {}
    for done, question in enumerate(answerable, 1):
        started = time.perf_counter()
        found = search(question, depth)
        results[question.id] = judge(found, question, ks, 1000 * (time.perf_counter() - started))
        steps(name, done, len(answerable))
    return results


def judge(
    found: Sequence[Found], question: Question, ks: Sequence[int], milliseconds: float
) -> Searched:
    ranks = metrics.ranks_of(found, question.evidence)
    top = tuple(Found(f.source, _excerpt(f.best or f.text), f.section) for f in found[:_KEPT])
    scores = metrics.scores(found, question.evidence, ks)
    return Searched(metrics.first_rank(ranks), tuple(ranks), scores, round(milliseconds, 1), top)


def figures(results: Mapping[str, Searched]) -> dict[str, Estimate]:
    rows = list(results.values())
    times = [row.milliseconds for row in rows]
    return {
        **{name: intervals.share([row.scores[name] for row in rows]) for name in rows[0].scores},
        "median_ms": intervals.percentile(times, 50),
        "p95_ms": intervals.percentile(times, 95),
    }


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT_CHARS else f"{text[:_EXCERPT_CHARS].rstrip()}…"


def textbook_searcher(app: Postilla, asker: Asker, steps: Steps) -> Searcher:
    """A baseline to compare with, on the same texts and models.

    It uses fixed chunks, rank-bm25 and whole-chunk vectors, rank fusion, and re-ranks the top 50.
    """
    from rank_bm25 import BM25Okapi

    built = app.status(asker)["index"]
    size, overlap = built["chunk_words"], round(built["chunk_words"] * built["chunk_overlap"])
    chunks = [
        Found(document.source, text)
        for document in app.documents(asker)
        for text in fixed_chunks(app.document(document.id, asker)[1], size, overlap)
    ]
    keywords = BM25Okapi([_words(chunk.text) for chunk in chunks])
    embedder, reranker = app.models.embedder, app.models.reranker
    batches = []
    for start in range(0, len(chunks), _BATCH):
        batches.append(embedder.embed_documents([c.text for c in chunks[start : start + _BATCH]]))
        steps("textbook index", min(start + _BATCH, len(chunks)), len(chunks))
    vectors = np.concatenate(batches)

    def search(question: Question, k: int) -> list[Found]:
        by_words = keywords.get_scores(_words(question.text))
        by_meaning = vectors @ embedder.embed_queries([question.text])[0]
        rankings = [np.argsort(-s, kind="stable")[:_CANDIDATES] for s in (by_words, by_meaning)]
        best = [chunks[n] for n in rank_fusion([r.tolist() for r in rankings])[:_CANDIDATES]]
        logits = reranker.relevance(question.text, [chunk.text for chunk in best])
        return [best[n] for n in sorted(range(len(best)), key=lambda n: -logits[n])[:k]]

    return search


def fixed_chunks(text: str, size: int, overlap: int) -> Iterator[str]:
    words = text.split()
    for start in range(0, max(1, len(words) - overlap), size - overlap):
        yield " ".join(words[start : start + size])


def rank_fusion(rankings: Sequence[Sequence[int]]) -> list[int]:
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, item in enumerate(ranking, 1):
            scores[item] = scores.get(item, 0) + 1 / (_FUSION_CONSTANT + rank)
    return sorted(scores, key=lambda item: -scores[item])


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
