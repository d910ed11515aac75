"""One evaluation: every stage, and the answers, over one set of questions."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from postilla.eval import searches
from postilla.eval.answers import (
    CONFLICTS,
    RATES,
    Answered,
    Scores,
    has_only_short_quotes,
    run_answers,
    trust_figures,
)
from postilla.eval.intervals import Estimate
from postilla.eval.labels import Checked, check_against_index
from postilla.eval.questions import Question
from postilla.eval.searches import Searched, Steps, run_searches, stage_searcher, textbook_searcher
from postilla.retrieval.search import Stage
from postilla.service.app import Postilla
from postilla.types import Asker

FORMAT = 1
STAGES: tuple[Stage, ...] = ("keyword", "vector", "hybrid", "reranked")
BASELINE = "textbook"
_USUAL_K = 5  # as many chunks as an answer draws on


@dataclass(frozen=True)
class Run:
    labels: Checked
    ks: tuple[int, ...]
    setup: Mapping[str, Any]
    final: str  # the stage that searches end with
    stages: Mapping[str, Mapping[str, Searched]]  # by stage, then question id
    answers: Mapping[str, Answered]

    @cached_property
    def figures(self) -> dict[str, dict[str, Estimate]]:
        return {stage: searches.figures(results) for stage, results in self.stages.items()}

    @cached_property
    def answer_figures(self) -> dict[str, Estimate]:
        return trust_figures(self.answer_scores)

    @property
    def answer_scores(self) -> list[Scores]:
        return [answer.scores for answer in self.answers.values()]

    @property
    def conflicts(self) -> int:
        return sum(answer.conflict for answer in self.answers.values())

    @property
    def short_quotes(self) -> list[str]:
        """The ids of the questions whose labels are too short to judge an answer by."""
        return [q.id for q in self.labels.questions if has_only_short_quotes(q)]

    @property
    def missed(self) -> list[Question]:
        results, name = self.stages[self.final], f"hit@{main_k(self.ks)}"
        return [q for q in self.labels.questions if q.answerable and not results[q.id].scores[name]]

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "trust": self._trust(),
            "answers": _plain(self.answer_figures),
            "k": list(self.ks),
            "setup": dict(self.setup),
            "final_stage": self.final,
            "stages": {stage: _plain(figures) for stage, figures in self.figures.items()},
            "missed": [question.id for question in self.missed],
            "bad_labels": [asdict(label) for label in self.labels.bad_labels],
            "left_out": list(self.labels.left_out),
            "short_quotes": self.short_quotes,
            "questions": [self._question(question) for question in self.labels.questions],
        }

    def _trust(self) -> dict[str, Any]:
        rates = {name: rate for name, rate in self.answer_figures.items() if name in RATES}
        return _plain(rates) | {CONFLICTS: self.conflicts} if self.answers else {}

    def _question(self, question: Question) -> dict[str, Any]:
        answer = self.answers.get(question.id)
        return {
            "id": question.id,
            "question": question.text,
            "answerable": question.answerable,
            "history": [asdict(message) for message in question.history],
            "evidence": [asdict(label) for label in question.evidence],
            "stages": {
                stage: _searched(results[question.id], stage == self.final)
                for stage, results in self.stages.items()
                if question.answerable
            },
            "answer": answer and asdict(answer),
        }


def evaluate(
    app: Postilla,
    asker: Asker,
    questions: Sequence[Question],
    ks: Sequence[int],
    *,
    with_answers: bool = True,
    baseline: bool = False,
    steps: Steps = searches.unseen,
) -> Run:
    labels = check_against_index(app, asker, questions)
    own = STAGES if app.settings.rerank else STAGES[:-1]
    searchers: dict[str, searches.Searcher] = {s: stage_searcher(app, asker, s) for s in own}
    if baseline:
        searchers[BASELINE] = textbook_searcher(app, asker, steps)
    stages = {
        name: run_searches(search, labels.questions, ks, name, steps)
        for name, search in searchers.items()
    }
    answered = run_answers(app, asker, labels.questions, steps) if with_answers else {}
    return Run(labels, tuple(ks), _setup(app, asker), own[-1], stages, answered)


def main_k(ks: Sequence[int]) -> int:
    """The depth beyond which a question counts as missed."""
    return _USUAL_K if _USUAL_K in ks else max(ks)


def _setup(app: Postilla, asker: Asker) -> dict[str, Any]:
    status, settings = app.status(asker), app.settings
    return {
        "date": dt.date.today().isoformat(),
        "documents": len(app.documents(asker)),
        "models": status["index"]["family"],
        "embedder": status["models"]["embedder"],
        "reranker": status["models"]["reranker"],
        "chunk_words": status["index"]["chunk_words"],
        "chunk_overlap": status["index"]["chunk_overlap"],
        "candidates": settings.candidates,
        "rerank_depth": settings.rerank_depth if settings.rerank else 0,
        "refusal_threshold": settings.refusal_threshold,
        "sure_threshold": settings.sure_threshold,
        "llm": settings.llm,
    }


def _plain(figures: Mapping[str, Estimate]) -> dict[str, Any]:
    return {name: asdict(estimate) for name, estimate in figures.items()}


def _searched(result: Searched, with_top: bool) -> dict[str, Any]:
    values = asdict(result)
    del values["top"]
    top = [{"source": f.source, "section": f.section, "text": f.text} for f in result.top]
    return values | ({"top": top} if with_top else {})
