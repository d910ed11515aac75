"""Fits both thresholds to labelled questions, and cross-validates what they would give."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import Literal

from postilla.errors import PostillaError
from postilla.eval.answers import RATES, Answered, Scores, trust_figures, trust_scores
from postilla.eval.intervals import Estimate
from postilla.eval.questions import Question
from postilla.types import Outcome

FOLDS = 5
SURE_PRECISION = 0.9  # the share of sure answers that the fitted threshold must get right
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
    """Fit both thresholds. `answers` are those given under the current ones.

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

    def scores(question: Question) -> Scores:
        outcome = outcomes[question.id]
        right = outcome in given and given[outcome][question.id].right
        return trust_scores(question.answerable, outcome, right)

    figures = trust_figures([scores(question) for question in questions])
    return Calibration(refusal, sure, problem, **{name: figures[name] for name in RATES})


def _case(question: Question, answer: Answered) -> _Case:
    if not answer.answered:
        return _Case(question, _NEVER, _NEVER, False)
    if answer.confidence is None or answer.certainty is None:
        raise PostillaError("These answers carry no confidence, so nothing can be calibrated.")
    certainty = answer.certainty if answer.outcome == "sure" else _NEVER
    return _Case(question, answer.confidence, certainty, answer.right)


def _refusal(cases: Sequence[_Case]) -> float:
    return _best_refusal(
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


def _best_refusal(answerable: Sequence[float], unanswerable: Sequence[float]) -> float:
    """The threshold that best separates the confidences of the two kinds of question.

    Both kinds of mistake weigh the same. Of equally good thresholds, the highest is chosen.
    """
    values = sorted({0.0, 1.0, *(max(0.0, value) for value in (*answerable, *unanswerable))})

    def merit(threshold: float) -> tuple[float, float]:
        answered = fmean(value >= threshold for value in answerable)
        return round(answered + fmean(value < threshold for value in unanswerable), 9), threshold

    return max((round((low + high) / 2, 3) for low, high in pairwise(values)), key=merit)


def lowest_sure(answers: Sequence[tuple[float, bool]]) -> float | None:
    """The lowest threshold at which sure answers reach SURE_PRECISION, or None.

    `answers` holds each answer's certainty and whether it is right. One extra wrong answer is
    counted, so that a few right answers by luck are not enough.
    """

    def holds(threshold: float) -> bool:
        sure = [right for certainty, right in answers if certainty >= threshold]
        return sum(sure) / (len(sure) + 1) >= SURE_PRECISION

    # Rounded before they are tried, since the rounded one is what goes into the settings.
    tried = sorted({math.floor(1000 * certainty) / 1000 for certainty, _ in answers})
    return next(filter(holds, tried), None)
