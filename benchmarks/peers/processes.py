"""Starts the measured processes, and installs the peers' environment."""

import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks import ROOT
from postilla.errors import PostillaError

_ENVIRONMENT = ROOT / ".venv-bench"
_REQUIREMENTS = Path(__file__).with_name("requirements.txt")
_QUIET = {
    "HAYSTACK_TELEMETRY_ENABLED": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "POSTILLA_DEVICE": "cpu",
}


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_mb: float


def run(command: Sequence[str | Path], variables: Mapping[str, str] | None = None) -> Usage:
    """Whatever the shell has set: no language model, and cached bytecode."""
    dropped = ("OPENAI_", "POSTILLA_LLM", "POSTILLA_HOME", "PYTHONDONTWRITEBYTECODE")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=ROOT,
            env=inherited | _QUIET | dict(variables or {}),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            print(output.read()[-3000:].decode(errors="replace"), file=sys.stderr)
            raise PostillaError(f"`{' '.join(map(str, command))}` failed; its output is above.")
    return Usage(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def peer_python() -> Path:
    python, stamp = _ENVIRONMENT / "bin/python", _ENVIRONMENT / "installed.txt"
    constraints = (ROOT / "constraints.txt").read_text(encoding="utf-8")
    torch = re.findall(r"^torch==[\d.]+", constraints, re.MULTILINE)[0]
    pins = f"{torch}\n{_REQUIREMENTS.read_text(encoding='utf-8')}"
    if not (stamp.exists() and stamp.read_text(encoding="utf-8") == pins):
        print(f"Installing the peers into {_ENVIRONMENT.name} (once)", file=sys.stderr)
        run([sys.executable, "-m", "venv", _ENVIRONMENT])
        run([python, "scripts/install_torch.py"])
        run([python, "-m", "pip", "install", "--quiet", torch, "-r", _REQUIREMENTS])
        stamp.write_text(pins, encoding="utf-8")
    return python


def hardware() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    system = f"{platform.system()}, Python {platform.python_version()}"
    return f"{processor}, {cores} cores, {memory:.0f} GiB, no GPU used, {system}"
