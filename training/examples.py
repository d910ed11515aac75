"""Pairs each training question with passages from a real search, for the tuning."""

import random
from collections.abc import Iterator, Sequence

from postilla import Postilla
from postilla.answer.units import units_of
from postilla.text.passages import as_read
from postilla.types import Hit, Match
from training.questions import Question
from training.tune import Example

_SEARCHED = 30  # chunks
_NEAR = 10  # wrong passages come from this many of the best
_WRONG_SENTENCES = 2


def examples_of(questions: Sequence[Question], app: Postilla, size: int) -> Iterator[Example]:
    """`size` passages for each: the best that answers, the best that do not, and one at random."""
    chance = random.Random(0)
    for question in questions:
        text = f"{question.earlier} {question.text}".strip()
        hits = app.search(text, _SEARCHED, stage="hybrid")
        found = sorted(((h, m) for h in hits for m in h.matches), key=lambda pair: -pair[1].score)
        right = [(h, m) for h, m in found if question.is_answered_by(h.source, m.passage)][:1]
        wrong = [(h, m) for h, m in found if not question.is_answered_by(h.source, m.passage)]
        hardest = size - 2
        wrong = [*wrong[:hardest], chance.choice(wrong[hardest:_NEAR])]
        passages = [(as_read(*pair), pair in right) for pair in (*right, *wrong)]
        sentences = _sentences(question, *right[0], chance) if right else []
        yield Example(text, passages, sentences)


def _sentences(
    question: Question, hit: Hit, match: Match, chance: random.Random
) -> list[tuple[str, bool]]:
    """One sentence of the passage that answers, and some that do not."""
    units = [unit for unit in units_of(hit) if unit.is_in(match)]
    chance.shuffle(units)
    right = [unit for unit in units if question.is_answered_by(hit.source, unit.excerpt)]
    wrong = [unit for unit in units if unit not in right][:_WRONG_SENTENCES]
    return [(u.in_context(), u in right) for u in (right[0], *wrong)] if right and wrong else []
