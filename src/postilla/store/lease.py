"""Shares something that only one process may have open.

The holder keeps it open between uses, since opening is slow, and lets go as soon as another
process queues for it. A process queues by holding a second lock, the turnstile.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from postilla.types import Notify

_POLL_SECONDS = 0.02
# An idle holder lets go too, in case it is later suspended and cannot notice a queue.
_IDLE_SECONDS = 10
_PATIENCE_SECONDS = 5


class Lease:
    def __init__(self, path: Path, on_release: Callable[[], None], notify: Notify) -> None:
        self._lock = FileLock(f"{path}.lock", thread_local=False)
        self._turnstile = FileLock(f"{path}.queue", thread_local=False)
        self._on_release, self._notify = on_release, notify
        self._users = threading.RLock()
        self._depth = 0
        self._last_used = 0.0
        self._released = threading.Event()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._users:
            if not self._depth and self._lock.is_locked and _is_taken(self._turnstile):
                self.release()
            if not self._lock.is_locked:
                self._acquire()
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
                self._last_used = time.monotonic()

    def is_held_elsewhere(self) -> bool:
        with self._users:
            return not self._lock.is_locked and _is_taken(self._lock)

    def release(self) -> None:
        with self._users:
            if self._lock.is_locked:
                try:
                    self._on_release()
                finally:
                    self._released.set()
                    self._lock.release()

    def _acquire(self) -> None:
        self._wait_for(self._turnstile)
        try:
            self._wait_for(self._lock)
        finally:
            self._turnstile.release()
        self._released = threading.Event()
        threading.Thread(target=self._watch, args=[self._released], daemon=True).start()

    def _wait_for(self, lock: FileLock) -> None:
        # With no timeout, filelock takes a holder from this same thread for a deadlock.
        for attempt in count():
            with suppress(Timeout):
                lock.acquire(timeout=_PATIENCE_SECONDS, poll_interval=_POLL_SECONDS / 4)
                return
            if not attempt:
                self._notify("Waiting for another Postilla process to finish with the index.")

    def _watch(self, released: threading.Event) -> None:
        while not released.wait(_POLL_SECONDS):
            with self._users:
                idle = time.monotonic() - self._last_used > _IDLE_SECONDS
                if not released.is_set() and (idle or _is_taken(self._turnstile)):
                    self.release()


def _is_taken(lock: FileLock) -> bool:
    try:
        with lock.acquire(blocking=False):
            return False
    except (Timeout, OSError):
        return True
