"""The evidence that the judge weighs, as named numbers. Nothing here decides anything."""

import math
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from postilla.answer.units import Unit, units_in
from postilla.models.suite import Models
from postilla.models.weights import Features
from postilla.text.figures import figures
from postilla.text.passages import as_read
from postilla.text.questions import asks_for_fact, parted
from postilla.text.terms import terms
from postilla.types import Hit, Match, Search

# How many passages the judge weighs. A scenario is slow to read beside each of them.
_CANDIDATES, _SCENARIO_CANDIDATES = 6, 3
_QUOTABLE = 3
_LONGEST_QUESTION = 110  # words; of a longer one, the chooser reads the end
# In a larger home some chunk is near any question by chance, so the size is a feature. It is kept
# within the sizes that the weights were fitted on.
_SMALL_HOME, _LARGE_HOME = 150, 1000
_POOR_FIT, _USUAL_LOSS = -5, 6  # in the re-ranker's logits
_MAX_KEY_PHRASE_WORDS = 8
NAME = re.compile(r"(?<=[\w,] )[A-ZÀ-Þ][A-Za-zÀ-ÿ]{2,}\b")
NEGATION = re.compile(r"\b(not|no|never|cannot|without|non|mai|senza)\b|n['’]t\b", re.IGNORECASE)

# What a feature is evidence of, by the first word of its name, as --explain words it.
KINDS = {
    "chooser": "the chooser's reading",
    "reranker": "the re-ranker's reading",
    "reader": "words that answer",
    "embedder": "closeness in meaning",
    "words": "shared and missing words",
    "lead": "the lead over other passages",
    "size": "the size of the collection",
    "shape": "the form of question and passage",
}


@dataclass(frozen=True, slots=True)
class Candidate:
    hit: Hit
    match: Match
    features: Features
    share: float = 0.0  # of the judge's vote
    sentences: Mapping[Unit, float] = field(default_factory=dict)  # the re-ranker's logits
    key_phrase: str = ""  # the words that the reader took for the answer


def is_english(search: Search) -> bool:
    """Whether the English-only models can read both sides."""
    languages = {hit.document.language for hit, _ in search.passages[:_QUOTABLE]}
    return languages | {search.inquiry.language} == {"en"}


def candidates_of(search: Search, models: Models, reads_english: bool) -> list[Candidate]:
    """The best passages of a search, each with what can be known of it alone."""
    inquiry = search.inquiry
    passages = search.passages[: _SCENARIO_CANDIDATES if inquiry.has_scenario else _CANDIDATES]
    texts = [as_read(*passage) for passage in passages]
    chosen = [math.nan] * len(texts)
    if reads_english and (chooser := models.chooser):
        chosen = chooser.relevance(" ".join(inquiry.whole.split()[-_LONGEST_QUESTION:]), texts)
    unread = [t for t, (_, match) in zip(texts, passages, strict=True) if match.relevance is None]
    late = iter(models.reranker.relevance(inquiry.focus, unread))
    scores = [match.score for _, match in search.passages[:10]]
    votes = [math.exp((score - scores[0]) / 3) for score in scores]
    found = []
    for (hit, match), text, logit in zip(passages, texts, chosen, strict=True):
        relevance = next(late) if match.relevance is None else match.relevance
        own = [
            v for v, (h, _) in zip(votes, search.passages, strict=False) if h.source == hit.source
        ]
        features = {
            "chooser": logit,
            "reranker": relevance,
            "reranker_in_scenario": relevance * inquiry.has_scenario,
            "embedder": match.similarity,
            "lead_fused": match.fused,
            "lead_document": sum(own) / sum(votes),
            "words_in_passage": coverage(search, hit, text),
            "words_in_heading": coverage(search, hit, text.partition("\n")[0]),
            "words_in_chunk": coverage(search, hit, f"{text} {hit.text}"),
            "words_of_follow_up": coverage(search, hit, text, own=True) if inquiry.earlier else 0,
            "shape_length": math.log(5 + len(match.passage.text.split())),
            "shape_figures": float(bool(figures(match.passage.text, hit.document.language))),
        }
        found.append(Candidate(hit, match, features))
    return found


