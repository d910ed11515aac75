"""Fits both thresholds to labelled questions, and cross-validates what they would give."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from postilla.errors import PostillaError
from postilla.eval import trust
from postilla.eval.answers import Answered
from postilla.eval.intervals import Estimate
from postilla.eval.questions import Question
from postilla.eval.thresholds import best_refusal, lowest_sure
from postilla.types import Outcome

FOLDS = 5
MIN_ANSWERS = 20  # to fit the sure threshold; with fewer, one mistake decides it
_NEVER = -1.0  # a score that no threshold would let through

# Asks the questions again with `refusal_threshold` at 0, under the given `sure_threshold`.
AskAgain = Callable[[Sequence[Question], float], Mapping[str, Answered]]
SureProblem = Literal["too_few", "unreachable"]


@dataclass(frozen=True, slots=True)
class Calibration:
    threshold: float  # for refusals
    sure_threshold: float | None
    sure_problem: SureProblem | None  # why there is none; the rates then use the current one
    # Each question is judged by thresholds that were fitted without it.
    sure_precision: Estimate
    shown: Estimate
    sure_right: Estimate
    answered: Estimate
    refused: Estimate


@dataclass(frozen=True, slots=True)
class _Case:
    """A question, and the answer that it gets when neither threshold holds it back."""

    question: Question
    confidence: float
    certainty: float
    right: bool

    def outcome(self, refusal: float, sure: float) -> Outcome:
        if self.confidence < refusal:
            return "refused"
        return "sure" if self.certainty >= sure else "unsure"


def check_enough(questions: Sequence[Question]) -> None:
    answerable = sum(question.answerable for question in questions)
    if min(answerable, len(questions) - answerable) < FOLDS:
        raise PostillaError(
            f"Calibrating needs at least {FOLDS} questions that the documents answer and {FOLDS} "
            f"that they do not; there are {answerable} and {len(questions) - answerable}. "
            "Add some; those with no answer get answerable = false."
        )


def calibrate(
    questions: Sequence[Question],
    answers: Mapping[str, Answered],
    current_sure: float,
    ask_again: AskAgain,
) -> Calibration:
    """`answers` are those under the current thresholds.

    A sure answer quotes less than an unsure one, so neither tells whether the other would be
    right. A question is asked again whenever the answer of the other kind is needed.
    """
    check_enough(questions)

    def answers_as(outcome: Outcome, wanted: Sequence[Question]) -> dict[str, Answered]:
        lacking = [question for question in wanted if answers[question.id].outcome != outcome]
        again = ask_again(lacking, 0 if outcome == "sure" else 1) if lacking else {}
        return {**answers, **again}

    if_sure = answers_as("sure", questions)
    cases = [_case(question, if_sure[question.id]) for question in questions]
    refusal = _refusal(cases)
    sure, problem = _sure(_could_be_sure(cases, refusal))
    outcomes = _held_out(cases, current_sure if problem else None)
    doubted = [q for q in questions if q.answerable and outcomes[q.id] == "unsure"]
    given = {"sure": if_sure, "unsure": answers_as("unsure", doubted)}

    def scores(question: Question) -> trust.Scores:
        outcome = outcomes[question.id]
        right = outcome in given and given[outcome][question.id].right
        return trust.scores(question.answerable, outcome, right)

    figures = trust.figures([scores(question) for question in questions])
    return Calibration(refusal, sure, problem, **{name: figures[name] for name in trust.RATES})


def _case(question: Question, answer: Answered) -> _Case:
    if not answer.answered:
        return _Case(question, _NEVER, _NEVER, False)
    if answer.confidence is None or answer.certainty is None:
        raise PostillaError("These answers carry no confidence, so nothing can be calibrated.")
    certainty = answer.certainty if answer.outcome == "sure" else _NEVER
    return _Case(question, answer.confidence, certainty, answer.right)


def _refusal(cases: Sequence[_Case]) -> float:
    return best_refusal(
        [case.confidence for case in cases if case.question.answerable],
        [case.confidence for case in cases if not case.question.answerable],
    )


def _could_be_sure(cases: Sequence[_Case], refusal: float) -> list[tuple[float, bool]]:
    return [(case.certainty, case.right) for case in cases if case.outcome(refusal, 0) == "sure"]


def _sure(candidates: Sequence[tuple[float, bool]]) -> tuple[float | None, SureProblem | None]:
    if len(candidates) < MIN_ANSWERS:
        return None, "too_few"
    threshold = lowest_sure(candidates)
    return threshold, "unreachable" if threshold is None else None


def _held_out(cases: Sequence[_Case], fixed_sure: float | None) -> dict[str, Outcome]:
    """Each question's outcome under the thresholds of the other folds."""
    kinds = [[c for c in cases if c.question.answerable == kind] for kind in (True, False)]
    outcomes = {}
    for fold in range(FOLDS):
        others = [case for kind in kinds for n, case in enumerate(kind) if n % FOLDS != fold]
        refusal = _refusal(others)
        sure = lowest_sure(_could_be_sure(others, refusal)) if fixed_sure is None else fixed_sure
        for kind in kinds:
            for case in kind[fold::FOLDS]:
                outcomes[case.question.id] = case.outcome(refusal, 1 if sure is None else sure)
    return outcomes
