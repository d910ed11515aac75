"""Decides whether a sentence is stated by its sources, worked out from them, or unsupported.

A figure or an address that is nowhere to be found, or a wrong comparison, decides at once. For
the rest, an entailment model reads the evidence, and fitted weights give the score.
docs/checking.md has the method.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from postilla.answer.check import evidence, features
from postilla.answer.check.features import Case
from postilla.answer.check.figures import (
    foreign_misplacement,
    is_among,
    is_loose,
    lacking,
    literal_fault,
    misplacement,
    unstated,
)
from postilla.answer.check.negation import is_negative, negation_fault
from postilla.answer.check.remarks import remark_kind
from postilla.answer.check.statements import Fault, Passage, Source, Statement, statements
from postilla.answer.check.working import working_of
from postilla.errors import UsageError
from postilla.models.suite import Models
from postilla.models.weights import Linear
from postilla.text.figures import figures
from postilla.text.language import detect_language
from postilla.text.sentences import sentences
from postilla.types import Citation, Hit, Notice, Verdict

# Between these scores a sentence is in doubt, and 0.5 decides unless a language model does.
DOUBT = (0.2, 0.8)
_CLEAR = DOUBT[1]  # what a sentence needs if it does not get the benefit of the doubt
_MIN_COSINE = 0.7
_NOT_SAID = Notice("the source does not say this", "not_said")
_NO_STATEMENT = re.compile(r".*\?|[^\W\d]+\W*")  # a question, or one word such as "Yes."


@dataclass(frozen=True, slots=True)
class Support:
    claim: str
    verdict: Verdict
    statements: tuple[Statement, ...] = ()  # what the verdict rests on, the main one first
    passages: tuple[Passage, ...] = ()  # those that hold the statements
    in_doubt: bool = False
    is_worked_out: bool = False
    is_gap: bool = False  # it says that the documents do not cover something

    def decided(self, holds: bool) -> "Support":
        """As it stands once a language model has given its opinion."""
        score = max(self.verdict.score, 0.5) if holds else min(self.verdict.score, 0.49)
        verdict = replace(_verdict(score, self.is_worked_out, _NOT_SAID), quote=self.verdict.quote)
        return replace(self, verdict=replace(verdict, check="llm"), in_doubt=False)


# Takes the findings that are in doubt, and gives them back as they stand after a second opinion.
Review = Callable[[Sequence[Support]], Sequence[Support]]


def check(
    claim: str, texts: Sequence[str], models: Models, question: str = "", review: Review = list
) -> Verdict:
    """A claim of several sentences gets the verdict of its weakest."""
    language = detect_language(claim)
    passages = [
        Passage(unicodedata.normalize("NFC", text), detect_language(text, language))
        for text in texts
    ]
    return _weakest(claim, passages, models, question, review).verdict


def check_hits(
    claim: str, hits: Sequence[Hit], models: Models, question: str = "", review: Review = list
) -> Verdict:
    """The citation is the statement that supports the claim, or the nearest that does not."""
    sources = [Source(hit.document, hit.chunk) for hit in hits]
    found = _weakest(claim, [source.passage for source in sources], models, question, review)
    if not found.statements:
        return found.verdict
    main = found.statements[0]
    source = sources[main.passage]
    citation = Citation.of("doc-1", source.document, source.excerpt(main.place))
    return replace(found.verdict, citation=citation)


def _weakest(
    claim: str, passages: Sequence[Passage], models: Models, question: str, review: Review
) -> Support:
    """The least supported sentence of the claim. Remarks pass only if a question is given."""
    parts = evidence.with_opening(sentences(" ".join(unicodedata.normalize("NFC", claim).split())))
    parts = [part for part in parts if re.search(r"\w", part)]
    if not parts:
        raise UsageError("The claim is empty. Give a statement to check.")
    found = [support(part, passages, models, question) for part in parts]
    for index, one in enumerate(found):
        if question and not one.verdict.supported:
            found[index] = remark_in(one.claim, question, passages, models) or one
    found = [*(one for one in found if not one.in_doubt), *review([f for f in found if f.in_doubt])]
    weakest = min(found, key=lambda one: one.verdict.score)
    if weakest.verdict.kind == "stated" and any(one.is_worked_out for one in found):
        return replace(weakest, verdict=replace(weakest.verdict, kind="worked_out"))
    return weakest


def support(
    sentence: str,
    passages: Sequence[Passage],
    models: Models,
    question: str = "",
    quotes: Sequence[str] | None = (),
) -> Support:
    """Check one sentence. `quotes` are what its writer says it rests on; None if it cites nothing.

    It does not get the benefit of the doubt if it cites nothing, has a made-up quote, or shares
    hardly a word with its sources.
    """
    found = statements(passages)
    if not found:
        return unsupported(sentence, "there is no text to check it against")
    if _NO_STATEMENT.fullmatch(sentence):
        return unsupported(sentence, "it states nothing that can be checked")
    located = [evidence.by_quote(quote, passages, found) for quote in quotes or ()]
    quoted = [statement for own in located for statement in own]
    case = case_of(sentence, question, passages, found, quoted, models)
    fault = exact_fault(case, passages)
    score, is_weaker = (0.0, False) if fault else _score(case, models)
    # No second opinion may pass what looks like a misplaced figure or a lost "not".
    suspicion = fault or case.misplaced or case.reversed
    in_doubt = DOUBT[0] <= score < DOUBT[1] and not (suspicion and score < 0.5)
    is_made_up = bool(located) and not quoted
    if score < _CLEAR and (quotes is None or is_made_up or case.is_far):
        score, in_doubt = min(score, 0.49), in_doubt and not is_made_up
    verdict = _verdict(score, case.is_worked_out, suspicion.reason if suspicion else _reason(case))
    chosen = tuple(case.chosen)
    if suspicion and suspicion.statement and not verdict.supported:
        chosen = (suspicion.statement,)
    verdict = replace(
        verdict,
        check="similarity" if is_weaker else "entailment",
        quote=passages[chosen[0].passage].text[slice(*chosen[0].place)],
    )
    own = tuple(dict.fromkeys(passages[statement.passage] for statement in chosen))
    return Support(sentence, verdict, chosen, own, in_doubt, case.is_worked_out)


def unsupported(sentence: str, reason: str) -> Support:
    return Support(sentence, Verdict(False, 0.0, reason=reason))


def remark_in(
    sentence: str, question: str, passages: Sequence[Passage], models: Models
) -> Support | None:
    """The sentence as supported, if it asserts no rule; otherwise None."""
    kind = remark_kind(sentence, question, passages, models)
    return (
        Support(sentence, Verdict(True, 1.0, kind="remark"), is_gap=kind == "gap") if kind else None
    )


def case_of(
    sentence: str,
    question: str,
    passages: Sequence[Passage],
    found: Sequence[Statement],
    quoted: Sequence[Statement],
    models: Models,
) -> Case:
    language = detect_language(sentence, detect_language(question, passages[0].language))
    claim = evidence.unattributed(sentence, language, passages)
    chosen = evidence.by_words(claim, question, language, found, quoted)
    if not quoted and any(passage.language != language for passage in passages):
        nearest = evidence.by_meaning(claim, language, found, models.multilingual_embedder)[0]
        chosen = nearest if nearest[0].language != language else chosen
    working = working_of(claim, question, language, chosen, found)
    titles = [figure for passage in passages for figure in figures(passage.title, passage.language)]
    known = [*working.given, *working.computed, *titles, *evidence.effective_dates(passages)]
    own = [figure for figure in figures(claim, language) if not is_among(figure, known)]
    misplaced = misplacement(claim, language, found, known)
    if chosen[0].language != language:
        misplaced = misplaced or foreign_misplacement(own, chosen[0])
    return Case(
        sentence, claim, question, language, chosen, found, working, unstated(own, found),
        misplaced, negation_fault(claim, language, found),
    )  # fmt: skip


def exact_fault(case: Case, passages: Sequence[Passage]) -> Fault | None:
    """A fault that decides without a model: a missing figure or address, or a wrong comparison.

    A misplaced figure decides only in a table's row. In prose it may merely seem misplaced.
    """
    stated = {figure.kind for figure in case.chosen[0].figures} - {"count", "ordinal"}
    for figure in case.missing:
        if not is_loose(figure) or figure.kind in stated:
            return Fault(lacking(figure.text))
    if case.misplaced and case.misplaced.statement and case.misplaced.statement.is_row:
        return case.misplaced
    said = " ".join((case.question, *(f"{p.title} {p.section} {p.text}" for p in passages)))
    return case.working.fault or literal_fault(case.claim, said)


def _score(case: Case, models: Models) -> tuple[float, bool]:
    """The score, and whether the weaker check gave it."""
    if evidence.is_copied(case.claim, case.chosen[0]) and not case.is_worked_out:
        return 1.0, False
    model, fitted = features.entailment_model(case.is_english, models)
    if model is None:
        return _by_similarity(case, models), True
    (logits,) = model.logits([features.pair_of(case)])
    return Linear(**fitted["score"]).chance(features.features_of(case, logits, model.labels)), False


def _by_similarity(case: Case, models: Models) -> float:
    """The score without an entailment model: the cosine with the nearest statement.

    Vectors barely reflect negation or figures, so it is 0 unless both agree with that statement.
    """
    claim, language = case.claim, case.language
    (nearest, *_), cosine = evidence.by_meaning(
        claim, language, case.found, models.multilingual_embedder
    )
    known = (*case.working.given, *case.working.computed)
    own = [figure for figure in figures(claim, language) if figure not in known]
    differs = is_negative(claim, language) != is_negative(nearest.text, nearest.language)
    if differs or case.misplaced or case.reversed or unstated(own, [nearest]):
        return 0.0
    return min(max(0.5 + cosine - _MIN_COSINE, 0.0), 1.0)


def _verdict(score: float, is_worked_out: bool, reason: str) -> Verdict:
    score = math.floor(score * 10_000) / 10_000  # never rounded up to 0.5
    if score < 0.5:
        return Verdict(False, score, reason=reason)
    return Verdict(True, score, kind="worked_out" if is_worked_out else "stated")


def _reason(case: Case) -> str:
    """The likeliest cause, for a sentence that no exact check objects to."""
    if names := case.new_names():
        return lacking(names[0])
    return _NOT_SAID
