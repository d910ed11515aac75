"""A transformer that takes tokens and returns numbers, on ONNX Runtime."""

import json
import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from tokenizers import Encoding, Tokenizer

from postilla import priority
from postilla.settings import usable_cores

Kind = Literal["embedder", "cross-encoder", "reader"]
MODEL_FILE, TOKENIZER_FILE, CARD_FILE = "model.onnx", "tokenizer.json", "card.json"
SPARE_TOKENS = 4  # room that an input leaves for special tokens
_MOST_SHARING = 4  # threads that one short input can keep busy
# Stored vectors and fitted weights belong to these exact revisions, so never move one.
REVISIONS = {
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "ibm-granite/granite-embedding-97m-multilingual-r2": "d0638e6c9b1f30388df3fd3187951b547c422883",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": "1427fd652930e4ba29e8149678df786c240d8825",
    "mixedbread-ai/mxbai-rerank-xsmall-v1": "b5c6e9da73abc3711f593f705371cdbe9e0fe422",
    "deepset/tinyroberta-squad2": "12b287c9df677e28b07f0a023850dba68c997dbf",
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli": "8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c",
}


@dataclass(frozen=True)
class Card:
    """A model's token limit, labels, pooling and prefixes, saved beside its ONNX file."""

    max_tokens: int
    uses_types: bool = False
    labels: Sequence[str] = ()
    pooling: str = "mean"
    query_prefix: str = ""
    document_prefix: str = ""

    def save(self, folder: Path) -> None:
        (folder / CARD_FILE).write_text(json.dumps(asdict(self)), encoding="utf-8")


class Network(Protocol):
    card: Card
    tokenizer: Tokenizer

    def run(self, inputs: Sequence[Encoding]) -> list[np.ndarray]:
        """For each input: its unit vector, its class logits, or two logits a token."""


@cache
def _workers(threads: int, background: bool) -> ThreadPoolExecutor:
    """An ingest has threads of its own, so that no question queues behind its passages."""
    return ThreadPoolExecutor(threads or usable_cores(), thread_name_prefix="inference")


if hasattr(os, "register_at_fork"):  # a child has none of the pool's threads
    os.register_at_fork(after_in_child=_workers.cache_clear)


class OnnxNetwork:
    """Runs one unpadded input on each core, which beats all cores on a padded batch.

    It also makes a text's numbers independent of what it was batched with.
    """

    def __init__(self, folder: Path, kind: Kind, threads: int = 0, singly: bool = False) -> None:
        """Set `singly` if inputs come one at a time: each then runs on several cores."""
        import onnxruntime

        self._threads = threads
        tokenizer = _workers(threads, False).submit(
            Tokenizer.from_file, str(folder / TOKENIZER_FILE)
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = (
            min(threads or usable_cores(), _MOST_SHARING) if singly else 1
        )
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # it would keep a plan for every input length
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            str(folder / MODEL_FILE), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self._kind = kind
        self.card = Card(**json.loads((folder / CARD_FILE).read_text(encoding="utf-8")))
        self.tokenizer = tokenizer.result()

    def run(self, inputs: Sequence[Encoding]) -> list[np.ndarray]:
        background = priority.is_background()

        def run_one(index: int) -> np.ndarray:
            if background:
                priority.give_way()
            return self._run_one(inputs[index])

        if len(inputs) == 1:
            return [run_one(0)]
        # Longest first, so that no core is left alone with a long input at the end.
        order = sorted(range(len(inputs)), key=lambda index: -len(inputs[index]))
        found = _workers(self._threads, background).map(run_one, order)
        outputs = dict(zip(order, found, strict=True))
        return [outputs[index] for index in range(len(inputs))]

    def _run_one(self, tokens: Encoding) -> np.ndarray:
        columns = {
            "input_ids": tokens.ids,
            "token_type_ids": tokens.type_ids if self.card.uses_types else [0] * len(tokens),
            "positions": list(range(len(tokens))),
        }
        feed = {name: np.array([columns[name]], np.int64) for name in self._inputs}
        output: np.ndarray = self._session.run(None, feed)[0][0]
        if self._kind == "embedder":
            vector = output[0] if self.card.pooling == "cls" else output.mean(axis=0)
            return np.asarray(vector / np.linalg.norm(vector))
        return output if self._kind == "reader" else output.reshape(-1)


def windows(tokenizer: Tokenizer, text: str, room: int) -> list[Encoding]:
    """Cuts a text into pieces of even length, so that a model's token limit drops none of it.

    Each has at most `room` tokens, and no special ones.
    """
    tokens = tokenizer.encode(text, add_special_tokens=False)
    if len(tokens) <= room:
        return [tokens]
    tokens.truncate(math.ceil(len(tokens) / math.ceil(len(tokens) / room)))
    bounds = [
        (piece.offsets[0][0], piece.offsets[-1][1]) for piece in [tokens, *tokens.overflowing]
    ]
    # Each piece is encoded again, or it would carry all the others along as its overflow.
    pieces = [tokenizer.encode(text[start:end], add_special_tokens=False) for start, end in bounds]
    for piece in pieces:
        piece.truncate(room)  # a word cut in two may come back a token longer
    return pieces
