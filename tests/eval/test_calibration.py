import random
from dataclasses import replace

import pytest

from postilla.errors import PostillaError
from postilla.eval.answers import judge
from postilla.eval.calibration import calibrate, lowest_sure
from postilla.eval.questions import Evidence, Question
from postilla.types import Answer
from tests.eval.scripted import OTHER, RULE, Script

UNCOVERED = [Script(0.1 + n / 20, 0.1) for n in range(5)]
RIGHT_FIRST, RIGHT_SECOND = Script(0.9, 0.8), Script(0.9, 0.3, (OTHER, RULE))


def fit(covered, uncovered=UNCOVERED, current=(0.5, 0.7), asked=None):
    scripts = {f"q{number}": script for number, script in enumerate([*covered, *uncovered])}
    questions = [
        Question(name, "?", (Evidence("travel.md", RULE),) * (number < len(covered)))
        for number, name in enumerate(scripts)
    ]

    def ask(wanted, refusal, sure):
        return {q.id: judge(scripts[q.id].answer(refusal, sure), q) for q in wanted}

    def ask_again(wanted, sure):
        if asked is not None:
            asked.append((len(wanted), sure))
        return ask(wanted, 0, sure)

    return calibrate(questions, ask(questions, *current), current[1], ask_again)


class Fixed:
    """The same answer whatever the thresholds."""

    def __init__(self, answer):
        self.answer = lambda *_: answer


def test_the_refusal_threshold_lies_in_the_gap():
    fitted = fit([Script(value, 0.5) for value in (0.8, 0.9, 0.7, 0.95, 0.75)])
    assert (fitted.threshold, fitted.answered.value, fitted.refused.value) == (0.5, 1, 1)


def test_the_refusal_threshold_claims_nothing_for_noise():
    chance, rates = random.Random(0), []
    for _ in range(40):
        fitted = fit(*([Script(chance.random(), 0.5) for _ in range(10)] for _ in range(2)))
        rates.append((fitted.answered.value + fitted.refused.value) / 2)
    assert sum(rates) / len(rates) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("answers", "threshold"),
    [
        ([], None),
        ([(0.9, True)] * 8, None),
        ([(0.8765, True)] * 9, 0.876),
        ([(0.9, True)] * 9 + [(0.9, False)], None),
        ([(0.99, False)] + [(0.9, True)] * 17 + [(0.6, True), (0.4, False)], 0.6),
        ([(0.9, True)] * 9 + [(0.8, False)] + [(0.5, True)] * 9, 0.5),
    ],
)
def test_the_sure_threshold_is_the_lowest_that_survives_one_more_mistake(answers, threshold):
    assert lowest_sure(answers) == threshold


def test_the_sure_threshold_keeps_its_precision_on_new_questions():
    chance, precisions = random.Random(0), []
    for _ in range(200):
        certainties = [chance.random() ** 0.3 for _ in range(60)]
        if threshold := lowest_sure([(c, chance.random() < c) for c in certainties]):
            fresh = [c for _ in range(500) if (c := chance.random() ** 0.3) >= threshold]
            precisions.append(sum(fresh) / len(fresh))
    assert len(precisions) > 100
    assert sum(precisions) / len(precisions) >= 0.9


@pytest.mark.parametrize("current", [(0.5, 0.7), (0, 0), (1, 1), (0, 1)])
def test_each_kind_of_answer_is_asked_for_and_never_guessed(current):
    """A third of the answers are right only while they are unsure."""
    fitted = fit([RIGHT_FIRST] * 20 + [RIGHT_SECOND] * 10, current=current)
    assert (fitted.sure_threshold, fitted.sure_problem) == (0.8, None)
    assert (fitted.sure_precision.value, fitted.shown.value) == (1, 1)
    assert fitted.sure_right.value == pytest.approx(2 / 3)


def test_no_answer_is_asked_for_twice():
    asked = []
    fit([RIGHT_FIRST] * 20 + [RIGHT_SECOND] * 10, asked=asked)
    assert asked == [(10 + len(UNCOVERED), 0)]


def test_an_uncovered_question_counts_against_the_precision_unless_it_is_refused():
    covered = [Script(0.9, 0.95)] * 20 + [Script(0.9, 0.6)] * 10
    assert fit(covered, [Script(0.1, 0.7)] * 5).sure_threshold == 0.6
    assert fit(covered, [Script(0.95, 0.7)] * 5 + UNCOVERED).sure_threshold == 0.95


def test_the_precision_is_cross_validated():
    """Without its one mistake in the training folds, the threshold falls low enough to make it."""
    covered = [Script(0.9, 0.6, (OTHER,))] + [Script(0.9, 0.9)] * 14 + [Script(0.9, 0.5)] * 2
    fitted = fit(covered + [Script(0.9, 0.1, (OTHER,))] * 8)
    assert fitted.sure_threshold == 0.9
    assert fitted.sure_precision.value < 1


@pytest.mark.parametrize(
    ("covered", "problem", "precision"),
    [
        ([RIGHT_FIRST] * 19, "too_few", 1),
        ([RIGHT_FIRST, replace(RIGHT_SECOND, certainty=0.8)] * 15, "unreachable", 0.5),
    ],
)
def test_with_no_sure_threshold_the_current_one_stays(covered, problem, precision):
    fitted = fit(covered)
    assert (fitted.sure_threshold, fitted.sure_problem) == (None, problem)
    assert fitted.sure_precision.value == precision


def test_answers_that_no_threshold_changes_stay_as_they_are():
    chat = Fixed(Answer("Hello", False, "Hello.", outcome="chat"))
    nothing_found = Fixed(Answer("?", False, "Not covered.", confidence=0.9, certainty=0.9))
    always_unsure = Fixed(Script(0.9, 0.9).answer(0, 1))
    fitted = fit([RIGHT_FIRST] * 22 + [chat, nothing_found, always_unsure], [chat, *UNCOVERED])
    rates = (fitted.answered.value, fitted.sure_right.value, fitted.refused.value)
    assert rates == (23 / 25, 22 / 25, 1)


def test_answers_with_no_scores_cannot_be_calibrated():
    with pytest.raises(PostillaError, match="no confidence"):
        fit([Fixed(Answer("?", True, "Yes."))] * 5)
