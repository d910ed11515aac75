"""Finds a model's ONNX copy in the user's cache, and makes it on first use."""

import os
import re
import shutil
import sys
import zlib
from pathlib import Path

from postilla.errors import ModelError
from postilla.models.network import Kind, Network, OnnxNetwork
from postilla.priority import user_cache
from postilla.settings import Settings
from postilla.types import Notify

CANNOT_LOAD, CANNOT_CONVERT = 3, 4  # exit statuses of the conversion program
REASON_FILE = "not-converted.txt"
_CACHE_VERSION = 2  # raise it when the graphs change


def cache_folder() -> Path:
    return user_cache() / f"onnx-{_CACHE_VERSION}"


def load_network(
    name: str,
    kind: Kind,
    settings: Settings,
    notify: Notify,
    tuning: Path | None = None,
    singly: bool = False,
) -> Network:
    """The fast CPU copy; or the original, on a GPU or where no faithful copy can be made."""
    device = _gpu() if settings.device == "auto" else settings.device
    if device == "cpu":
        folder = prepare(name, kind, notify, tuning)
        if not (folder / REASON_FILE).exists():
            try:
                return OnnxNetwork(folder, kind, settings.threads, singly)
            except Exception as error:  # ONNX Runtime and tokenizers have no common base error
                raise ModelError(
                    f"The cached copy of {name} is damaged. Delete {folder} and try again."
                ) from error
        reason = (folder / REASON_FILE).read_text(encoding="utf-8")
        notify(f"{name} has no ONNX copy ({reason}); running it through sentence-transformers.")
    from postilla.models.torch_network import TorchNetwork

    try:
        try:
            return TorchNetwork(name, kind, device, tuning, offline=True)
        except OSError:
            notify(f"Downloading {name}")
            return TorchNetwork(name, kind, device, tuning)
    except (OSError, RuntimeError, ValueError, AssertionError) as error:
        raise _unavailable(name, str(error).strip().partition("\n")[0]) from error


def prepare(name: str, kind: Kind, notify: Notify, tuning: Path | None = None) -> Path:
    """The folder of the model's copy. Once it exists, nothing touches the network."""
    place = str(Path(name).resolve()) if Path(name).is_dir() else name
    slug = re.sub(r"[^\w.-]+", "--", place)[-80:].strip("-")
    made_of = place.encode() + (tuning.read_bytes() if tuning else b"")
    folder = cache_folder() / f"{kind}--{slug}-{zlib.crc32(made_of):08x}"
    if folder.exists():
        return folder
    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                notify(f"Downloading and preparing {name} (once; about a minute)")
                _convert(name, kind, folder, tuning)
    except OSError as error:
        raise ModelError(
            f"Cannot write the model cache {folder.parent}: {error.strerror}. "
            "Make room there, or set POSTILLA_CACHE to another folder."
        ) from error
    return folder


def _convert(name: str, kind: Kind, folder: Path, tuning: Path | None) -> None:
    import subprocess

    draft = folder.with_name(f"{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    command = [sys.executable, "-P", "-m", "postilla.models.conversion", kind, name, str(draft)]
    command += [str(tuning)] if tuning else []
    quiet = {"HF_HUB_VERBOSITY": "error", "HF_HUB_DISABLE_TELEMETRY": "1"}
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, env=quiet | dict(os.environ)
    )
    if done.returncode in (0, CANNOT_CONVERT):
        draft.rename(folder)
        return
    if done.returncode == CANNOT_LOAD:
        reason = (draft / REASON_FILE).read_text(encoding="utf-8")
    else:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    shutil.rmtree(draft, ignore_errors=True)
    raise _unavailable(name, reason or f"the conversion ended with status {done.returncode}")


def _unavailable(name: str, reason: str) -> ModelError:
    return ModelError(
        f"Cannot load the model {name} ({reason.rstrip('.')}). Check its name and that "
        "huggingface.co can be reached, or name a local folder that holds it."
    )


def _gpu() -> str:
    """Ask PyTorch only where a driver is present, since importing it takes seconds."""
    if shutil.which("nvidia-smi") is None:
        return "cpu"
    from importlib.metadata import version

    if version("torch").endswith("+cpu"):
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"
