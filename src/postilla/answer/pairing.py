"""Proposes pairs of sentences from two documents that may be about one thing. It runs no model."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from postilla.answer.check.negation import is_negative
from postilla.answer.check.statements import stems
from postilla.answer.conflicts import measure_of
from postilla.answer.units import Unit, units_of
from postilla.store.records import Audience, Stored
from postilla.text.figures import Figure, figures
from postilla.text.terms import terms
from postilla.types import Hit

_FEWEST_WORDS, _FEWEST_WORDS_UNENDED = 4, 7
_HEADING_WEIGHT = 0.5
_NEAR_PASSAGES, _ALIKE_RULES = 4, 8
_COMMON = 0.05  # a term in a larger share of the sentences finds no partner by itself
_BLOCK = 512  # passages compared at a time, which bounds the memory
_WORD = re.compile(r"[^\W\d_]+")
_NAME_IN_PROSE = re.compile(r"(?<=[a-zà-ù,] )[A-ZÀ-Ù][^\W\d_]+")


@dataclass(frozen=True, eq=False)
class Rule:
    """A sentence, list item or table row."""

    unit: Unit
    document: int
    passage: int  # its row among the vectors

    @cached_property
    def _lines(self) -> list[str]:
        return self.unit.in_context().split("\n", 1)

    @property
    def heading(self) -> str:
        return self._lines[0]

    @cached_property
    def text(self) -> str:
        """Readable alone: an item follows its lead-in, and a cell its column's name."""
        return " ".join(self._lines[1].split())

    @property
    def language(self) -> str:
        return self.unit.hit.document.language

    @cached_property
    def figures(self) -> list[Figure]:
        return [figure for figure in figures(self.text, self.language) if figure.unit]

    @cached_property
    def is_negative(self) -> bool:
        return is_negative(self.text, self.language)


class Pair(NamedTuple):
    first: Rule
    second: Rule
    likeness: float  # the cosine of their terms, and half that of their passages

    @property
    def rules(self) -> tuple[Rule, Rule]:
        return self.first, self.second

    def clashes(self) -> list[tuple[Figure, Figure]]:
        """Figures of one measure that only one rule has, each beside its likeliest counterpart."""
        ours = [figure for figure in self.first.figures if figure not in self.second.figures]
        theirs = [figure for figure in self.second.figures if figure not in self.first.figures]
        options = [(a, b) for a in ours for b in theirs if measure_of(a) == measure_of(b)]
        found: list[tuple[Figure, Figure]] = []
        for one, other in sorted(options, key=lambda pair: pair[0].unit != pair[1].unit):
            if all(one is not a and other is not b for a, b in found):
                found.append((one, other))
        return found


