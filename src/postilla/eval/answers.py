"""Asks the questions, judges each answer by its labels, and sums up how far to trust them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from postilla.eval import intervals
from postilla.eval.intervals import Estimate
from postilla.eval.metrics import fold
from postilla.eval.questions import Evidence, Question
from postilla.eval.searches import Steps
from postilla.service.app import Postilla
from postilla.types import Answer, Asker, Citation, Outcome

# Without these limits, quoting a whole page, or one common phrase, would count as right.
_MAX_SURE_WORDS, _MAX_UNSURE_WORDS = 120, 250
MIN_LABEL_WORDS, _MIN_PART_WORDS = 4, 5

RATES = ("sure_precision", "shown", "sure_right", "answered", "refused")
CONFLICTS = "conflicts"
# `right_evidence` is `shown` by another name, which saved runs and users' scripts rely on.
ALL_RATES = (*RATES, "right_evidence", "supported")

# One question's 0 or 1 for each rate. A rate that the question does not count in is left out.
Scores = Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Answered:
    """How the answer to one question did."""

    outcome: Outcome
    confidence: float | None
    certainty: float | None
    conflict: bool
    answered: bool
    text: str
    mode: str
    unsupported: tuple[str, ...]
    scores: Scores

    @property
    def right(self) -> bool:
        return bool(self.scores.get("shown"))


def run_answers(
    app: Postilla, asker: Asker, questions: Sequence[Question], steps: Steps, name: str = "answers"
) -> dict[str, Answered]:
    results = {}
    for done, question in enumerate(questions, 1):
        answer = app.ask(question.text, asker=asker, history=question.history)
        results[question.id] = judge(answer, question)
        steps(name, done, len(questions))
    return results


def judge(answer: Answer, question: Question) -> Answered:
    unsupported = tuple(claim.text for claim in answer.claims if not claim.supported)
    right = cites_evidence(answer, question.evidence)
    scores = trust_scores(question.answerable, answer.outcome, right)
    if answer.answered:
        scores["supported"] = float(not unsupported)
    return Answered(
        outcome=answer.outcome,
        confidence=answer.confidence,
        certainty=answer.certainty,
        conflict=answer.conflict,
        answered=answer.answered,
        text=answer.answer,
        mode=answer.mode,
        unsupported=unsupported,
        scores=scores,
    )


def cites_evidence(answer: Answer, evidence: Sequence[Evidence]) -> bool:
    """Whether the answer quotes a label, within the limit on the length of its quotes.

    A language model's answer is in its own words, so the limit does not apply to it.
    """
    quoted_words = sum(len(citation.quote.split()) for citation in answer.citations)
    limit = _MAX_SURE_WORDS if answer.outcome == "sure" else _MAX_UNSURE_WORDS
    if not answer.answered or (answer.mode == "extractive" and quoted_words > limit):
        return False
    return any(_quotes(citation, label) for citation in answer.citations for label in evidence)


def has_only_short_quotes(question: Question) -> bool:
    """Whether every label is too short to judge by, so that no answer can count as right."""
    return question.answerable and all(map(_is_short, question.evidence))


def _is_short(label: Evidence) -> bool:
    return label.quote is not None and len(fold(label.quote).split()) < MIN_LABEL_WORDS


def _quotes(citation: Citation, label: Evidence) -> bool:
    if citation.source != label.source or _is_short(label):
        return False
    if label.quote is None:
        return True
    cited, wanted = fold(citation.quote), fold(label.quote)
    return wanted in cited or (len(cited.split()) >= _MIN_PART_WORDS and cited in wanted)


def trust_scores(answerable: bool, outcome: Outcome, right: bool) -> dict[str, float]:
    sure, answered = outcome == "sure", outcome in ("sure", "unsure")
    met = {"sure_precision": right} if sure else {}
    if answerable:
        met |= {"shown": right, "sure_right": sure and right, "answered": answered}
        met["right_evidence"] = right
    else:
        met["refused"] = not answered
    return {name: float(value) for name, value in met.items()}


def scores_of(rows: Collection[Scores], name: str) -> list[float]:
    return [row[name] for row in rows if name in row]


def trust_figures(rows: Collection[Scores]) -> dict[str, Estimate]:
    """Each rate over the questions. With no sure answer the precision is 0, and fails any bar."""
    columns = {name: scores_of(rows, name) for name in ALL_RATES}
    measured = {name: intervals.share(values) for name, values in columns.items() if values}
    return {"sure_precision": Estimate(0.0, 0.0, 1.0)} | measured if rows else {}
