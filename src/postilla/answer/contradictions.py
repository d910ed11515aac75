"""Finds sentences of two documents that give different rules for one thing.

It has three stages, each slower than the last. Shared words and the stored vectors propose
pairs, the embedder ranks the best of those, and the entailment model reads from the top.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from postilla.answer.pairing import Collection, Pair
from postilla.errors import ModelError
from postilla.models.cross_encoder import CrossEncoder
from postilla.models.suite import Models
from postilla.store.records import Stored

Texts = tuple[str, str]
# Takes a task's name, pairs, and the function that scores those which no earlier run has scored.
Remembered = Callable[
    [str, Sequence[Texts], Callable[[Sequence[Texts]], Sequence[float]]], list[float]
]
Cue = Literal["figures", "negation", "none"]
_WITHOUT_FIGURES: tuple[Cue, ...] = ("negation", "none")

# Each cue has its own queue, or pairs that merely agree would crowd out the others. This many
# pairs are ranked for every hundred rules, between the bounds.
_RANKED: dict[Cue, int] = {"figures": 8, "negation": 12, "none": 2}
_FEWEST_HUNDREDS, _MOST_HUNDREDS = 25, 150
# Reading stops after a fifth of a queue's length without a finding, or after this many pairs.
# It stops at twice that in any case, since false findings could keep it going to the end.
_MOST_IN_VAIN = 100
_SURE, _CERTAIN = 0.85, 0.98  # the model's chances
_ALIKE, _VERY_ALIKE = 0.3, 0.5  # `Pair.likeness`; below the first, only entailment can tie a pair


class Finding(NamedTuple):
    pair: Pair
    figures: tuple[str, ...]
    score: float


def contradictions(
    documents: Sequence[Stored], models: Models, remembered: Remembered
) -> list[Finding]:
    """The likeliest first. A sentence is reported once against each other document."""
    collection, reader = Collection(documents), _Reader(models, remembered)
    hundreds = min(max(len(collection.rules) // 100, _FEWEST_HUNDREDS), _MOST_HUNDREDS)
    lengths = {cue: count * hundreds for cue, count in _RANKED.items()}
    findings = [
        finding
        for (cue, _), pairs in _queues(collection, lengths).items()
        for finding in reader.findings(pairs, min(lengths[cue] // 5, _MOST_IN_VAIN))
    ]
    kept, reported = [], set[tuple[str, int]]()
    for finding in sorted(findings, key=lambda finding: -finding.score - finding.pair.likeness):
        first, second = finding.pair.rules
        keys = {(first.text, second.document), (second.text, first.document)}
        if reported.isdisjoint(keys):
            kept.append(finding)
            reported |= keys
    return kept


def _queues(collection: Collection, lengths: dict[Cue, int]) -> dict[tuple[Cue, bool], list[Pair]]:
    """By cue, and by whether they are in two languages, as such pairs share few words."""
    queues: dict[tuple[Cue, bool], list[Pair]] = defaultdict(list)
    for pair in collection.pairs():
        is_translated = pair.first.language != pair.second.language
        cue: Cue = "figures"
        if not pair.clashes():
            # Negations take long to find, and most pairs come after both queues are full.
            is_full = all(len(queues[c, is_translated]) >= lengths[c] for c in _WITHOUT_FIGURES)
            if is_full or pair.likeness < _ALIKE:
                continue
            cue = "negation" if pair.first.is_negative != pair.second.is_negative else "none"
        queue = queues[cue, is_translated]
        if len(queue) < lengths[cue] and collection.has_same_readers(pair):
            queue.append(pair)
    return {key: pairs for key, pairs in queues.items() if pairs}


class _Reader:
    def __init__(self, models: Models, remembered: Remembered) -> None:
        self._models, self._remembered = models, remembered
        self._vectors: dict[str, np.ndarray] = {}
        self._logits: dict[Texts, np.ndarray] = {}

    def findings(self, pairs: Sequence[Pair], patience: int) -> Iterator[Finding]:
        texts = [(pair.first.text, pair.second.text) for pair in pairs]
        cosines = self._remembered(self._models.names.embedder, texts, self._cosines)
        merit = _standard(cosines) + _standard([pair.likeness for pair in pairs]) / 2
        in_vain = 0
        for place in np.argsort(-merit, kind="stable")[: 2 * patience]:
            finding = self._read(pairs[place])
            in_vain = 0 if finding else in_vain + 1
            if finding:
                yield finding
            elif in_vain >= patience:
                return

    def _read(self, pair: Pair) -> Finding | None:
        long, short = sorted(pair.rules, key=lambda rule: -len(rule.text))
        chance = partial(self._chance, long.language == short.language == "en")

        def opposition() -> float:
            """The chance of a contradiction, read both ways, as one way gives false ones."""
            if pair.likeness < _ALIKE:
                return 0.0
            first = chance("contradiction", long.text, short.text)
            if first < _SURE:
                return first
            both = min(first, chance("contradiction", short.text, long.text))
            # A short sentence may deny a part of a long one, which then reads as neutral.
            is_plain = first >= _CERTAIN and pair.likeness >= _VERY_ALIKE
            return max(both, _SURE) if is_plain else both

        if not (clashes := pair.clashes()):
            return Finding(pair, (), score) if (score := opposition()) >= _SURE else None
        # Copy one rule's figures into the other. If they are about the same thing, they then agree.
        levelled = short.text
        swaps = [clash[::-1] if short is pair.second else clash for clash in clashes]
        for own, other in sorted(swaps, key=lambda swap: -swap[0].start):
            levelled = levelled[: own.start] + other.text + levelled[own.end :]
        score = 1 - chance("contradiction", long.text, levelled)
        if score >= _SURE:
            # To the model, "up to 3 days" hardly contradicts "at most 2 days".
            follows = chance("entailment", long.text, levelled)
            if follows >= _SURE and chance("entailment", long.text, short.text) < _SURE:
                score = follows
            else:
                score = min(score, opposition())
        figures = tuple(figure.text for figure in clashes[0])
        return Finding(pair, figures, score) if score >= _SURE else None

    def _cosines(self, pairs: Sequence[Texts]) -> list[float]:
        vectors = self._vectors
        new = sorted({text for pair in pairs for text in pair} - vectors.keys())
        vectors.update(zip(new, self._models.embedder.embed_queries(new), strict=True))
        return [float(vectors[one] @ vectors[other]) for one, other in pairs]

    def _chance(self, is_english: bool, label: str, premise: str, hypothesis: str) -> float:
        setting = "entailment" if is_english else "multilingual_entailment"

        def chances(pairs: Sequence[Texts]) -> list[float]:
            model: CrossEncoder | None = getattr(self._models, setting)
            if model is None or not {"contradiction", "entailment"} <= set(model.labels):
                raise ModelError(
                    "Finding conflicts needs a model that can tell a contradiction. Unset "
                    f"`{setting}`, and run `postilla prepare`."
                )
            for pair in pairs:
                if pair not in self._logits:
                    self._logits[pair] = model.logits([pair])[0]
            rows, column = (self._logits[pair] for pair in pairs), model.labels.index(label)
            return [float(np.exp(row[column] - np.logaddexp.reduce(row))) for row in rows]

        task = f"{getattr(self._models.names, setting)} {label}"
        return self._remembered(task, [(premise, hypothesis)], chances)[0]


def _standard(values: Sequence[float]) -> np.ndarray:
    return np.asarray((np.array(values) - np.mean(values)) / (np.std(values) + 1e-9))
