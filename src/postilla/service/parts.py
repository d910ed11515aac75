"""Builds the store and the models of a home, when they are first needed."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

from postilla.errors import PostillaError, StoreError, UsageError
from postilla.models.suite import Models, model_names
from postilla.settings import Settings
from postilla.store.catalogue import Catalogue
from postilla.store.database import Storage, is_forked, refuse_if_forked
from postilla.store.home import EMBEDDED_FOLDER, check_database, check_settings_file
from postilla.store.index import Index
from postilla.store.migrations import CATALOGUE
from postilla.store.records import Manifest
from postilla.store.shard import Shard
from postilla.store.sqlite import HomeStorage
from postilla.types import Notify

if TYPE_CHECKING:
    from postilla.models.chat import Chat
    from postilla.service.taught import Syllabus
    from postilla.store.postgres import PostgresStorage


class EmptyIndexError(PostillaError):
    def __init__(self) -> None:
        super().__init__("There are no documents yet. Add some with `postilla ingest FOLDER`.")


def storage_of(settings: Settings) -> Storage:
    check_settings_file(settings)
    check_database(settings)
    return shared_storage(settings) if settings.database_url else HomeStorage(settings.home)


def shared_storage(settings: Settings) -> "PostgresStorage":
    try:
        from postilla.store.postgres import PostgresStorage
    except ImportError:
        raise UsageError(
            "database_url needs PostgreSQL's driver. Run: pip install 'psycopg[binary]'"
        ) from None
    return PostgresStorage(settings.database_url, settings.home)


class Parts:
    def __init__(self, settings: Settings, notify: Notify) -> None:
        self.storage = storage_of(settings)
        self.settings, self.notify = settings, notify
        self.server_url = settings.qdrant_url
        self._lock = threading.RLock()
        self._store: tuple[Catalogue, Index] | None = None
        self._models: Models | None = None
        self.syllabuses: dict[str, Syllabus] = {}  # by tenant

    @property
    def catalogue(self) -> Catalogue:
        return self._open()[0]

    @property
    def index(self) -> Index:
        return self._open()[1]

    @cached_property
    def chat(self) -> "Chat | None":
        if not self.settings.llm:
            return None
        from postilla.models.chat import Chat

        return Chat(self.settings)

    def has_catalogue(self) -> bool:
        return self.storage.has(CATALOGUE)

    def manifest(self) -> Manifest | None:
        """Looking at a home that does not exist creates nothing."""
        exists = self.server_url or self.has_catalogue()
        return self.index.manifest() if exists else None

    def checked_manifest(self) -> Manifest:
        if (manifest := self.manifest()) is None:
            raise EmptyIndexError
        built = {
            "models": manifest.family,
            "embedder": manifest.embedder,
            "chunk_words": manifest.chunk_words,
            "chunk_overlap": manifest.chunk_overlap,
        }
        for name, value in built.items():
            asked = getattr(self.settings, name)
            if name in self.settings.given and asked not in (value, "auto", ""):
                raise StoreError(
                    f"The index was built with {name} = {value}, but the setting is now {asked}. "
                    "Run `postilla reindex` to rebuild it, or change the setting back."
                )
        return manifest

    def models(self, manifest: Manifest | None = None) -> Models:
        """The models that go with the index, which another process may have rebuilt."""
        if manifest := manifest or self.manifest():
            return self.models_for(manifest.family, manifest.embedder)
        return self.models_for(
            "english" if self.settings.models == "auto" else self.settings.models
        )

    def models_for(self, family: str, embedder: str = "") -> Models:
        names = model_names(self.settings, family, embedder)
        with self._lock:
            if self._models is None or self._models.names != names:
                self._models = Models(names, self.settings, self.notify)
            return self._models

    def close(self) -> None:
        if is_forked():  # what is open is the parent's
            return
        with self._lock:
            store, self._store, self._models = self._store, None, None
            self.syllabuses.clear()
        if store:
            store[1].close()
            store[0].close()
        self.storage.close()

    def _open(self) -> tuple[Catalogue, Index]:
        refuse_if_forked()  # before the lock, which a thread of the parent may have held
        with self._lock:
            if self._store is None:
                catalogue = Catalogue(self.storage)
                index = Index(self._shard(), catalogue, bool(self.server_url), self.notify)
                self._store = catalogue, index
            return self._store

    def _shard(self) -> Shard:
        if self.server_url:
            from postilla.store import server

            address = server.public_address(self.server_url)
            client = server.connect(self.server_url)
            return server.ServerShard(client, address, self.settings, self.storage)
        from postilla.store.embedded import EmbeddedShard

        return EmbeddedShard(self.settings.home / EMBEDDED_FOLDER, self.notify)
