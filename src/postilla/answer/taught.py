"""Whether a question asks what a taught question asks. docs/teaching.md has the method.

Three fitted models each see more evidence than the one before, and most pairs fail an early one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from postilla.answer.cases import values_in
from postilla.answer.features import NAME, NEGATION, rarity
from postilla.models.suite import Models
from postilla.models.weights import Features
from postilla.text.figures import Figure, figures
from postilla.text.passages import as_read
from postilla.text.terms import terms, words
from postilla.types import Search

# The chances that a pair must reach at each stage: `first_impression`, `skim` and `read`.
FLOORS = (0.03, 0.1, 0.65)
# Nearly all unrelated questions get less than this logit for a taught entry. The re-ranker's scale
# ends soon below it, so a linear model would let weaker evidence outvote it.
UNRELATED = -8.0
_READ_WORDS = 70  # of a question or a passage
_NEGATING = ("un", "non", "in", "dis")


@dataclass(frozen=True, slots=True)
class Pair:
    """The question of a search, and a taught one."""

    search: Search
    taught: str
    passage: str  # the taught quote, under its headings
    cosine: float  # between the two questions


def first_impression(pair: Pair, models: Models, family: str) -> float:
    """The chance from words and vectors alone; 0 if the pair is hopeless."""
    matcher = models.weights.matcher(family)
    chance = matcher.stages[0].chance(models.trusted(glance(pair), matcher.models))
    return chance if chance >= FLOORS[0] and not plain_difference(pair) else 0.0


def same_question(pair: Pair, models: Models, family: str) -> float:
    """The chance that they ask the same; 0 if it is too low to answer on."""
    matcher, features = models.weights.matcher(family), dict(glance(pair))
    for more, stage, floor in zip((skim, read), matcher.stages[1:], FLOORS[1:], strict=True):
        features |= more(pair, models)
        trusted = models.trusted(features, matcher.models)
        if (chance := stage.chance(trusted)) < floor or trusted["reranker_entry"] < UNRELATED:
            return 0.0
    return chance


def plain_difference(pair: Pair) -> str | None:
    """What sets two like questions apart, of the kinds that the models see poorly."""
    asked, taught, language = (
        pair.search.inquiry.question,
        pair.taught,
        pair.search.inquiry.language,
    )
    ours, theirs = figures(asked, language), figures(taught, language)
    if _kinds_apart(ours, theirs) & _kinds_apart(theirs, ours):
        return "figure"
    cases, own_cases = (set(values_in(text, language)) for text in (asked, taught))
    is_unquoted = cases - own_cases - set(values_in(pair.passage, language))
    if is_unquoted or (cases and own_cases and cases != own_cases):
        return "case"
    shared, new, dropped, strange = _terms(pair)
    if _names(asked, language) & strange and _names(taught, language) & dropped:
        return "name"
    is_close = len(shared) >= max(len(new), len(dropped)) <= 2
    negated = {prefix + term for prefix in _NEGATING for term in new | dropped}
    if is_close and (negated & (new | dropped) or (_one_negates(pair) and not (new and dropped))):
        return "negation"
    # One word has replaced a word of the quote, and the documents have a section about it.
    headings = " ".join(match.passage.section for _, match in pair.search.passages[:3])
    is_swap = len(dropped) == 1 and dropped <= set(terms(pair.passage, language))
    if is_close and is_swap and strange.intersection(terms(headings, language)):
        return "subject"
    return None


def glance(pair: Pair) -> Features:
    search, inquiry = pair.search, pair.search.inquiry
    shared, new, dropped, strange = _terms(pair)
    weights = {term: rarity(search.spread.get(term, 1)) for term in shared | new}

    def share(some: set[str]) -> float:
        return math.fsum(weights[term] for term in some) / (math.fsum(weights.values()) or 1)

    said, told = words(inquiry.question)[-_READ_WORDS:], words(pair.taught)[-_READ_WORDS:]
    in_order = SequenceMatcher(None, said, told).ratio()
    in_common = 2 * len(set(said) & set(told)) / (len(set(said)) + len(set(told)))
    return {
        "embedder": pair.cosine,
        "embedder_lead": pair.cosine - max(match.similarity for _, match in search.passages),
        "words_shared": share(shared),
        "words_quoted": share(new - strange),
        "words_in_rival": share(strange.intersection(terms(_rival(search), inquiry.language))),
        "words_unknown": share({term for term in strange if not search.spread.get(term, 1)}),
        "words_in_common": in_common,
        "words_in_order": in_order,
        "words_swapped": in_order * bool(strange and dropped),
        "words_name_dropped": float(bool(_names(pair.taught, inquiry.language) & dropped)),
        "words_negated": in_common * _one_negates(pair),
        "shape_asked": math.log(len(said)),
        "shape_taught": math.log(len(told)),
    }


def skim(pair: Pair, models: Models) -> Features:
    """Scores the question against the taught one, set as a heading over its quote like an FAQ."""
    asked, taught, passage, _ = _texts(pair)
    return _scored(models, entry=(asked, f"{taught}\n{passage}"), back=(taught, asked))


def read(pair: Pair, models: Models) -> Features:
    """Scores both questions on other texts: two wordings of one question should score alike."""
    asked, taught, passage, rival = _texts(pair)
    return _scored(
        models,
        forward=(asked, taught),
        quote=(asked, passage),
        rival=(asked, rival),
        own_rival=(taught, rival),
    )


def _scored(models: Models, **pairs: tuple[str, str]) -> Features:
    logits = models.reranker.logits(list(pairs.values()))[:, -1].tolist()
    return {f"reranker_{name}": logit for name, logit in zip(pairs, logits, strict=True)}


def _texts(pair: Pair) -> Sequence[str]:
    """The ends of the two questions, and the openings of the quote and of its rival."""
    questions = (pair.search.inquiry.question, pair.taught)
    return [
        *(" ".join(text.split()[-_READ_WORDS:]) for text in questions),
        *(" ".join(text.split(" ")[:_READ_WORDS]) for text in (pair.passage, _rival(pair.search))),
    ]


def _rival(search: Search) -> str:
    """The passage that the question finds by itself, before any re-ranking."""
    return as_read(*max(search.passages, key=lambda found: found[1].fused))


def _terms(pair: Pair) -> tuple[set[str], set[str], set[str], set[str]]:
    """Shared by both, new in the asked one, dropped from the taught, and new to the quote too."""
    inquiry = pair.search.inquiry
    ours, theirs, quoted = (
        set(terms(text, inquiry.language)) for text in (inquiry.question, pair.taught, pair.passage)
    )
    return ours & theirs, ours - theirs, theirs - ours, ours - theirs - quoted


def _kinds_apart(ours: Sequence[Figure], theirs: Sequence[Figure]) -> set[str]:
    """The kinds of our figures that they lack. What a bare number counts may be worded freely."""

    def is_same(one: Figure, other: Figure) -> bool:
        digits = ["".join(filter(str.isdigit, own.text)) for own in (one, other)]
        is_like = one.value == other.value or digits[0] == digits[1] != ""  # 401k and 401(k)
        return one == other or (is_like and "count" in (one.kind, other.kind))

    return {one.kind for one in ours if not any(is_same(one, other) for other in theirs)}


def _names(text: str, language: str) -> set[str]:
    return set(terms(" ".join(NAME.findall(text)), language))


def _one_negates(pair: Pair) -> bool:
    return bool(NEGATION.search(pair.search.inquiry.question)) != bool(NEGATION.search(pair.taught))
