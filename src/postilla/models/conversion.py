"""Converts a model to int8 ONNX and checks the copy against the original.

It runs as a program of its own, so that PyTorch never enters the process that answers.
"""

import sys
import warnings
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from postilla.models import graphs
from postilla.models.loading import CANNOT_CONVERT, CANNOT_LOAD, REASON_FILE
from postilla.models.network import MODEL_FILE, TOKENIZER_FILE, Kind, OnnxNetwork
from postilla.models.torch_network import TorchNetwork

_PROBES = (
    ("Can I claim for a taxi?", "Taxis are refunded up to 60 euros a journey, with a receipt."),
    ("Who approves overtime?", "Overtime needs the line manager's approval in advance. " * 12),
    ("How long is parental leave?", "Passwords must have at least fourteen characters."),
    ("Staff may work from home on Fridays.", "Nobody may work from home."),
    ("Quanti giorni di ferie ho?", "Ogni dipendente matura ventisei giorni di ferie all'anno."),
)
_MIN_COSINE = 0.98
# As a share of the spread of the original's logits.
_MAX_LOGIT_ERROR = 0.05


def convert(original: TorchNetwork, kind: Kind, folder: Path) -> None:
    """Write the copy into `folder`; raise if it cannot be made, or disagrees."""
    model = original.model
    if kind == "embedder":
        stages = {type(stage).__name__ for stage in model}
        if stages - {"Transformer", "Pooling", "Normalize"}:
            raise ValueError("it has layers after its pooling")
        if original.card.pooling not in ("mean", "cls"):
            raise ValueError(f"it uses {original.card.pooling} pooling")
        model = model[0].auto_model
    original.tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)
    original.card.save(folder)
    if graphs.is_bert(model):
        graphs.save_bert(model, kind, folder / MODEL_FILE)
    elif graphs.is_deberta(model, kind):
        graphs.save_deberta(model, folder / MODEL_FILE)
    elif graphs.is_modernbert(model, kind):
        graphs.save_modernbert(model, original.card.pooling, folder / MODEL_FILE)
    else:
        _trace(model, kind, original.card.uses_types, folder / MODEL_FILE)
    _check(original, OnnxNetwork(folder, kind), kind)


class _Unpadded(torch.nn.Module):
    def __init__(self, model: Any, kind: Kind, uses_types: bool) -> None:
        super().__init__()
        self.model, self.kind, self.uses_types = model, kind, uses_types

    def forward(self, ids: torch.Tensor, types: torch.Tensor) -> Any:
        extra = {"token_type_ids": types} if self.uses_types else {}
        output = self.model(input_ids=ids, attention_mask=torch.ones_like(ids), **extra)
        if self.kind == "reader":
            return torch.stack([output.start_logits, output.end_logits], -1)
        return output[0]


def _trace(model: Any, kind: Kind, uses_types: bool, path: Path) -> None:
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    names = ["input_ids", "token_type_ids"]
    example = torch.arange(5, 25)[None], torch.zeros(1, 20, dtype=torch.long)
    traced, quantised = path.with_name("traced.onnx"), path.with_name("quantised.onnx")
    torch.onnx.export(
        _Unpadded(model, kind, uses_types).eval(), example, str(traced), input_names=names,
        dynamic_axes={name: {1: "tokens"} for name in names}, opset_version=17, dynamo=False,
    )  # fmt: skip
    quantize_dynamic(traced, quantised, per_channel=True, reduce_range=True)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(str(quantised), options, providers=["CPUExecutionProvider"])
    traced.unlink()
    quantised.unlink()


def _check(original: TorchNetwork, copy: OnnxNetwork, kind: Kind) -> None:
    texts = [text for pair in _PROBES for text in pair] if kind == "embedder" else list(_PROBES)
    inputs = original.tokenizer.encode_batch(texts)
    inputs = [tokens for tokens in inputs if len(tokens) <= original.card.max_tokens]
    expected, found = np.vstack(original.run(inputs)), np.vstack(copy.run(inputs))
    if kind == "embedder":
        cosine = (expected * found).sum(axis=1).min()
        if not cosine >= _MIN_COSINE:
            raise ValueError(f"the copy's vectors have a cosine of only {cosine:.3f}")
    else:
        error = np.abs(expected - found).mean() / np.ptp(expected)
        if not error <= _MAX_LOGIT_ERROR:
            raise ValueError(f"the copy's scores are off by {error:.0%}")


def main(kind: Kind, name: str, folder: Path, tuning: Path | None = None) -> int:
    warnings.simplefilter("ignore")
    status = CANNOT_LOAD
    try:
        original = TorchNetwork(name, kind, "cpu", tuning)
        status = CANNOT_CONVERT
        convert(original, kind, folder)
    except Exception as error:  # any model may be named, and each fails in its own way
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        (folder / REASON_FILE).write_text(reason[:200], encoding="utf-8")
        return CANNOT_LOAD if isinstance(error, OSError | MemoryError) else status
    return 0


if __name__ == "__main__":
    sys.exit(main(cast(Kind, sys.argv[1]), sys.argv[2], *map(Path, sys.argv[3:])))
