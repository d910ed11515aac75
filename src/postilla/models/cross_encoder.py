"""Models that read two texts together: to re-rank, to check a claim, or to find an answer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers import Encoding

from postilla.models.network import SPARE_TOKENS, Network, windows

_MAX_ANSWER_TOKENS = 30


class CrossEncoder:
    """Scores pairs of texts: relevance for re-ranking, or entailment for checking."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.labels = tuple(network.card.labels)

    def logits(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """A row for each pair and a column for each label.

        A pair over the token limit is read in pieces, and its most positive piece stands for it.
        """
        pieces = [self._pieces(*pair) for pair in pairs]
        rows = iter(self._network.run([piece for group in pieces for piece in group]))
        positive = self.labels.index("entailment") if "entailment" in self.labels else -1
        best = [max((next(rows) for _ in group), key=lambda row: row[positive]) for group in pieces]
        return np.array(best, np.float32).reshape(len(pairs), len(self.labels))

    def relevance(self, question: str, texts: Sequence[str]) -> list[float]:
        return [float(row[-1]) for row in self.logits([(question, text) for text in texts])]

    def knows(self, word: str) -> bool:
        """Whether the word is common enough to be in the model's vocabulary, whole."""
        return len(self._network.tokenizer.encode(word, add_special_tokens=False)) == 1

    def _pieces(self, first: str, second: str) -> list[Encoding]:
        tokenizer, limit = self._network.tokenizer, self._network.card.max_tokens
        whole = tokenizer.encode(first, second)
        if len(whole) <= limit:
            return [whole]
        room = limit - SPARE_TOKENS
        second_length = len(tokenizer.encode(second, add_special_tokens=False))
        firsts = windows(tokenizer, first, max(room // 2, room - second_length))
        seconds = windows(tokenizer, second, room - max(map(len, firsts)))
        return [tokenizer.post_process(left, right) for left in firsts for right in seconds]


@dataclass(frozen=True, slots=True)
class Finding:
    start: int
    end: int
    margin: float  # the span's logit less that of "no answer"


class Reader:
    """Finds the words of a text that answer a question, or finds that none do."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def find(self, question: str, texts: Sequence[str]) -> list[Finding | None]:
        """The best span of each text; None for one that is empty or over the token limit."""
        pairs = [self._network.tokenizer.encode(question, text) for text in texts]
        fitting = {
            index: pair
            for index, pair in enumerate(pairs)
            if len(pair) <= self._network.card.max_tokens and 1 in pair.sequence_ids
        }
        logits = dict(zip(fitting, self._network.run(list(fitting.values())), strict=True))
        return [
            _best_span(pair, logits[index]) if index in logits else None
            for index, pair in enumerate(pairs)
        ]


def _best_span(pair: Encoding, logits: np.ndarray) -> Finding:
    inside = np.flatnonzero([sequence == 1 for sequence in pair.sequence_ids])
    scores = logits[inside, 0][:, None] + logits[inside, 1][None, :]
    lengths = inside[None, :] - inside[:, None]
    scores[(lengths < 0) | (lengths >= _MAX_ANSWER_TOKENS)] = -np.inf
    first, last = np.unravel_index(scores.argmax(), scores.shape)
    margin = float(scores[first, last] - logits[0].sum())
    return Finding(pair.offsets[inside[first]][0], pair.offsets[inside[last]][1], margin)
