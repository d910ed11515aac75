"""Decides, from fitted weights, which passage answers a question and how sure that is.

A softmax ranks the passages. Two logistic models then give the chance that the documents cover
the question, and the chance that the best passage is the answer. docs/judge.md has the method.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from postilla.answer.cases import Option, options_of
from postilla.answer.features import (
    KINDS,
    Candidate,
    candidates_of,
    context_features,
    is_english,
    read_closely,
    unmentioned,
)
from postilla.models.suite import Models
from postilla.models.weights import Fitted, Linear
from postilla.settings import Settings
from postilla.text.passages import as_read
from postilla.text.questions import codes_in, holds_codes, subject_terms
from postilla.text.terms import query_terms, terms
from postilla.types import CONTEXT_KEPT, Case, Citation, Explanation, Outcome, Search

# A passage is quoted first if it has this chance of being the asker's own rule; or else second, if
# it has the lower chance.
_THEIR_RULE, _MAYBE_THEIR_RULE = 0.5, 0.3


@dataclass(frozen=True, slots=True)
class Judgement:
    search: Search
    outcome: Outcome = "refused"
    confidence: float = 0.0  # that the documents cover the question
    certainty: float = 0.0  # that the best passage answers it
    candidates: Sequence[Candidate] = ()  # best first
    evidence: Mapping[str, float] = field(default_factory=dict)
    rule: str | None = None
    unmentioned: Sequence[str] = ()
    cases: Sequence[Case] = ()  # of the asker, that chose the best passage
    taught: bool = False  # an administrator chose it

    def best_document_in(self, citations: Sequence[Citation]) -> bool:
        """Whether any citation is from the best passage's document.

        This is enough for a language model's answer to be sure: it also reads around the passage.
        """
        return any(one.document == self.candidates[0].hit.document.id for one in citations)

    def best_passage_in(self, citations: Sequence[Citation]) -> bool:
        """Whether any citation overlaps the best passage itself, as a taught answer's must."""
        passage = self.candidates[0].match.passage
        return self.best_document_in(
            [one for one in citations if one.start < passage.end and one.end > passage.start]
        )

    def explanation(self) -> Explanation:
        passages = tuple((c.hit.source, c.match.passage.section, c.share) for c in self.candidates)
        return Explanation(
            self.search, self.outcome, self.confidence, self.certainty, passages, self.evidence,
            self.rule,
        )  # fmt: skip


def judge(search: Search, models: Models, family: str, settings: Settings) -> Judgement:
    if not search.hits:
        return Judgement(search, rule="no document could be searched")
    if search.inquiry.wants_overview:
        opening = Candidate(*search.passages[0], {}, 1.0)
        return Judgement(search, "sure", 1.0, 1.0, [opening], rule="it asks for a file by name")
    reads_english = family == "english" or is_english(search)
    fitted = models.weights.judge("english" if reads_english else family)
    candidates = [
        replace(one, features=models.trusted(one.features, fitted.models))
        for one in candidates_of(search, models, reads_english)
    ]
    coded = _with_codes(search, candidates)
    ranked = _for_the_fragment(rank(coded or candidates, fitted.rank), search)
    ranked, features = read_closely(search, ranked, models, reads_english)
    features = models.trusted(features, fitted.models)
    confidence = fitted.covered.chance(features)
    certainty = min(fitted.right.chance(features), confidence)

    cases: Sequence[Case] = ()
    rule, missing = None, unmentioned(search)
    if search.cases and coded is None:
        options = options_of(search, ranked, confidence, models, reads_english)
        chance, option = _likeliest(options, fitted, models)
        is_best = option and option.candidate.match is ranked[0].match
        if option and chance >= _THEIR_RULE:
            ranked, cases = _with(option.candidate, chance, ranked), option.cases
            certainty = max(chance, certainty) if is_best else chance
            confidence = max(confidence, certainty)
            rule = f"the asker's case is “{', '.join(case.value for case in cases)}”"
        elif option and chance >= _MAYBE_THEIR_RULE and not is_best:
            theirs, usual, *rest = _with(option.candidate, chance, ranked)
            ranked, certainty = [usual, theirs, *rest], min(certainty, 1 - chance)

    # Codes and names can be matched exactly, and the models judge them poorly.
    if coded is not None:
        confidence, certainty = (1.0, ranked[0].share) if coded else (0.0, 0.0)
        rule = "a passage has its code" if coded else "no passage has its code"
    elif missing or search.inquiry.is_guess:
        certainty = min(certainty, 0.5)
        rule = f"no passage names {missing[0]}" if missing else "an acronym was guessed"

    if confidence < 0.5 and coded is None and _is_headed_so(search, ranked[0]):
        confidence, rule = 0.5, "a heading has all its words"

    outcome: Outcome = "sure" if certainty >= settings.sure_threshold else "unsure"
    if confidence < settings.refusal_threshold:
        outcome = "refused"
    evidence: Counter[str] = Counter()
    for name, term in (
        (fitted.covered if outcome == "refused" else fitted.right).terms(features).items()
    ):
        evidence.update({KINDS[name.partition("_")[0]]: term})
    return Judgement(search, outcome, confidence, certainty, ranked, evidence, rule, missing, cases)


