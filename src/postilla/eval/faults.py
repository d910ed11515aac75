"""The answers that deserve a look, the most harmful first."""

from dataclasses import dataclass

from postilla.eval.answers import MIN_LABEL_WORDS, Answered, has_only_short_quotes
from postilla.eval.questions import Question
from postilla.eval.run import Run


@dataclass(frozen=True, slots=True)
class Fault:
    question: Question
    answer: Answered
    order: int
    problem: str


def faults(run: Run) -> list[Fault]:
    """Within a kind, the most certain answer is the most misleading."""
    found = [
        Fault(question, answer, *worst)
        for question in run.labels.questions
        if (answer := run.answers.get(question.id)) and (worst := _worst(question, answer))
    ]
    return sorted(found, key=lambda fault: (fault.order, -(fault.answer.certainty or 0)))


def _worst(question: Question, answer: Answered) -> tuple[int, str] | None:
    if not question.answerable:
        cause = "the documents have no answer"
    elif has_only_short_quotes(question):
        cause = f"the label's quote, of under {MIN_LABEL_WORDS} words, cannot count"
    else:
        cause = "it does not quote the labelled evidence"
    missing = "refused" if answer.outcome == "refused" else "taken for small talk"
    kinds = (
        (answer.outcome == "sure" and not answer.right, f"sure and wrong: {cause}"),
        (bool(answer.unsupported), "has an unsupported claim"),
        (answer.outcome == "unsure" and not answer.right, f"unsure, and {cause}"),
        (
            question.answerable and not answer.answered,
            f"{missing}, though the documents have an answer",
        ),
        (answer.conflict, "warns that two documents disagree"),
    )
    return next(((order, text) for order, (found, text) in enumerate(kinds) if found), None)
