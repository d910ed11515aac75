"""The evidence about one sentence, as named numbers. Nothing here decides anything."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from postilla.answer.check.figures import agrees, is_among, without_figures
from postilla.answer.check.statements import Fault, Statement, stems
from postilla.answer.check.working import Working
from postilla.errors import ModelError
from postilla.models.cross_encoder import CrossEncoder
from postilla.models.suite import ModelNames, Models
from postilla.models.weights import SHIPPED, Features
from postilla.text.figures import Figure, figures
from postilla.types import SECTION_SEPARATOR

WEIGHTS = SHIPPED / "check.json"  # made by `python -m training.check`
_PREMISE_WORDS = 50  # shorter evidence is given the sentences around it
_QUESTION_WORDS = 80
_ECHO, _FAR = 0.8, 0.3  # shares of a sentence's terms
_NAME = re.compile(r"(?<=[^.:!?] )[\"“]?([A-Z]\w+)")
# The weights in check.json are fitted on these two patterns: refit them after a change to either.
# The start of a sentence, as in "No, fines are not refunded".
_OPENING_YES_OR_NO = re.compile(
    r"(?:yes|sì|no|not (?:yet|quite)|non ancora)(?:[,.:!;]| [–—-])", re.I
)
# A condition anywhere in a sentence, with its words up to the next punctuation mark.
_CONDITION_CLAUSE = re.compile(
    r"\b(?:if|unless|only|provided|as long as|subject to|except|once|until|when|where|with"
    r"|se|salvo|solo|soltanto|purché|previa|previo|tranne|qualora|quando|a condizione)\b[^,;.]*",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Case:
    """A sentence beside the statements that bear on it, with what the exact checks found."""

    sentence: str  # as it was written
    claim: str  # without "yes" or "according to"
    question: str
    language: str
    chosen: Sequence[Statement]  # the main one first
    found: Sequence[Statement]
    working: Working
    missing: Sequence[Figure]  # in neither source nor question, and not computed
    misplaced: Fault | None
    reversed: Fault | None

    @property
    def is_english(self) -> bool:
        return {self.language, *(one.language for one in self.chosen)} == {"en"}

    @property
    def is_translated(self) -> bool:
        return self.chosen[0].language != self.language

    @property
    def is_worked_out(self) -> bool:
        """Whether it applies a rule: by a yes or no, a sum, a comparison or an asked figure."""
        working = self.working
        has_working = working.given or working.computed or working.compares
        return bool(has_working or (self.question and _OPENING_YES_OR_NO.match(self.sentence)))

    @property
    def is_echo(self) -> bool:
        """Whether it mostly repeats the question, which is then not given as evidence for it."""
        own = stems(self.claim, self.language)
        return len(own & stems(self.question, self.language)) >= _ECHO * len(own) > 0

    @property
    def own_terms(self) -> frozenset[str]:
        """The sentence's terms, less those of figures that were given or computed."""
        counted = " ".join(f.text for f in (*self.working.computed, *self.working.given))
        return stems(self.claim, self.language) - stems(counted, self.language)

    @property
    def known_terms(self) -> frozenset[str]:
        """The terms of the question and of all the sources."""
        return stems(self.question, self.language).union(*(one.stems for one in self.found))

    @property
    def is_far(self) -> bool:
        """Whether the sources have few of its words. The models were tuned on nearer ones."""
        own = self.own_terms
        held = own.intersection(frozenset().union(*(one.stems for one in self.found)))
        return not self.is_translated and len(held) <= _FAR * len(own) > 0

    def new_names(self) -> list[str]:
        said = self.known_terms
        names = _NAME.findall(without_figures(self.claim, figures(self.claim, self.language), "0"))
        return [] if self.is_translated else [n for n in names if stems(n, self.language) - said]

    def lost_condition(self) -> float:
        """The largest share of any condition's words that both sentence and question leave out."""
        said = stems(f"{self.sentence} {self.question}", self.language)
        clauses = (
            stems(one, self.language) for one in _CONDITION_CLAUSE.findall(self.chosen[0].text)
        )
        lost = (len(own - said) / len(own) for own in clauses if own)
        return 0.0 if self.is_translated else max(lost, default=0.0)