def rank(candidates: Sequence[Candidate], weights: Linear) -> list[Candidate]:
    odds = [weights.odds(candidate.features) for candidate in candidates]
    votes = [math.exp(one - max(odds)) for one in odds]
    shared = (replace(c, share=v / sum(votes)) for c, v in zip(candidates, votes, strict=True))
    return sorted(shared, key=lambda candidate: -candidate.share)


def needs_context(alone: Search, in_context: Search, models: Models, family: str) -> float:
    """The chance that a question leans on the turn, or the sentences, before it."""
    if not (alone.hits and in_context.hits):
        return 1.0
    fitted = models.weights.judge(family)
    features = models.trusted(context_features(alone, in_context, models), fitted.models)
    if not in_context.inquiry.earlier:
        return fitted.scenario.chance(features)
    # A one-word question always finds something alone: "contractors" finds their definition. If
    # the search with the history also finds that word, the history is kept.
    language = alone.inquiry.language
    own = terms(alone.inquiry.question, language)
    narrows = len(own) == 1 and own[0] in terms(as_read(*in_context.passages[0]), language)
    return max(fitted.follows.chance(features), CONTEXT_KEPT * narrows)


def _likeliest(
    options: Sequence[Option], fitted: Fitted, models: Models
) -> tuple[float, Option | None]:
    """A softmax over the passages, and over "the usual rule holds", whose log-odds are 0."""
    if not options:
        return 0.0, None
    weights = models.weights.cases
    votes = [math.exp(weights.odds(models.trusted(one.features, fitted.models))) for one in options]
    return max(votes) / (1 + sum(votes)), options[votes.index(max(votes))]


def _with(chosen: Candidate, share: float, ranked: Sequence[Candidate]) -> list[Candidate]:
    rest = (one for one in ranked if one.match is not chosen.match)
    return [replace(chosen, share=share), *(replace(c, share=c.share * (1 - share)) for c in rest)]


def _with_codes(search: Search, candidates: Sequence[Candidate]) -> list[Candidate] | None:
    """The candidates that hold every code of the question, like RULE-A002; None if it has none."""
    codes = codes_in(search.inquiry.focus)
    if not codes or search.inquiry.source:
        return None
    return [one for one in candidates if holds_codes(as_read(one.hit, one.match), codes)]


def _is_headed_so(search: Search, best: Candidate) -> bool:
    """Whether the passage's headings hold all that is asked, as for "List the offices"."""
    inquiry = search.inquiry
    headings = as_read(best.hit, best.match).partition("\n")[0]
    asked = subject_terms(inquiry.whole, inquiry.language)
    return bool(asked) and asked.issubset(terms(headings, inquiry.language))


def _for_the_fragment(ranked: list[Candidate], search: Search) -> list[Candidate]:
    """After "And for contractors?", ranks first the section whose heading has those words.

    It takes the shares of the same document's passages whose headings fit less well.
    """
    inquiry, best = search.inquiry, ranked[0]
    if not inquiry.is_fragment:
        return ranked
    rivals = [one for one in ranked if one.hit.source == best.hit.source]

    def fit(candidate: Candidate) -> int:
        language = candidate.hit.document.language
        named = set(query_terms(inquiry.question, inquiry.language, [language]))
        return len(named.intersection(terms(candidate.match.passage.section, language)))

    fittest = max(rivals, key=fit)
    beaten = [one for one in rivals if fit(one) < fit(fittest)]
    first = replace(fittest, share=fittest.share + sum(one.share for one in beaten))
    rest = (replace(one, share=0) if one in beaten else one for one in ranked if one is not fittest)
    return [first, *rest]
