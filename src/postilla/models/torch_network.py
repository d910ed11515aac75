"""A model run by sentence-transformers: for GPUs, and as the reference for the ONNX copies."""

import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Encoding, Tokenizer
from transformers import AutoModelForQuestionAnswering, AutoTokenizer
from transformers.utils import logging

from postilla import priority
from postilla.models.network import REVISIONS, Card, Kind
from postilla.settings import usable_cores

_BATCH = 32
_MAX_TOKENS = 512


class TorchNetwork:
    def __init__(
        self, name: str, kind: Kind, device: str, tuning: Path | None = None, offline: bool = False
    ) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
        self._kind, self._device, self._lock = kind, device, threading.Lock()
        self.model: Any
        source: dict[str, Any] = {"revision": REVISIONS.get(name), "local_files_only": offline}
        if kind == "embedder":
            self.model = SentenceTransformer(name, device=device, **source)
            tokenizer, limit = self.model.tokenizer, self.model.max_seq_length
            details = _embedder_details(name, self.model)
        elif kind == "cross-encoder":
            encoder = CrossEncoder(name, device=device, **source)
            self.model, tokenizer, limit = encoder.model, encoder.tokenizer, encoder.max_seq_length
            labels = self.model.config.id2label
            details = {"labels": [labels[index].lower() for index in sorted(labels)]}
        else:
            model = AutoModelForQuestionAnswering.from_pretrained(name, **source)
            self.model = model.to(device)
            tokenizer = AutoTokenizer.from_pretrained(name, **source)
            limit, details = _MAX_TOKENS, {}
        if device == "cpu":  # some are published in 16 bits, which a CPU runs 20 times slower
            self.model.float()
        if tuning:
            _apply(tuning, self.model)
        self.model.eval()
        self._padding = tokenizer.pad_token_id or 0
        self.tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        uses_types = "token_type_ids" in tokenizer.model_input_names
        self.card = Card(min(limit or _MAX_TOKENS, _MAX_TOKENS), uses_types, **details)

    def run(self, inputs: Sequence[Encoding]) -> list[np.ndarray]:
        rows = []
        for start in range(0, len(inputs), _BATCH):
            if priority.is_background():
                priority.give_way()
            with self._lock, torch.inference_mode():
                rows += self._run_batch(inputs[start : start + _BATCH])
        return rows

    def _run_batch(self, batch: Sequence[Encoding]) -> list[np.ndarray]:
        features = {
            "input_ids": self._padded([tokens.ids for tokens in batch], self._padding),
            "attention_mask": self._padded([tokens.attention_mask for tokens in batch], 0),
        }
        if self.card.uses_types:
            features["token_type_ids"] = self._padded([tokens.type_ids for tokens in batch], 0)
        if self._kind == "embedder":
            vectors = self.model(features)["sentence_embedding"].float()
            return list(torch.nn.functional.normalize(vectors).cpu().numpy())
        output = self.model(**features)
        if self._kind == "cross-encoder":
            return list(output.logits.float().cpu().numpy())
        logits = torch.stack([output.start_logits, output.end_logits], -1).float().cpu().numpy()
        return [row[: len(tokens)] for row, tokens in zip(logits, batch, strict=True)]

    def _padded(self, rows: list[list[int]], filler: int) -> torch.Tensor:
        width = max(map(len, rows))
        filled = [row + [filler] * (width - len(row)) for row in rows]
        return torch.tensor(filled, device=self._device)


def _apply(tuning: Path, model: Any) -> None:
    """Adds a low-rank tuning (LoRA) to the model: `up @ down` to each matrix that it names."""
    with np.load(tuning) as factors:
        for path in {key.rpartition(".")[0] for key in factors}:
            up, down = (factors[f"{path}.{part}"].astype(np.float32) for part in ("up", "down"))
            weight = model.get_submodule(path).weight
            weight.data += torch.from_numpy(up @ down).to(weight)


def _embedder_details(name: str, model: Any) -> dict[str, Any]:
    prompts = model.prompts
    query, document = prompts.get("query", ""), prompts.get("document") or prompts.get("passage")
    # These families need prefixes that their published configuration leaves out.
    if not query and re.search(r"\be5\b", name.lower()):
        query, document = "query: ", "passage: "
    elif not query and re.search(r"\bbge-\w+-en\b", name.lower()):
        query = "Represent this sentence for searching relevant passages: "
    pooling = model[1].get_config_dict().get("pooling_mode") if len(model) > 1 else None
    return {"query_prefix": query, "document_prefix": document or "", "pooling": str(pooling)}
