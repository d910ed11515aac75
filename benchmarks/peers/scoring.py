"""Scores every system's stored hits with the same code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from benchmarks.peers.dataset import Dataset
from benchmarks.peers.measuring import SYSTEMS, Result
from postilla.eval.intervals import Estimate, difference
from postilla.eval.metrics import Found
from postilla.eval.searches import Searched, figures, judge

MEASURES = ("hit@1", "hit@5", "recall@5", "mrr@10", "ndcg@10")


@dataclass(frozen=True)
class Variant:
    """A system, with or without its re-ranker."""

    system: str
    reranked: bool
    results: Mapping[str, Searched]
    figures: Mapping[str, Estimate]
    cold_seconds: float
    cold_mb: float
    search_mb: float

    @property
    def name(self) -> str:
        return f"{SYSTEMS[self.system]}, {'re-ranked' if self.reranked else 'no re-ranker'}"


def score_variants(results: Mapping[str, Result], dataset: Dataset) -> list[Variant]:
    """Postilla's default comes first."""
    questions = {question.id: question for question in dataset.questions}
    variants = []
    for system, result in results.items():
        for name, raw in result["variants"].items():
            judged = {
                row["id"]: judge(
                    [Found(**hit) for hit in row["hits"]],
                    questions[row["id"]],
                    (1, 5),
                    row["milliseconds"],
                )
                for row in raw["searches"]
            }
            variants.append(
                Variant(
                    system=system,
                    reranked=name == "reranked",
                    results=judged,
                    figures=figures(judged),
                    cold_seconds=median(start["seconds"] for start in raw["cold"]),
                    cold_mb=max(start["peak_mb"] for start in raw["cold"]),
                    search_mb=raw["process"]["peak_mb"],
                )
            )
    return variants


def lead(own: Variant, rivals: Sequence[Variant], measure: str) -> Estimate:
    """The paired difference from whichever rival does better on this measure."""
    best = max(rivals, key=lambda rival: rival.figures[measure].value)
    ours, theirs = ([v.results[name].scores[measure] for name in own.results] for v in (own, best))
    return difference(ours, theirs)
