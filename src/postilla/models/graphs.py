"""Writes transformers straight into ONNX Runtime's fused int8 operators.

It knows the BERT family, DeBERTa-v3 classifiers (the entailment models) and ModernBERT embedders
(the granite models). A traced export carries padding masks that one unpadded input never needs,
and computes the last layer for every token although a classifier reads only the first. These
graphs do neither.
"""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data

_FUSED = "com.microsoft"
# Seven bits: AVX2 adds pairs of products in 16 bits, which full-range weights can overflow.
_WEIGHT_RANGE = 63
_BLOCK = 128
_WORDS_FILE = "words.bin"
_MAX_TOKENS = 512
_HIDDEN_FROM_ATTENTION = -1e4


def is_bert(model: Any) -> bool:
    config = model.config
    return (
        config.model_type in ("bert", "roberta", "xlm-roberta")
        and config.hidden_act == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def save_bert(model: Any, kind: str, path: Path) -> None:
    """The graph of a transformers model: token vectors, class logits or answer-span logits."""
    graph = Graph(model.config)
    base = model.base_model
    hidden = graph.embed(base.embeddings)
    *layers, last = base.encoder.layer
    for layer in layers:
        hidden = graph.layer(layer, hidden, hidden)
    if kind == "cross-encoder":
        hidden = graph.layer(last, hidden, graph.first(hidden, axis=1))
        head = model.classifier
        is_bert = model.config.model_type == "bert"
        pool, classify = (base.pooler.dense, head) if is_bert else (head.dense, head.out_proj)
        hidden = graph.exact(classify, graph.node("Tanh", [graph.exact(pool, hidden)]))
    else:
        hidden = graph.layer(last, hidden, hidden)
        if kind == "reader":
            hidden = graph.exact(model.qa_outputs, hidden)
    graph.save(hidden, path)


def _array_of(tensor: Any) -> np.ndarray:
    return np.asarray(tensor.detach().float().numpy())


class Graph:
    """Builds a BERT encoder node by node. A method returns the name of its output."""

    def __init__(self, config: Any) -> None:
        self._config = config
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def constant(self, values: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(values, f"c{len(self._constants)}"))
        return str(self._constants[-1].name)

    def node(self, operator: str, inputs: list[str], **attributes: Any) -> str:
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def embed(self, embeddings: Any) -> str:
        hidden = self._words(embeddings.word_embeddings)
        # RoBERTa counts positions from just after its padding index.
        first = 0 if self._config.model_type == "bert" else self._config.pad_token_id + 1
        places = self._gather(_array_of(embeddings.position_embeddings.weight)[first:], "positions")
        types = self._gather(_array_of(embeddings.token_type_embeddings.weight), "token_type_ids")
        return self._normalise(embeddings.LayerNorm, self.node("Add", [hidden, places]), types)

    def layer(self, layer: Any, hidden: str, wanted: str) -> str:
        """One encoder layer, computed for the `wanted` tokens only."""
        heads = layer.attention.self
        inputs = [
            self._quantised(heads.query, wanted),
            self._quantised(heads.key, hidden),
            self._quantised(heads.value, hidden),
        ]
        count = self._config.num_attention_heads
        attended = self.node("MultiHeadAttention", inputs, num_heads=count, domain=_FUSED)
        output = layer.attention.output
        hidden = self._normalise(output.LayerNorm, self._quantised(output.dense, attended), wanted)
        inner = self.node(
            "Gelu", [self._quantised(layer.intermediate.dense, hidden)], domain=_FUSED
        )
        outer = self._quantised(layer.output.dense, inner)
        return self._normalise(layer.output.LayerNorm, outer, hidden)

    def exact(self, linear: Any, hidden: str) -> str:
        product = self.node("MatMul", [hidden, self.constant(_array_of(linear.weight).T.copy())])
        return self.node("Add", [product, self.constant(_array_of(linear.bias))])

    def first(self, tensor: str, axis: int) -> str:
        return self.node("Slice", [tensor, self._ints(0), self._ints(1), self._ints(axis)])

    def save(self, output: str, path: Path) -> None:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids", "positions")
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        built = helper.make_model(graph, opset_imports=operators, ir_version=8)
        # In a file of its own the word table is mapped, so only the rows in use take memory.
        words = next(t for t in built.graph.initializer if t.data_type == TensorProto.INT8)
        set_external_data(words, _WORDS_FILE)
        onnx.save(built, path)

    def _ints(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def _words(self, embedding: Any) -> str:
        table = _array_of(embedding.weight)
        scale = np.maximum(np.abs(table).max(axis=1, keepdims=True), 1e-9) / 127
        rows = self._gather(np.round(table / scale).astype(np.int8), "input_ids")
        rows = self.node("Cast", [rows], to=TensorProto.FLOAT)
        return self.node("Mul", [rows, self._gather(scale, "input_ids")])

    def _gather(self, table: np.ndarray, indices: str) -> str:
        return self.node("Gather", [self.constant(table), indices])

    def _quantised(self, linear: Any, hidden: str) -> str:
        weight = _array_of(linear.weight).T
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-9) / _WEIGHT_RANGE
        rounded = np.ascontiguousarray(np.round(weight / scale).astype(np.int8))
        inputs = [hidden, self.constant(rounded), self.constant(scale), ""]
        return self.node("DynamicQuantizeMatMul", [*inputs, *self._bias(linear)], domain=_FUSED)

    def _blockwise(self, linear: Any, hidden: str) -> str:
        """Inputs are scaled block by block: a few huge activations would ruin a shared scale."""
        weight = _array_of(linear.weight)
        blocks = weight.reshape(len(weight), -1, _BLOCK)
        scale = np.maximum(np.abs(blocks).max(axis=2, keepdims=True), 1e-9) / 127
        rounded = (np.round(blocks / scale) + 128).astype(np.uint8)
        inputs = [hidden, self.constant(rounded), self.constant(scale[..., 0]), "", ""]
        return self.node(
            "MatMulNBits", [*inputs, *self._bias(linear)], K=weight.shape[1], N=len(weight),
            bits=8, block_size=_BLOCK, accuracy_level=4, domain=_FUSED,
        )  # fmt: skip

    def _bias(self, layer: Any) -> list[str]:
        return [] if layer.bias is None else [self.constant(_array_of(layer.bias))]

    def _normalise(self, norm: Any, hidden: str, skip: str) -> str:
        # Five times faster on a CPU than the fused SkipLayerNormalization.
        return self._scaled(norm, self.node("Add", [hidden, skip]))

    def _scaled(self, norm: Any, hidden: str) -> str:
        inputs = [hidden, self.constant(_array_of(norm.weight)), *self._bias(norm)]
        return self.node("LayerNormalization", inputs, epsilon=norm.eps)


def is_deberta(model: Any, kind: str) -> bool:
    config = model.config
    return (
        (config.model_type, kind) == ("deberta-v2", "cross-encoder")
        and config.hidden_act == config.pooler_hidden_act == "gelu"
        and getattr(config, "relative_attention", False)
        and getattr(config, "share_att_key", False)
        and getattr(config, "position_buckets", 0) > 0
        and set(config.pos_att_type) == {"c2p", "p2c"}
        and not (config.position_biased_input or config.type_vocab_size)
        and config.hidden_size % _BLOCK == config.intermediate_size % _BLOCK == 0
        and not getattr(config, "conv_kernel_size", 0)
    )


def save_deberta(model: Any, path: Path) -> None:
    base = model.base_model
    graph = DebertaGraph(model.config, base.encoder)
    hidden = graph.embed(base.embeddings)
    *layers, last = base.encoder.layer
    for layer in layers:
        hidden = graph.layer(layer, hidden, hidden)
    hidden = graph.layer(last, hidden, graph.first(hidden, axis=1))
    pooled = graph.node("Gelu", [graph.exact(model.pooler.dense, hidden)], domain=_FUSED)
    graph.save(graph.exact(model.classifier, pooled), path)


class DebertaGraph(Graph):
    """DeBERTa adds to attention two scores that depend on the distance between tokens.

    Their keys and queries are constants, computed here once. A traced export computes them on
    every call.
    """

    def __init__(self, config: Any, encoder: Any) -> None:
        super().__init__(config)
        self._distances = encoder.get_rel_embedding()[: 2 * config.position_buckets]
        self._heads = config.num_attention_heads
        self._scale = float((3 * config.hidden_size / self._heads) ** -0.5)
        # Each pair of tokens has a bucket, and only the buckets in use are multiplied.
        column = self.node("Transpose", ["positions"])
        offsets = self.node(
            "Add", [self.node("Sub", [column, "positions"]), self._ints(_MAX_TOKENS)]
        )
        buckets = self._gather(distance_buckets(config.position_buckets, encoder), offsets)
        low, high = (
            self.node("Reshape", [self.node(extreme, [buckets]), self._ints(1)])
            for extreme in ("ReduceMin", "ReduceMax")
        )
        self._in_use = [low, self.node("Add", [high, self._ints(1)]), self._ints(2)]
        shape = self._ints(1, self._heads, 1, 1)
        self._by_query = self.node("Expand", [self.node("Sub", [buckets, low]), shape])
        self._by_key = self._swapped(self._by_query)

    def embed(self, embeddings: Any) -> str:
        return self._scaled(embeddings.LayerNorm, self._words(embeddings.word_embeddings))

    def layer(self, layer: Any, hidden: str, wanted: str) -> str:
        heads = layer.attention.self
        query = self._quantised(heads.query_proj, wanted)
        key = self._quantised(heads.key_proj, hidden)
        value = self._quantised(heads.value_proj, hidden)
        by_query, by_key = self._by_query, self._by_key
        if wanted != hidden:
            by_query, by_key = self.first(by_query, axis=2), self.first(by_key, axis=3)
        forward = self._distance_scores(query, heads.key_proj, by_query)
        backward = self._swapped(self._distance_scores(key, heads.query_proj, by_key))
        inputs = [query, key, value, "", "", self.node("Add", [forward, backward])]
        attended = self.node(
            "MultiHeadAttention", inputs, num_heads=self._heads, scale=self._scale, domain=_FUSED
        )
        output = layer.attention.output
        hidden = self._normalise(output.LayerNorm, self._quantised(output.dense, attended), wanted)
        inner = self._quantised(layer.intermediate.dense, hidden)
        outer = self._quantised(layer.output.dense, self.node("Gelu", [inner], domain=_FUSED))
        return self._normalise(layer.output.LayerNorm, outer, hidden)

    def _distance_scores(self, tokens: str, projection: Any, buckets: str) -> str:
        table = _array_of(projection(self._distances)) * self._scale
        table = table.reshape(len(table), self._heads, -1).transpose(1, 2, 0)
        in_use = self.node("Slice", [self.constant(np.ascontiguousarray(table)), *self._in_use])
        split = self.node("Reshape", [tokens, self._ints(0, 0, self._heads, -1)])
        scores = self.node("MatMul", [self.node("Transpose", [split], perm=[0, 2, 1, 3]), in_use])
        return self.node("GatherElements", [scores, buckets], axis=3)

    def _quantised(self, linear: Any, hidden: str) -> str:
        # A ranker (one label) stays accurate with one scale for the whole input, except after the
        # wide inner layer. That is a third faster than scaling block by block.
        if self._config.num_labels == 1 and linear.in_features == self._config.hidden_size:
            return super()._quantised(linear, hidden)
        return self._blockwise(linear, hidden)

    def _swapped(self, tensor: str) -> str:
        return self.node("Transpose", [tensor], perm=[0, 1, 3, 2])


def distance_buckets(count: int, encoder: Any) -> np.ndarray:
    """The bucket of each distance from -_MAX_TOKENS up: exact when near, logarithmic when far."""
    distance, near = np.arange(-_MAX_TOKENS, _MAX_TOKENS), count // 2
    reach = np.log((encoder.max_relative_positions - 1) / near)
    far = np.ceil(np.log(np.maximum(abs(distance), near) / near) / reach * (near - 1)) + near
    bucket = np.where(abs(distance) <= near, distance, far * np.sign(distance))
    return np.asarray(np.clip(bucket + count, 0, 2 * count - 1), np.int64)


def is_modernbert(model: Any, kind: str) -> bool:
    config = model.config
    return (
        (config.model_type, kind) == ("modernbert", "embedder")
        and config.hidden_activation in ("gelu", "silu")
        and not (config.attention_bias or config.mlp_bias)
        and config.intermediate_size % _BLOCK == 0
    )


def save_modernbert(model: Any, pooling: str, path: Path) -> None:
    graph = _ModernBertGraph(model.config)
    hidden = graph.embed(model.embeddings)
    for number, layer in enumerate(model.layers):
        only_first = pooling == "cls" and number == len(model.layers) - 1
        hidden = graph.block(layer, model.config.layer_types[number], hidden, only_first)
    graph.save(graph.normalised(model.final_norm, hidden), path)


class _ModernBertGraph(Graph):
    """ModernBERT rotates queries and keys by position, and most layers see only nearby tokens."""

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
            self.node("RotaryEmbedding", [part, "positions", *self._angles[kind]], domain=_FUSED)
            for part in (query, key)
        )
        window = self._window
        if only_first:
            query, hidden = self.first(query, axis=1), self.first(hidden, axis=1)
            window = self.first(window, axis=2)
        inputs = [query, key, value, *(["", "", window] if kind == "sliding_attention" else [])]
        attended = self.node("MultiHeadAttention", inputs, num_heads=self._heads, domain=_FUSED)
        hidden = self.node("Add", [hidden, self._quantised(layer.attn.Wo, attended)])
        inner, gate = self._parts(layer.mlp.Wi, self._scaled(layer.mlp_norm, hidden), 2)
        if self._config.hidden_activation == "silu":
            inner = self.node("QuickGelu", [inner], alpha=1.0, domain=_FUSED)
        else:
            inner = self.node("Gelu", [inner], domain=_FUSED)
        outer = self._blockwise(layer.mlp.Wo, self.node("Mul", [inner, gate]))
        return self.node("Add", [hidden, outer])

    def _parts(self, linear: Any, hidden: str, count: int) -> list[str]:
        """The outputs of several projections that are stored as one matrix."""
        weights = linear.weight.chunk(count)
        return [self._quantised(SimpleNamespace(weight=w, bias=None), hidden) for w in weights]
