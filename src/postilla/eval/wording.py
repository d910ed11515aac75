"""What the text and HTML reports share: names, numbers, headlines and the answers to look at."""

from collections.abc import Iterator
from dataclasses import dataclass

from postilla.eval.answers import MIN_LABEL_WORDS, Answered, has_only_short_quotes, scores_of
from postilla.eval.intervals import Estimate
from postilla.eval.questions import Question
from postilla.eval.run import Run, main_k

STAGE_NAMES = {
    "keyword": "Keywords",
    "vector": "Vectors",
    "hybrid": "Hybrid",
    "reranked": "Re-ranked",
    "textbook": "Textbook",
}
ANSWER_NAMES = {
    "sure_precision": "Sure answers that were right",
    "shown": "Answerable: right passage shown",
    "sure_right": "Answerable: sure and right",
    "answered": "Answerable: answered at all",
    "refused": "Unanswerable: refused",
    "supported": "Answers with no unsupported claim",
}
CONFLICTS_NAME = "Warnings that documents disagree"
_INTERVALS = "Brackets hold the 95% confidence interval; more questions narrow it."
ANSWER_NOTE = (
    "An answer is right if it quotes the evidence you labelled. A sure answer to an unanswerable "
    f"question is wrong. {_INTERVALS}"
)
_SEARCH_GLOSSARY = (
    "hit@K: the answer is among the first K results. recall@K: how much of the evidence is. "
    "MRR and nDCG: higher when the right passage (MRR) or file (nDCG) is nearer the top."
)


def percent(estimate: Estimate) -> str:
    low, high = f"{100 * estimate.low:.0f}", f"{100 * estimate.high:.0f}"
    interval = low if low == high else f"{low}-{high}"
    return f"{estimate.value:.0%} ({interval})"


def points(estimate: Estimate) -> str:
    value, low, high = (100 * number for number in (estimate.value, estimate.low, estimate.high))
    return f"{value:+.1f} ({low:+.1f} to {high:+.1f})"


def verdict(change: Estimate) -> str:
    return "better" if change.low > 0 else "worse" if change.high < 0 else "no clear change"


def figure_name(name: str) -> str:
    return name.replace("mrr", "MRR").replace("ndcg", "nDCG")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def place(rank: float | None) -> str:
    return f"rank {rank:.0f}" if rank else "not found"


def search_headline(run: Run) -> str:
    results, k = run.stages[run.final].values(), main_k(run.ks)
    first = sum(result.rank == 1 for result in results)
    within = f", and among the first {k} for {len(results) - len(run.missed)}" if k > 1 else ""
    return (
        f"Searching {counted(run.setup['documents'], 'document')}, the answer came first for "
        f"{first} of {counted(len(results), 'question')}{within}."
    )


def search_note(run: Run) -> str:
    note = f"{STAGE_NAMES[run.final]} is what you get. {_SEARCH_GLOSSARY}"
    return note if run.answers else f"{note} {_INTERVALS}"


def answer_headline(run: Run) -> str:
    sure = scores_of(run.answer_scores, "sure_precision")
    asked = f"Asked {counted(len(run.answers), 'question')}, Postilla was sure of"
    if not sure:
        return f"{asked} none."
    return f"{asked} {len(sure):,}, and right about {int(sum(sure)):,} of those."


def answer_rows(run: Run) -> Iterator[tuple[str, Estimate, str]]:
    """Each rate's name, its estimate, and the counts behind it."""
    for name, figure in run.answer_figures.items():
        if name in ANSWER_NAMES:
            scores = scores_of(run.answer_scores, name)
            yield name, figure, f"{sum(scores):.0f} of {len(scores)}"


def label_warnings(run: Run) -> Iterator[str]:
    """Warnings about labels that distort the figures."""
    if run.labels.left_out:
        yield f"Left out for bad labels: {counted(len(run.labels.left_out), 'question')}."
    if run.answers and run.short_quotes:
        yield (
            f"A quote of under {MIN_LABEL_WORDS} words is too short to judge an answer by, so no "
            f"answer counts as right for: {', '.join(run.short_quotes)}. Lengthen the quotes."
        )


@dataclass(frozen=True, slots=True)
class Fault:
    question: Question
    answer: Answered
    order: int
    problem: str


def faults(run: Run) -> list[Fault]:
    """The answers that deserve a look: the most harmful kind first, then the most certain."""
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