def read_closely(
    search: Search, ranked: Sequence[Candidate], models: Models, reads_english: bool
) -> tuple[list[Candidate], Features]:
    """The candidates with their sentences scored, and the evidence about the whole question."""
    inquiry, best = search.inquiry, ranked[0]
    closely = ranked[: 1 if inquiry.has_scenario else _QUOTABLE]
    units = [units_in(one.hit, one.match) for one in closely]
    texts = [unit.in_context() for own in units for unit in own]
    with ThreadPoolExecutor(1) as beside:  # the reader has one text, so it fills only one core
        reading = beside.submit(_read, search, best, models, reads_english)
        logits = iter(models.reranker.relevance(inquiry.focus, texts))
    margin, key_phrase = reading.result()
    read = [
        replace(one, sentences={unit: next(logits) for unit in own})
        for one, own in zip(closely, units, strict=True)
    ]
    read[0] = replace(read[0], key_phrase=key_phrase)
    passage, own = as_read(best.hit, best.match), best.features
    asked = parted(inquiry.question)[1]
    wants_fact = asks_for_fact(asked)
    is_table = any(unit.kind == "row" for unit in units[0])
    spreads = [search.spread.get(term, 0) for term in terms(inquiry.focus, inquiry.language)] or [1]
    counted = {figure.value for figure in figures(asked, inquiry.language)}
    stated = {figure.value for figure in figures(passage, best.hit.document.language)}
    elsewhere = [one.share for one in ranked if one.hit.source != best.hit.source]
    is_translated = best.hit.document.language != inquiry.language
    # A passage may have all the question's words and still lack the fact, which only the reader
    # model can tell. So the reader's margin is also weighed by how many of the words are there.
    echo = (wants_fact and not is_table) * own["words_in_passage"] ** 2
    features = {
        **own,
        "chooser_best": max(one.features["chooser"] for one in ranked),
        "chooser_mean": sum(one.features["chooser"] for one in ranked) / len(ranked),
        "reranker_best": max(one.features["reranker"] for one in ranked),
        "reranker_sentence": max(read[0].sentences.values(), default=own["reranker"]),
        "embedder_best": max(match.similarity for _, match in search.passages),
        "reader": margin,
        "reader_of_fact": margin * (wants_fact and not is_table),
        "reader_against_echo": min(margin, 0) * echo,
        "reader_for_echo": max(margin, 0) * echo,
        "words_echoed": echo,
        "lead_share": best.share,
        "lead_elsewhere": sum(elsewhere),
        "words_unknown": math.nan if is_translated else spreads.count(0) / len(spreads),
        "words_unnamed": min(len(unmentioned(search)), 2),
        "words_uncounted": float(bool(counted - stated)),
        "words_negated": float(bool(NEGATION.search(asked)) and not NEGATION.search(passage)),
        "shape_question": math.log(len(inquiry.question.split())),
        "shape_fact": float(wants_fact),
        "shape_table": float(is_table),
        "shape_scenario": float(inquiry.has_scenario),
        "size": math.log(min(max(search.chunks, _SMALL_HOME), _LARGE_HOME)),
        "shape_follow_up": float(bool(inquiry.earlier)),
    }
    return [*read, *ranked[len(read) :]], features


def context_features(alone: Search, in_context: Search, models: Models) -> Features:
    """How a question does by itself, against how it does with what was said before it."""
    inquiry = alone.inquiry
    before = in_context.inquiry.earlier or parted(in_context.inquiry.question)[0]
    (own_hit, own_match), (hit, match) = alone.passages[0], in_context.passages[0]
    own_text, text = as_read(own_hit, own_match), as_read(hit, match)
    pairs = [(inquiry.focus, own_text), (inquiry.focus, text), (before, own_text)]
    if in_context.inquiry.earlier:
        pairs += [(in_context.inquiry.whole, text), (before, text)]
    logits = models.reranker.logits(pairs)[:, -1].tolist()
    vectors = models.embedder.embed_queries([inquiry.question, before])
    spreads = [alone.spread.get(term, 0) for term in terms(inquiry.question, inquiry.language)]
    subject = " ".join(f"{one.title} {one.text}" for one in in_context.hits[:2])
    features = {
        "reranker_alone": logits[0],
        "reranker_in_context": logits[1],
        "reranker_of_context": logits[2],
        "embedder_alone": own_match.similarity,
        "embedder_in_context": match.similarity,
        "embedder_between": float(vectors[0] @ vectors[1]),
        "lead_alone": own_match.fused,
        "lead_same_document": float(own_hit.source == hit.source),
        "words_alone": coverage(alone, own_hit, own_text),
        "words_in_context": coverage(alone, hit, subject),
        "words_rare": math.log1p(sum(map(rarity, spreads))),
        "words_unknown": min(spreads.count(0), 2),
    }
    if in_context.inquiry.earlier:
        return features | {
            "reranker_together": logits[3],
            "reranker_before": logits[4],
            "reranker_alone_well": max(logits[0] - _POOR_FIT, 0),
            # A follow-up adds to the question before it; a change of subject spoils its fit.
            "lead_lost": max(logits[4] - logits[3] - _USUAL_LOSS, 0),
        }
    return features | {
        "shape_terms": math.log1p(len(spreads)),
        "shape_question": math.log(len(inquiry.question.split())),
        "shape_before": math.log1p(len(before.split())),
    }


def unmentioned(search: Search) -> list[str]:
    """The names that the question asks about, and that no hit holds."""
    inquiry, hits = search.inquiry, search.hits
    asked = parted(inquiry.question)[1]
    if asked.istitle() or asked.isupper() or hits[0].document.language != inquiry.language:
        return []
    if not (names := NAME.findall(asked)):
        return []
    texts = (f"{hit.source} {hit.title} {hit.section} {hit.text}" for hit in hits)
    held = set(terms(" ".join(texts), inquiry.language))
    return [name for name in dict.fromkeys(names) if not held >= set(terms(name, inquiry.language))]


def _read(
    search: Search, best: Candidate, models: Models, reads_english: bool
) -> tuple[float, str]:
    """How far the reader prefers some words of the passage to "no answer", and those words."""
    if search.inquiry.has_scenario:
        return 0.0, ""
    if not (reads_english and (reader := models.reader)):
        return math.nan, ""
    text = as_read(best.hit, best.match)
    (found,) = reader.find(search.inquiry.whole, [text])
    if found is None:
        return math.nan, ""
    phrase = text[found.start : found.end]
    is_key = found.margin > 0 and len(phrase.split()) <= _MAX_KEY_PHRASE_WORDS
    return found.margin, phrase if is_key else ""


def rarity(spread: int) -> float:
    return 1 / math.sqrt(1 + spread)


def coverage(search: Search, hit: Hit, text: str, own: bool = False) -> float:
    """The share of the question's terms that the text holds, the rarer counting more."""
    inquiry = search.inquiry
    if hit.document.language != inquiry.language:
        return math.nan
    asked = set(
        terms(inquiry.question if own else f"{inquiry.focus} {inquiry.question}", inquiry.language)
    )
    weights = {term: rarity(search.spread.get(term, 1)) for term in sorted(asked)}
    held = asked.intersection(terms(text, inquiry.language))
    return math.fsum(weights[term] for term in held) / (math.fsum(weights.values()) or 1)
