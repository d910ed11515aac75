"""Fine-tunes a cross-encoder on a CPU: to pick the passage that answers, or to check a sentence.

Only a low-rank change to each matrix is learned, so the result is a few megabytes. Each question
is learned with passages from a real search.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from tokenizers import Encoding

from postilla import Postilla
from postilla.answer.units import units_in
from postilla.models import graphs
from postilla.models.network import MODEL_FILE, TOKENIZER_FILE, OnnxNetwork
from postilla.models.torch_network import TorchNetwork
from postilla.text.passages import as_read
from postilla.types import Hit, Match
from training.questions import Question

_LAYERS, _RANK = 4, 16  # only the last layers learn
_RATE, _WARM_UP, _QUESTIONS_A_STEP = 1.5e-3, 0.1, 6
_MOST_TOKENS = 192
# A wrong passage should also lose to "none", but less surely: the labels miss some right ones.
_WRONG_WEIGHT, _SENTENCE_WEIGHT = 0.3, 0.3
_SEARCHED = 30  # chunks fetched for each question
_NEAR = 10  # wrong passages come from this many of the best
_WRONG_SENTENCES = 2


@dataclass(frozen=True)
class Example:
    question: str
    passages: Sequence[tuple[str, bool]]  # each with whether it answers
    sentences: Sequence[tuple[str, bool]] = ()  # of a passage that answers


@dataclass(frozen=True)
class Labelled:
    """A few pairs of a premise and a sentence, for an entailment model."""

    pairs: Sequence[tuple[str, str]]
    holds: Sequence[bool]


class _Changed(torch.nn.Module):
    """A frozen matrix, and the product of two thin ones that is added to it."""

    def __init__(self, frozen: torch.nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen
        inputs, outputs = frozen.in_features, frozen.out_features
        self.down = torch.nn.Parameter(torch.randn(_RANK, inputs) / inputs**0.5)
        self.up = torch.nn.Parameter(torch.zeros(outputs, _RANK))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.frozen(tokens).addmm_(tokens @ self.down.T, self.up.T)


class Tuner:
    def __init__(self, name: str, scale: tuple[float, float]) -> None:
        """`scale` holds the logit that stands for "none of these", and how many logits make one
        unit of log-odds. Choose both to match what the untuned model gives.
        """
        self._none, self._temperature = scale
        torch.manual_seed(0)
        network = TorchNetwork(name, "cross-encoder", "cpu")
        self._model, self._tokenizer = network.model.requires_grad_(False), network.tokenizer
        self._frozen = _frozen_layers(network)
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._layers = self._model.base_model.encoder.layer[-_LAYERS:]
        learning = set(self._layers.modules())
        self._changes = torch.nn.ModuleList()
        self._names = []
        for path, module in list(self._model.named_modules()):
            if module in learning and isinstance(module, torch.nn.Linear):
                self._changes.append(_Changed(module))
                self._names.append(path)
                self._model.set_submodule(path, self._changes[-1])

    def learn(self, examples: Sequence[Example | Labelled], rate: float = _RATE) -> None:
        """One pass, in a seeded order."""
        order = random.Random(0).sample(list(examples), len(examples))
        starts = range(0, len(order), _QUESTIONS_A_STEP)
        optimiser = torch.optim.AdamW(self._factors().values(), _RATE, weight_decay=0)
        for step, start in enumerate(starts):
            done = (step + 1) / (len(starts) + 1)
            optimiser.param_groups[0]["lr"] = rate * min(done / _WARM_UP, 1 - done)
            for example in order[start : start + _QUESTIONS_A_STEP]:
                loss = self._loss if isinstance(example, Example) else self._entailment_loss
                loss(example).backward()
            torch.nn.utils.clip_grad_norm_(self._factors().values(), _QUESTIONS_A_STEP)
            optimiser.step()
            optimiser.zero_grad()

    def save(self, path: Path) -> None:
        arrays = {key: tensor.detach().half().numpy() for key, tensor in self._factors().items()}
        np.savez_compressed(path, **arrays)

    def _factors(self) -> dict[str, Any]:
        pairs = zip(self._names, self._changes, strict=True)
        return {f"{n}.{part}": getattr(one, part) for n, one in pairs for part in ("down", "up")}

    def _loss(self, example: Example) -> torch.Tensor:
        texts, labels = zip(*example.passages, *example.sentences, strict=True)
        pairs = self._tokenizer.encode_batch([(example.question, text) for text in texts])
        sizes = [len(example.passages), len(example.sentences)]
        logits = self._logits(pairs)[:, 0]
        odds, of_sentences = ((logits - self._none) / self._temperature).split(sizes)
        right, right_sentences = torch.tensor(labels).split(sizes)
        none = torch.zeros(1)
        against_none = torch.cat([odds[~right], none]).logsumexp(0)
        if not right.any():
            return against_none
        loss = torch.cat([odds, none]).logsumexp(0) - odds[right].logsumexp(0)
        loss += _WRONG_WEIGHT * against_none
        if right_sentences.any():
            among = of_sentences.logsumexp(0) - of_sentences[right_sentences].logsumexp(0)
            loss += _SENTENCE_WEIGHT * among
        return loss

    def _entailment_loss(self, example: Labelled) -> torch.Tensor:
        logits = self._logits(self._tokenizer.encode_batch(list(example.pairs)))
        entailed = torch.arange(logits.shape[1]) == self._model.config.label2id["entailment"]
        odds = logits[:, entailed][:, 0] - logits[:, ~entailed].logsumexp(1)
        return torch.nn.functional.binary_cross_entropy_with_logits(
            odds / self._temperature, torch.tensor(example.holds).float()
        )

    def _logits(self, pairs: Sequence[Encoding]) -> torch.Tensor:
        """Without padding, and with the last layer for the first token alone: twice as fast."""
        lengths = [len(pair) for pair in pairs]
        hidden = torch.from_numpy(np.vstack(self._frozen.run(pairs)))
        for layer in self._layers:
            wanted, counts = hidden, lengths
            if layer is self._layers[-1]:
                wanted = torch.stack([part[0] for part in hidden.split(lengths)])
                counts = [1] * len(pairs)
            attended = self._attend(layer.attention.self, hidden, lengths, wanted, counts)
            mixed = layer.attention.output(attended, wanted)
            hidden = layer.output(layer.intermediate(mixed), mixed)
        pooler = getattr(self._model, "pooler", None) or self._model.base_model.pooler
        return self._model.classifier(pooler(hidden[:, None]) if pooler else hidden[:, None])

    def _attend(
        self,
        heads: Any,
        hidden: torch.Tensor,
        lengths: list[int],
        wanted: torch.Tensor,
        counts: list[int],
    ) -> torch.Tensor:
        def by_head(tokens: torch.Tensor) -> torch.Tensor:
            return tokens.unflatten(1, (heads.num_attention_heads, -1)).transpose(0, 1)

        is_deberta = hasattr(heads, "query_proj")
        to_query, to_key, to_value = (
            getattr(heads, name + "_proj" * is_deberta) for name in ("query", "key", "value")
        )
        queries = by_head(to_query(wanted)).split(counts, 1)
        keys, values = (by_head(to(hidden)).split(lengths, 1) for to in (to_key, to_value))
        scale = (queries[0].shape[2] * (3 if is_deberta else 1)) ** -0.5
        if is_deberta:  # it adds two scores that depend on the distance between tokens
            distances, buckets = _distances(self._model, max(lengths))
            far_keys, far_queries = by_head(to_key(distances)).mT, by_head(to_query(distances)).mT
        attended = []
        for query, key, value in zip(queries, keys, values, strict=True):
            scores = query @ key.mT
            if is_deberta:
                own = buckets[: query.shape[1], : key.shape[1]].expand_as(scores)
                scores += (query @ far_keys).gather(2, own) + (key @ far_queries).gather(
                    2, own.mT
                ).mT
            attended.append(((scores * scale).softmax(2) @ value).transpose(0, 1).flatten(1))
        return torch.cat(attended)


def _distances(model: Any, length: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The vectors of the distances in a text of this length, and each pair of tokens' vector."""
    encoder, places = model.base_model.encoder, np.arange(length)
    table = graphs.distance_buckets(model.config.position_buckets, encoder)
    buckets = torch.from_numpy(table[places[:, None] - places + len(table) // 2])
    return encoder.get_rel_embedding()[buckets.min() : buckets.max() + 1], buckets - buckets.min()


def _frozen_layers(network: TorchNetwork) -> OnnxNetwork:
    """The layers that do not learn run in int8, as they will when answering."""
    model = network.model
    graph = graphs.Graph(model.config)
    if graphs.is_deberta(model, "cross-encoder"):
        graph = graphs.DebertaGraph(model.config, model.base_model.encoder)
    hidden = graph.embed(model.base_model.embeddings)
    for layer in model.base_model.encoder.layer[:-_LAYERS]:
        hidden = graph.layer(layer, hidden, hidden)
    with TemporaryDirectory() as name:
        folder = Path(name)
        graph.save(hidden, folder / MODEL_FILE)
        network.tokenizer.save(str(folder / TOKENIZER_FILE))
        network.card.save(folder)
        return OnnxNetwork(folder, "reader", torch.get_num_threads())  # a row for each token


def examples_of(questions: Sequence[Question], app: Postilla, size: int) -> Iterator[Example]:
    """`size` passages for each: the best that answers, the best that do not, and one at random."""
    chance = random.Random(0)
    for question in questions:
        text = f"{question.earlier} {question.text}".strip()
        hits = app.search(text, _SEARCHED, stage="hybrid")
        found = sorted(((h, m) for h in hits for m in h.matches), key=lambda pair: -pair[1].score)
        right = [(h, m) for h, m in found if question.is_answered_by(h.source, m.passage)][:1]
        wrong = [(h, m) for h, m in found if not question.is_answered_by(h.source, m.passage)]
        hardest = size - 2
        wrong = [*wrong[:hardest], chance.choice(wrong[hardest:_NEAR])]
        passages = [(as_read(*pair), pair in right) for pair in (*right, *wrong)]
        sentences = _sentences(question, *right[0], chance) if right else []
        yield Example(text, passages, sentences)


def _sentences(
    question: Question, hit: Hit, match: Match, chance: random.Random
) -> list[tuple[str, bool]]:
    """One sentence of the passage that answers, and some that do not."""
    units = units_in(hit, match)
    chance.shuffle(units)
    right = [unit for unit in units if question.is_answered_by(hit.source, unit.excerpt)]
    wrong = [unit for unit in units if unit not in right][:_WRONG_SENTENCES]
    return [(u.in_context(), u in right) for u in (right[0], *wrong)] if right and wrong else []
