"""Decides, from fitted weights, which passage answers a question and how sure that is.

A softmax ranks the passages. Two logistic models then give the chance that the documents cover
the question, and the chance that the best passage is the answer. docs/judge.md has the method.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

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
from postilla.models.weights import Features, Fitted, Linear
from postilla.settings import Settings
from postilla.text.passages import as_read
from postilla.text.questions import codes_in, holds_codes, subject_terms
from postilla.text.terms import query_terms, terms
from postilla.types import Explanation, Fact, Outcome, Search

# Passages with this much of the best one's vote answer about as well, for somebody.
_NEAR_EQUAL = 0.1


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

    def explanation(self) -> Explanation:
        passages = tuple((c.hit.source, c.match.passage.section, c.share) for c in self.candidates)
        return Explanation(
            self.search, self.outcome, self.confidence, self.certainty, passages, self.evidence,
            self.rule,
        )  # fmt: skip


def judge(
    search: Search, facts: Sequence[Fact], models: Models, family: str, settings: Settings
) -> Judgement:
    if not search.hits:
        return Judgement(search, rule="no document could be searched")
    if search.inquiry.wants_overview:
        opening = Candidate(*search.passages[0], {}, 1.0)
        return Judgement(search, "sure", 1.0, 1.0, [opening], rule="it asks for a file by name")
    reads_english = family == "english" or is_english(search)
    fitted = models.weights.judge("english" if reads_english else family)
    candidates = [
        replace(one, features=_trusted(one.features, fitted, models))
        for one in candidates_of(search, models, reads_english)
    ]
    coded = _with_codes(search, candidates)
    ranked = _for_the_case(rank(coded or candidates, fitted.rank), facts, search)
    ranked, features = read_closely(search, ranked, models, reads_english)
    features = _trusted(features, fitted, models)
    confidence = fitted.covered.chance(features)
    certainty = min(fitted.right.chance(features), confidence)

    # Some things are plain facts, which the models see poorly.
    rule, missing = None, unmentioned(search)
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
    return Judgement(search, outcome, confidence, certainty, ranked, evidence, rule, missing)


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
    features = _trusted(context_features(alone, in_context, models), fitted, models)
    if not in_context.inquiry.earlier:
        return fitted.scenario.chance(features)
    # One word always finds something alone: "contractors" finds their definition. If it is
    # found with the history too, that is the more exact question.
    language = alone.inquiry.language
    own = terms(alone.inquiry.question, language)
    narrows = len(own) == 1 and own[0] in terms(as_read(*in_context.passages[0]), language)
    return max(fitted.follows.chance(features), 0.5 * narrows)


def _trusted(features: Features, fitted: Fitted, models: Models) -> Features:
    """Without the scores of any model but the fitted one, since their scale is not known."""
    others = tuple(r for r, name in fitted.models.items() if getattr(models.names, r) != name)
    return {name: math.nan if name.startswith(others) else x for name, x in features.items()}


def _with_codes(search: Search, candidates: Sequence[Candidate]) -> list[Candidate] | None:
    """Those that hold every code of the question, such as RULE-A002; None if it has none."""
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


def _for_the_case(
    ranked: list[Candidate], facts: Sequence[Fact], search: Search
) -> list[Candidate]:
    """The rule for the case that is meant takes the votes of the rules for other cases.

    The case is what a fragment such as "And for contractors?" adds, or what memory holds.
    """
    inquiry, best = search.inquiry, ranked[0]
    if inquiry.is_fragment:
        case, rivals = (
            inquiry.question,
            [one for one in ranked if one.hit.source == best.hit.source],
        )
    elif facts:
        case = " ".join(fact.content for fact in facts)
        rivals = [one for one in ranked if one.share >= _NEAR_EQUAL * best.share]
    else:
        return ranked

    def fit(candidate: Candidate) -> int:
        language = candidate.hit.document.language
        named = set(query_terms(case, inquiry.language, [language]))
        heading = candidate.match.passage.section
        text = "" if inquiry.is_fragment else as_read(candidate.hit, candidate.match)
        return len(named.intersection(terms(f"{heading} {text}", language)))

    fittest = max(rivals, key=fit)
    beaten = [one for one in rivals if fit(one) < fit(fittest)]
    first = replace(fittest, share=fittest.share + sum(one.share for one in beaten))
    rest = (replace(one, share=0) if one in beaten else one for one in ranked if one is not fittest)
    return [first, *rest]
