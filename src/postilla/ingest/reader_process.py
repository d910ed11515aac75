"""Reads files in a child process, so that no file can hang, crash or exhaust the parent."""

import contextlib
import json
import math
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, Self

from postilla import priority
from postilla.errors import UnreadableFileError
from postilla.ingest.limits import MEGABYTE, Limits
from postilla.ingest.readers.registry import read
from postilla.types import Anchor, Block, Reading

# Small files of these kinds cost less to read than the child costs to start.
_PLAIN_SUFFIXES = (".md", ".markdown", ".txt")
_PLAIN_BYTES = 100_000
_NOT_PLAIN = (b"%PDF-", b"{\\rtf", b"data:image/")  # another format under that name, or a picture
_HAS_PROC = Path("/proc/self/statm").exists()
_POLL_SECONDS = 0.02 if _HAS_PROC else 0.25
_STEP_SECONDS = 0.03  # of the child's work, between two looks for waiting questions


class ReaderProcess:
    """One child, started when first needed and replaced after a crash or an overrun."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._child: _Child | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the child. Another thread may call it, to cut a `read` short."""
        child, self._child = self._child, None
        if child:
            child.stop()

    def read(self, name: str, data: bytes) -> Reading:
        is_small = name.lower().endswith(_PLAIN_SUFFIXES) and len(data) <= _PLAIN_BYTES
        if is_small and not any(sign in data for sign in _NOT_PLAIN):
            return read(name, data, self._limits)
        if self._child and not self._child.is_fit():
            self.close()
        child = self._child = self._child or _Child(self._limits)
        try:
            reply = child.ask(name, data)
        except BaseException:
            self.close()
            raise
        if "error" in reply:
            raise UnreadableFileError(reply["error"])
        return _from_json(reply)


class _Child:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._process = subprocess.Popen(
            # -P keeps the working folder, which may hold anyone's files, off the import path.
            [sys.executable, "-P", "-m", __name__, json.dumps(asdict(limits))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._replies.put(line)
        self._replies.put(b"")

    def is_fit(self) -> bool:
        """Whether it is alive, and earlier files have left the next one enough memory."""
        return self._process.poll() is None and self._memory_mb() < self._limits.max_memory_mb / 2

    def ask(self, name: str, data: bytes) -> Any:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # a dead child is reported below
            self._process.stdin.write(json.dumps([name, len(data)]).encode() + b"\n")
            self._process.stdin.write(data)
            self._process.stdin.flush()
        deadline = time.monotonic() + self._limits.max_seconds
        while True:
            try:
                line = self._replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if priority.is_question_running():  # the child then pauses, so give it longer
                    deadline += _POLL_SECONDS * priority.WAITING_SHARE
                self._check_limits(deadline)
                continue
            if not line.endswith(b"\n"):
                raise UnreadableFileError(
                    "The reader crashed on this file, which may be damaged. Save a new copy."
                )
            return json.loads(line)

    def _check_limits(self, deadline: float) -> None:
        if time.monotonic() > deadline:
            raise UnreadableFileError(
                f"Reading it took longer than the limit of {self._limits.max_seconds:g} seconds. "
                "Split it, or raise max_file_seconds."
            )
        if self._memory_mb() > self._limits.max_memory_mb:
            raise UnreadableFileError(
                f"Reading it needed more memory than the limit of {self._limits.max_memory_mb:g} "
                "MB. Split it into smaller files."
            )

    def _memory_mb(self) -> float:
        # Resident memory is watched, not capped with RLIMIT_AS: ONNX Runtime reserves far more
        # address space than it uses, and macOS ignores that cap.
        pid = self._process.pid
        try:
            if _HAS_PROC:
                pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
                return pages * os.sysconf("SC_PAGE_SIZE") / MEGABYTE
            return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1000
        except (OSError, ValueError, subprocess.CalledProcessError):
            return 0

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        if self._process.stdin:
            with contextlib.suppress(OSError):
                self._process.stdin.close()


def _serve(limits: Limits) -> None:
    # Replies get a descriptor of their own, so that a library's prints cannot corrupt them.
    replies = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)
    files: queue.SimpleQueue[tuple[str, bytes]] = queue.SimpleQueue()
    threading.Thread(target=_follow_parent, args=(sys.stdin.buffer, files), daemon=True).start()
    alarm = getattr(signal, "alarm", lambda seconds: 0)
    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGVTALRM, _give_way)
        signal.siginterrupt(signal.SIGVTALRM, False)
        signal.setitimer(signal.ITIMER_VIRTUAL, _STEP_SECONDS)
    while True:
        name, data = files.get()
        # Ends an orphan that is stuck in native code, where no Python thread gets to run.
        alarm(math.ceil(min(limits.max_seconds, 1e8)) + 5)
        print(json.dumps(_reply(name, data, limits)), file=replies, flush=True)
        alarm(0)


def _give_way(*_: object) -> None:
    """Pauses for questions. A timer calls it, since the parsing libraries offer no hook."""
    left = signal.alarm(0)
    priority.give_way()
    signal.alarm(left)
    signal.setitimer(signal.ITIMER_VIRTUAL, _STEP_SECONDS)


def _follow_parent(requests: IO[bytes], files: queue.SimpleQueue[tuple[str, bytes]]) -> None:
    """Queues the parent's requests, and exits when the pipe closes, as after any kill."""
    try:
        for line in requests:
            name, size = json.loads(line)
            files.put((name, requests.read(size)))
    finally:
        os._exit(0)


def _reply(name: str, data: bytes, limits: Limits) -> dict[str, Any]:
    try:
        return _to_json(read(name, data, limits))
    except UnreadableFileError as error:
        return {"error": str(error)}


def _to_json(reading: Reading) -> dict[str, Any]:
    return {
        "blocks": [
            (b.kind, b.text, b.level, b.page, [(a.start, a.end, a.url) for a in b.anchors])
            for b in reading.blocks
        ],
        "title": reading.title,
        "metadata": dict(reading.metadata),
        "warnings": reading.warnings,
        "members": {name: _to_json(member) for name, member in reading.members.items()},
    }


def _from_json(values: dict[str, Any]) -> Reading:
    blocks = tuple(
        Block(kind, text, level, page, tuple(Anchor(*anchor) for anchor in anchors))
        for kind, text, level, page, anchors in values["blocks"]
    )
    members = {name: _from_json(member) for name, member in values["members"].items()}
    return Reading(blocks, values["title"], values["metadata"], tuple(values["warnings"]), members)


if __name__ == "__main__":
    _serve(Limits(**json.loads(sys.argv[1])))
