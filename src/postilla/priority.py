"""Lets questions go before an ingest, whether it runs in this process or in another.

A question holds a shared lock while it is worked on. Between small steps, an ingest looks at that
lock and waits. The system's own priorities would not do: they have no effect between terminals or
containers, a lowered one cannot be raised again, and the ingest would starve on a busy machine.
"""

import os
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# Under steady questions an ingest waits this long, then works this long regardless.
_PATIENCE_SECONDS, _TURN_SECONDS = 2.0, 1.0
WAITING_SHARE = _PATIENCE_SECONDS / (_PATIENCE_SECONDS + _TURN_SECONDS)
_NEW_WORK_SECONDS = 10  # work that follows such a pause starts with a turn, as it may be short
_POLL_SECONDS = 0.02
_QUIET_POLLS = 2  # in a row, so that the gap between two questions does not end the wait
_LOCK_TRIES = 20

_is_background = ContextVar("is_background", default=False)


def user_cache() -> Path:
    """Its folder is also the lock: all of a user's homes share it, and it may be read-only."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "postilla"
    return Path(os.environ.get("POSTILLA_CACHE") or shared)


def _lock_folder() -> Path:
    return user_cache()


@contextmanager
def question() -> Iterator[None]:
    """Ingests wait for this block. It never waits for them."""
    for _ in range(_LOCK_TRIES):
        with _locked(shared=True) as is_free:
            if is_free:
                yield
                return
        time.sleep(0.001)  # an ingest is looking at the lock
    yield


def as_question(pieces: Generator[T, None, None]) -> Generator[T, None, None]:
    """Ingests wait while a piece is made, but not while the caller holds it."""
    with closing(pieces):
        while True:
            with question():
                piece = next(pieces, None)
            if piece is None:
                return
            yield piece


def is_question_running() -> bool:
    with _locked(shared=False) as is_free:
        return not is_free


@contextmanager
def background() -> Iterator[None]:
    """Models that are run in this block give way before each input."""
    token = _is_background.set(True)
    try:
        yield
    finally:
        _is_background.reset(token)


def is_background() -> bool:
    return _is_background.get()


class _Pace:
    """When a process's background work waits. All its threads wait together."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._patience = _PATIENCE_SECONDS
        self._turn_ends = self._last_step = float("-inf")

    def give_way(self) -> None:
        """Wait for questions. Call it outside any transaction or lock that a question needs."""
        with self._lock:
            now = time.monotonic()
            worked = now - self._last_step
            if worked > _NEW_WORK_SECONDS:
                self._turn_ends = now + _TURN_SECONDS
            earned = worked * _PATIENCE_SECONDS / _TURN_SECONDS
            self._patience = min(self._patience + earned, _PATIENCE_SECONDS)
            if now >= self._turn_ends and is_question_running():
                self._wait(until=now + self._patience)
            self._last_step = time.monotonic()

    def _wait(self, until: float) -> None:
        quiet = 0
        while quiet < _QUIET_POLLS and time.monotonic() < until:
            time.sleep(_POLL_SECONDS)
            quiet = 0 if is_question_running() else quiet + 1
        self._patience = max(until - time.monotonic(), 0)
        if not self._patience:
            self._turn_ends = time.monotonic() + _TURN_SECONDS


give_way = _Pace().give_way


@contextmanager
def _locked(shared: bool) -> Iterator[bool]:
    """Yields False if others hold the lock. Where folders cannot be locked, nobody does."""
    folder, is_free = None, True
    with suppress(OSError, RuntimeError):  # RuntimeError: the user has no home folder
        folder = os.open(_lock_folder(), os.O_RDONLY)
        import fcntl  # Windows has none, and has already refused to open a folder

        try:
            fcntl.flock(folder, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            is_free = False
    try:
        yield is_free
    finally:
        if folder is not None:
            with suppress(OSError):  # closing is not enough, if a forked child has a copy
                fcntl.flock(folder, fcntl.LOCK_UN)
            os.close(folder)
