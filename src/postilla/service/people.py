"""Everything that is held about people: conversations, long-term memory and the log."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from postilla.errors import StoreError, UsageError
from postilla.memory import erasure
from postilla.memory.audiences import Corpus
from postilla.memory.log import Event, Log
from postilla.memory.values import checked_name
from postilla.settings import Settings
from postilla.store.database import Database, Storage
from postilla.store.erasure import Fence
from postilla.store.migrations import PEOPLE
from postilla.types import Asker, Hits

if TYPE_CHECKING:
    from postilla.memory.conversations import Conversations
    from postilla.memory.owned import OwnedMemory
    from postilla.memory.shelves import Shelves
    from postilla.models.chat import Chat
    from postilla.models.suite import Models

_SWEEP_SECONDS = 3600


def check_memory_settings(settings: Settings) -> None:
    if settings.memory and not settings.memory_category.strip():
        raise UsageError(
            "Memory is on but has no category. Choose a category with --category NAME "
            "(the memory_category setting), or switch memory off with --no-memory."
        )


class People:
    def __init__(
        self,
        settings: Settings,
        storage: Storage,
        models: Callable[[], "Models"],
        chat: Callable[[], "Chat | None"],
        corpus: Corpus | None = None,
    ) -> None:
        self.corpus = corpus
        self.settings = settings
        self.chat = chat
        self._storage, self._models = storage, models
        self._lock = threading.Lock()
        self._database: Database | None = None
        self._shelves: Shelves | None = None
        self._masked: dict[object, Any] = {}  # what the inbox has worked out, for its next visit
        self._next_sweep = 0.0

    def record_search(self, asker: Asker, hits: Hits) -> None:
        if self.settings.log:
            with suppress(StoreError):  # the hits matter more than the record of them
                self.log(asker).write([Event.of_search(hits)])

    def memory(
        self, asker: Asker, category: str = "default", fence: Fence | None = None
    ) -> "OwnedMemory":
        from postilla.memory.classify import Classifier
        from postilla.memory.owned import OwnedMemory
        from postilla.memory.shelves import Shelves
        from postilla.memory.vault import Vault

        vault = Vault(self.database(fence), asker, checked_name(category, "category"))
        with self._lock:
            shelves = self._shelves = self._shelves or Shelves(self._models)
        read_only = self.settings.memory_access == "read-only"
        classifier = Classifier(self._models)
        log = self.log(asker, fence)
        return OwnedMemory(vault, shelves, log, classifier, read_only=read_only)

    def conversations(self, asker: Asker, fence: Fence | None = None) -> "Conversations":
        from postilla.memory.conversations import Conversations

        return Conversations(self.database(fence), asker, self.corpus)

    def log(self, asker: Asker, fence: Fence | None = None) -> Log:
        database, enabled = self.database(fence), self.settings.log
        return Log(database, asker, self._models, self.corpus, enabled=enabled, masked=self._masked)

    def export(self, asker: Asker, category: str | None = None) -> dict[str, Any]:
        """All that is kept about the user. A `category` narrows the memories alone."""
        from postilla.memory.offload import Offloads

        memory, conversations = self.memory(asker, category or "default"), self.conversations(asker)
        log = self.log(asker).export()
        return {
            "memories": [one.to_dict() for one in memory.export(every_category=category is None)],
            "categories": [one.to_dict() for one in memory.categories()],
            "conversations": [conversations.get(one.id).to_dict() for one in conversations.list()],
            "long_inputs": Offloads(self.database(), asker, None).export(),
            "log": [record.to_dict() for record in log],
            "votes": [
                {"answer": record.answer, "question": record.input, "vote": record.vote}
                | ({"comment": record.comment} if record.comment else {})
                for record in log
                if record.vote
            ],
        }

    def purge(self, asker: Asker) -> dict[str, int]:
        """Erase all that is held about the user in their tenant, and count it by kind."""
        if self._shelves:
            self._shelves.clear()
        self._masked.clear()
        return erasure.purge(self.database(), asker)

    def database(self, fence: Fence | None = None) -> Database:
        with self._lock:
            database = self._database = self._database or self._storage.open(PEOPLE)
            due = time.monotonic() >= self._next_sweep
            if due:
                self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        if due:
            with suppress(StoreError):  # the next sweep will catch up
                erasure.sweep(database, self._storage.agreed(self.settings).log_days)
        return fence.around(database) if fence else database

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()
            self._database = self._shelves = None