def features_of(case: Case, logits: np.ndarray, labels: Sequence[str]) -> Features:
    """`logits` are an entailment model's, for `pair_of(case)`."""
    language, main, working = case.language, case.chosen[0], case.working
    own, said = case.own_terms, case.known_terms
    claimed = figures(case.claim, language)
    rivals = [f for f in main.figures if any(f.unit == g.unit != "" for g in working.given)]
    return {
        "entailed": _odds(logits, labels, "entailment"),
        "contradicted": _odds(logits, labels, "contradiction") if len(labels) > 2 else math.nan,
        "words_shared": math.nan if case.is_translated else len(own & said) / max(len(own), 1),
        "new_names": min(len(case.new_names()), 2),
        "lost_condition": case.lost_condition() * (not _CONDITION_CLAUSE.search(case.claim)),
        "figure_agrees": float(any(is_among(figure, main.figures) for figure in claimed)),
        "figure_missing": float(bool(case.missing)),
        "figure_misplaced": float(bool(case.misplaced)),
        "figure_replaced": float(bool(rivals) and not any(is_among(f, rivals) for f in claimed)),
        "figure_computed": float(bool(working.computed)),
        "compares": float(working.compares),
        "reversed": float(bool(case.reversed)),
    }


def pair_of(case: Case) -> tuple[str, str]:
    """The premise and the hypothesis. A "yes" or "no" is read too, if there is a question."""
    is_cut_off = case.question and not _OPENING_YES_OR_NO.match(case.claim)
    opening = _OPENING_YES_OR_NO.match(case.sentence) if is_cut_off else None
    return _premise(case), f"{opening[0] if opening else ''} {_in_source_figures(case)}".strip()


def entailment_model(
    is_english: bool, models: Models
) -> tuple[CrossEncoder | None, dict[str, Any]]:
    """The model and its fitted weights. A custom model gets the multilingual one's weights."""
    name = models.names.entailment if is_english else models.names.multilingual_entailment
    model = models.entailment if is_english else models.multilingual_entailment
    return model, _fitted().get(name, _fitted()[ModelNames.multilingual_entailment])


@cache
def _fitted() -> dict[str, Any]:
    return dict(json.loads(WEIGHTS.read_bytes()))


def entailed(model: CrossEncoder, pairs: Sequence[tuple[str, str]]) -> list[float]:
    return [_odds(logits, model.labels, "entailment") for logits in model.logits(pairs)]


def _odds(logits: np.ndarray, labels: Sequence[str], label: str) -> float:
    if label not in labels or len(labels) < 2:
        raise ModelError(
            f"The entailment model has no label {label!r}. Name one trained on NLI, or unset it."
        )
    index = labels.index(label)
    return float(logits[index] - np.logaddexp.reduce(np.delete(logits, index)))


def _premise(case: Case) -> str:
    """The evidence under its heading, then the question, then the sums that were checked."""
    read, main = list(case.chosen), case.chosen[0]
    place = case.found.index(main)
    for other in (*case.found[place + 1 : place + 2], *case.found[max(place - 1, 0) : place]):
        is_prose = not (other.is_row or main.is_row or other.is_heading)
        is_beside = (other.passage, other.heading) == (main.passage, main.heading)
        has_room = sum(len(one.text.split()) for one in read) < _PREMISE_WORDS
        if is_prose and is_beside and has_room and other not in read:
            read.append(other)
    parts, heading, lead_in = [], "", ""
    for one in sorted(read, key=lambda statement: (statement.passage, statement.place)):
        if one.heading != heading:
            heading = one.heading
            parts.append(", ".join(heading.split(SECTION_SEPARATOR)[-2:]) + ":")
        text = one.text.removeprefix(lead_in).strip() if one.lead else one.text
        before, colon, _ = one.text.partition(":")
        lead_in = before + colon if colon and not one.is_row else ""
        parts.append(text if text.endswith(tuple(".!?:")) else f"{text}.")
    if case.question and not case.is_echo:
        parts.append(f"Question: {' '.join(case.question.split()[-_QUESTION_WORDS:])}")
    return " ".join((*parts, *case.working.notes))


def _in_source_figures(case: Case) -> str:
    """The claim with each figure as the source wrote it: the model cannot tell 4 pm is 16:00."""
    claim = case.claim
    stated = [f for s in case.chosen if s.language == case.language for f in s.figures]
    for figure in reversed(figures(claim, case.language)):
        twins = (f for f in stated if f.kind == figure.kind and agrees(figure, f))
        twin = next((f for f in twins if agrees(f, figure)), None)
        # "Working days" and "paid days" say more than their figure, and must reach the model.
        if twin and (
            figure.kind != "duration" or (_is_plain(figure.text) and _is_plain(twin.text))
        ):
            claim = claim[: figure.start] + twin.text + claim[figure.end :]
    return claim


def _is_plain(duration: str) -> bool:
    return len(duration.split()) <= 2
