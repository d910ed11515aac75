"""Writes ModernBERT embedders, which the granite models are, as fused int8 ONNX.

ModernBERT rotates queries and keys by their position, and most layers see only nearby tokens.
"""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from postilla.models.bert_graph import BLOCK, FUSED, Graph

_MAX_TOKENS = 512
_HIDDEN_FROM_ATTENTION = -1e4


def supports(model: Any, kind: str) -> bool:
    config = model.config
    return (
        (config.model_type, kind) == ("modernbert", "embedder")
        and config.hidden_activation in ("gelu", "silu")
        and not (config.attention_bias or config.mlp_bias)
        and config.intermediate_size % BLOCK == 0
    )


def save(model: Any, pooling: str, path: Path) -> None:
    graph = _ModernBertGraph(model.config)
    hidden = graph.embed(model.embeddings)
    for number, layer in enumerate(model.layers):
        only_first = pooling == "cls" and number == len(model.layers) - 1
        hidden = graph.block(layer, model.config.layer_types[number], hidden, only_first)
    graph.save(graph.normalised(model.final_norm, hidden), path)


class _ModernBertGraph(Graph):
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self._heads = config.num_attention_heads
        size = config.hidden_size // self._heads
        self._angles = {}
        for kind, rope in config.rope_parameters.items():
            speeds = rope["rope_theta"] ** -(np.arange(0, size, 2) / size)
            angles = np.outer(np.arange(_MAX_TOKENS), speeds).astype(np.float32)
            self._angles[kind] = [self.constant(np.cos(angles)), self.constant(np.sin(angles))]
        offsets = self.node("Sub", [self.node("Transpose", ["positions"]), "positions"])
        too_far = np.arange(_MAX_TOKENS) > config.local_attention // 2
        penalties = (too_far * _HIDDEN_FROM_ATTENTION).astype(np.float32)
        window = self._gather(penalties, self.node("Abs", [offsets]))
        self._window = self.node("Unsqueeze", [window, self._ints(0, 1)])

    def embed(self, embeddings: Any) -> str:
        return self._scaled(embeddings.norm, self._words(embeddings.tok_embeddings))

    def normalised(self, norm: Any, hidden: str) -> str:
        return self._scaled(norm, hidden) if hasattr(norm, "weight") else hidden

    def block(self, layer: Any, kind: str, hidden: str, only_first: bool) -> str:
        query, key, value = self._parts(
            layer.attn.Wqkv, self.normalised(layer.attn_norm, hidden), 3
        )
        query, key = (
            self.node("RotaryEmbedding", [part, "positions", *self._angles[kind]], domain=FUSED)
            for part in (query, key)
        )
        window = self._window
        if only_first:
            query, hidden = self.first(query, axis=1), self.first(hidden, axis=1)
            window = self.first(window, axis=2)
        inputs = [query, key, value, *(["", "", window] if kind == "sliding_attention" else [])]
        attended = self.node("MultiHeadAttention", inputs, num_heads=self._heads, domain=FUSED)
        hidden = self.node("Add", [hidden, self._quantised(layer.attn.Wo, attended)])
        inner, gate = self._parts(layer.mlp.Wi, self._scaled(layer.mlp_norm, hidden), 2)
        if self._config.hidden_activation == "silu":
            inner = self.node("QuickGelu", [inner], alpha=1.0, domain=FUSED)
        else:
            inner = self.node("Gelu", [inner], domain=FUSED)
        outer = self._blockwise(layer.mlp.Wo, self.node("Mul", [inner, gate]))
        return self.node("Add", [hidden, outer])

    def _parts(self, linear: Any, hidden: str, count: int) -> list[str]:
        """The outputs of several projections that are stored as one matrix."""
        weights = linear.weight.chunk(count)
        return [self._quantised(SimpleNamespace(weight=w, bias=None), hidden) for w in weights]
