"""Writes BERT-family models straight into ONNX Runtime's fused int8 operators.

A traced export carries padding masks that one unpadded input never needs, and computes the last
layer for every token although a classifier reads only the first. This graph does neither.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data

FUSED = "com.microsoft"
# Seven bits: AVX2 adds pairs of products in 16 bits, which full-range weights can overflow.
_WEIGHT_RANGE = 63
BLOCK = 128
_WORDS_FILE = "words.bin"


def supports(model: Any) -> bool:
    config = model.config
    return (
        config.model_type in ("bert", "roberta", "xlm-roberta")
        and config.hidden_act == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def save(model: Any, kind: str, path: Path) -> None:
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


def array_of(tensor: Any) -> np.ndarray:
    return np.asarray(tensor.detach().float().numpy())


class Graph:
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
        places = self._gather(array_of(embeddings.position_embeddings.weight)[first:], "positions")
        types = self._gather(array_of(embeddings.token_type_embeddings.weight), "token_type_ids")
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
        attended = self.node("MultiHeadAttention", inputs, num_heads=count, domain=FUSED)
        output = layer.attention.output
        hidden = self._normalise(output.LayerNorm, self._quantised(output.dense, attended), wanted)
        inner = self.node("Gelu", [self._quantised(layer.intermediate.dense, hidden)], domain=FUSED)
        outer = self._quantised(layer.output.dense, inner)
        return self._normalise(layer.output.LayerNorm, outer, hidden)

    def exact(self, linear: Any, hidden: str) -> str:
        product = self.node("MatMul", [hidden, self.constant(array_of(linear.weight).T.copy())])
        return self.node("Add", [product, self.constant(array_of(linear.bias))])

    def first(self, tensor: str, axis: int) -> str:
        return self.node("Slice", [tensor, self._ints(0), self._ints(1), self._ints(axis)])

    def save(self, output: str, path: Path) -> None:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids", "positions")
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        built = helper.make_model(graph, opset_imports=operators, ir_version=8)
        # In a file of its own the word table is mapped, so only the rows in use take memory.
        words = next(t for t in built.graph.initializer if t.data_type == TensorProto.INT8)
        set_external_data(words, _WORDS_FILE)
        onnx.save(built, path)

    def _ints(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def _words(self, embedding: Any) -> str:
        table = array_of(embedding.weight)
        scale = np.maximum(np.abs(table).max(axis=1, keepdims=True), 1e-9) / 127
        rows = self._gather(np.round(table / scale).astype(np.int8), "input_ids")
        rows = self.node("Cast", [rows], to=TensorProto.FLOAT)
        return self.node("Mul", [rows, self._gather(scale, "input_ids")])

    def _gather(self, table: np.ndarray, indices: str) -> str:
        return self.node("Gather", [self.constant(table), indices])

    def _quantised(self, linear: Any, hidden: str) -> str:
        weight = array_of(linear.weight).T
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-9) / _WEIGHT_RANGE
        rounded = np.ascontiguousarray(np.round(weight / scale).astype(np.int8))
        inputs = [hidden, self.constant(rounded), self.constant(scale), ""]
        return self.node("DynamicQuantizeMatMul", [*inputs, *self._bias(linear)], domain=FUSED)

    def _blockwise(self, linear: Any, hidden: str) -> str:
        """Inputs are scaled block by block: a few huge activations would ruin a shared scale."""
        weight = array_of(linear.weight)
        blocks = weight.reshape(len(weight), -1, BLOCK)
        scale = np.maximum(np.abs(blocks).max(axis=2, keepdims=True), 1e-9) / 127
        rounded = (np.round(blocks / scale) + 128).astype(np.uint8)
        inputs = [hidden, self.constant(rounded), self.constant(scale[..., 0]), "", ""]
        return self.node(
            "MatMulNBits", [*inputs, *self._bias(linear)], K=weight.shape[1], N=len(weight),
            bits=8, block_size=BLOCK, accuracy_level=4, domain=FUSED,
        )  # fmt: skip

    def _bias(self, layer: Any) -> list[str]:
        return [] if layer.bias is None else [self.constant(array_of(layer.bias))]

    def _normalise(self, norm: Any, hidden: str, skip: str) -> str:
        # Five times faster on a CPU than the fused SkipLayerNormalization.
        return self._scaled(norm, self.node("Add", [hidden, skip]))

    def _scaled(self, norm: Any, hidden: str) -> str:
        inputs = [hidden, self.constant(array_of(norm.weight)), *self._bias(norm)]
        return self.node("LayerNormalization", inputs, epsilon=norm.eps)
