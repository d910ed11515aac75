"""Floors on the samples' questions, a few points under what is measured. Never lower one.

The judge was trained on other questions over these same documents, so the figures flatter it.
They are here to catch a loss; docs/benchmarks.md has those to quote.
"""

import pytest

from postilla.eval.bars import parse_bar, shortfalls
from postilla.eval.question_sets import load_questions
from postilla.eval.run import evaluate
from postilla.service.askers import local_asker
from tests.conftest import DATA

FLOORS = {
    "sample": "sure_precision=0.92 shown=0.88 sure_right=0.5 answered=0.94 refused=0.69 hit@1=0.88",
    "sample-it": "sure_precision=0.9 shown=0.89 sure_right=0.5 answered=0.9 refused=0.6 hit@1=0.85",
}


@pytest.mark.parametrize("name", FLOORS)
def test_quality_holds(samples, name):
    questions = load_questions(DATA / name / "questions.jsonl")
    run = evaluate(samples(name), local_asker(), questions, [1])

    assert shortfalls(run, [parse_bar(floor, [1]) for floor in FLOORS[name].split()]) == []
    assert not any(answer.conflict for answer in run.answers.values())