class Collection:
    """The rules of some documents, with their terms and their passages' vectors."""

    def __init__(self, documents: Sequence[Stored]) -> None:
        self.rules = list(_rules(documents))
        self._audiences = [Audience.of(one.document) for one in documents]
        vectors = np.array([v for one in documents for v in one.vectors], np.float32)
        # Subtracting the mean gives the cosines a similar spread, whichever the embedder.
        vectors -= vectors.mean(0)
        self._vectors = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
        self._weights = _term_weights(self.rules)

    def pairs(self) -> list[Pair]:
        """Rules that are worded alike or stand in like passages, the most alike first."""
        found = []
        for one, other in sorted({*self._alike(), *self._near()}):
            first, second = self.rules[one], self.rules[other]
            if first.text != second.text:
                subject = float(self._vectors[first.passage] @ self._vectors[second.passage])
                found.append(Pair(first, second, self._wording(one, other) + subject / 2))
        return sorted(found, key=lambda pair: -pair.likeness)

    def has_same_readers(self, pair: Pair) -> bool:
        """False if nobody may see both, or if their headings name two cases, such as countries."""
        ours, theirs = (self._audiences[rule.document] for rule in pair.rules)
        if ours.shared_with(theirs) is None:
            return False
        headings = [set(_WORD.findall(rule.heading)) for rule in pair.rules]
        said = [{w.lower() for w in _WORD.findall(f"{r.heading} {r.text}")} for r in pair.rules]
        own = [
            {
                word
                for word in words
                if word.lower() not in other and word.lower() not in self._plain
            }
            for words, other in zip(headings, said[::-1], strict=True)
        ]
        # A heading capitalises any word. It is a name if prose does too, or if little else differs.
        rest = [
            set(terms(" ".join(words - names), rule.language))
            for words, names, rule in zip(headings, own, pair.rules, strict=True)
        ]
        are_sisters = bool(rest[0]) and rest[0] == rest[1]
        return not all(names if are_sisters else names & self._names for names in own)

    @cached_property
    def _plain(self) -> set[str]:
        return {word for rule in self.rules for word in _WORD.findall(rule.text) if word.islower()}

    @cached_property
    def _names(self) -> set[str]:
        """Without acronyms of three letters or more, which mostly name a subject."""
        found = {name for rule in self.rules for name in _NAME_IN_PROSE.findall(rule.text)}
        return {name for name in found if len(name) == 2 or not name.isupper()}

    def _wording(self, one: int, other: int) -> float:
        ours, theirs = self._weights[one], self._weights[other]
        return sum(ours[term] * theirs[term] for term in ours.keys() & theirs.keys())

    def _alike(self) -> Iterator[tuple[int, int]]:
        listed: dict[str, list[int]] = defaultdict(list)
        for number, own in enumerate(self._weights):
            for term in own:
                listed[term].append(number)
        postings = {
            term: (np.array(numbers), np.array([self._weights[n][term] for n in numbers]))
            for term, numbers in listed.items()
            if 1 < len(numbers) <= max(_COMMON * len(self.rules), 200)
        }
        documents = np.array([rule.document for rule in self.rules])
        for number, own in enumerate(self._weights):
            if shared := [term for term in own if term in postings]:
                others = np.concatenate([postings[term][0] for term in shared])
                products = np.concatenate([own[term] * postings[term][1] for term in shared])
                others, places = np.unique(others, return_inverse=True)
                scores = np.bincount(places, products) * (documents[others] != documents[number])
                for other in others[_best(scores, _ALIKE_RULES)].tolist():
                    yield min(number, other), max(number, other)

    def _near(self) -> Iterator[tuple[int, int]]:
        """Rules with figures, which need share no word, nor even a language."""
        counting: dict[int, list[int]] = defaultdict(list)
        for number, rule in enumerate(self.rules):
            if rule.figures:
                counting[rule.passage].append(number)
        passages = list(counting)
        vectors = self._vectors[passages]
        documents = np.array([self.rules[counting[p][0]].document for p in passages])
        for start in range(0, len(passages), _BLOCK):
            for row, cosines in enumerate(vectors[start : start + _BLOCK] @ vectors.T, start):
                for near in _best(cosines * (documents != documents[row]), _NEAR_PASSAGES):
                    for one in counting[passages[row]]:
                        for other in counting[passages[near]]:
                            yield min(one, other), max(one, other)


def _rules(documents: Sequence[Stored]) -> Iterator[Rule]:
    row = 0
    for number, stored in enumerate(documents):
        for chunk in stored.chunks:
            units = units_of(Hit(stored.document, chunk, (), 0))
            for start, end in chunk.passages:
                for unit in units:
                    if start < unit.excerpt.end <= end and _may_be_a_rule(unit):
                        yield Rule(unit, number, row)
                row += 1


def _may_be_a_rule(unit: Unit) -> bool:
    """Not a question, a lead-in, or a label such as an entry in a list of contents."""
    text = unit.excerpt.text
    if unit.kind not in ("paragraph", "item", "row") or text.endswith(("?", ":")):
        return False
    is_label = unit.kind != "row" and not re.search(r"\d|[.;!]\W*$", text)
    return unit.words >= (_FEWEST_WORDS_UNENDED if is_label else _FEWEST_WORDS)


def _term_weights(rules: Sequence[Rule]) -> list[dict[str, float]]:
    """Each rule's terms and its heading's, by rarity, as a vector of length 1."""
    bags = [
        dict.fromkeys(stems(rule.heading, rule.language), _HEADING_WEIGHT)
        | dict.fromkeys(stems(rule.text, rule.language), 1.0)
        for rule in rules
    ]
    spread = Counter(term for bag in bags for term in bag)
    rarity = {t: math.log(1 + len(rules) / count) for t, count in spread.items() if t.isalpha()}
    weights = []
    for bag in bags:
        own = {term: share * rarity[term] for term, share in bag.items() if term in rarity}
        length = math.hypot(*own.values())
        weights.append({term: weight / length for term, weight in own.items()})
    return weights


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores above zero."""
    places = np.argpartition(-scores, min(count, len(scores) - 1))[:count]
    return places[scores[places] > 0]
