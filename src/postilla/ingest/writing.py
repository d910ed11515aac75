"""Embeds documents and commits them to the catalogue, a batch at a time."""

from collections import Counter
from collections.abc import Callable, Sequence

from postilla import priority
from postilla.ingest.preparation import prepare
from postilla.models.embedder import Embedder
from postilla.store.catalogue import Catalogue
from postilla.store.records import Content, Manifest, Prepared

# Enough to keep every core busy, and little enough to show progress and lose little to a kill.
_BATCH_PASSAGES = 128
_PASSAGE_BYTES = 40_000


class Writer:
    def __init__(
        self,
        catalogue: Catalogue,
        manifest: Manifest,
        embedder: Callable[[], Embedder],
        on_progress: Callable[[float], None],
        vectors_from: Catalogue | None = None,
    ) -> None:
        """`on_progress` is given the number of files done since its last call."""
        self._catalogue, self.manifest, self._embedder = catalogue, manifest, embedder
        self._on_progress = on_progress
        self._vectors_from = vectors_from or catalogue
        self._files: list[tuple[list[Prepared], Callable[[], None]]] = []
        self._texts: dict[bytes, str] = {}
        self.embedded = 0
        self.languages: Counter[str] = Counter()

    def add(self, contents: Sequence[Content], record: Callable[[], None] = lambda: None) -> None:
        """One file's documents. `record` runs just before they are put, in the same transaction."""
        documents = []
        for content in contents:
            prepared, texts = prepare(content, self.manifest)
            documents.append(prepared)
            self._texts |= texts
            self.languages[content.document.language] += 1
        self._files.append((documents, record))
        if len(self._texts) >= _BATCH_PASSAGES:
            self.flush()

    def flush(self) -> None:
        if not self._files:
            return
        vectors = self._vectors_from.known_vectors(self._texts)
        missing = [key for key in self._texts if key not in vectors]
        starts = range(0, len(missing), 2 * _BATCH_PASSAGES)
        share = len(self._files) / (len(starts) + 1)
        for start in starts:
            keys = missing[start : start + starts.step]
            with priority.background():
                found = self._embedder().embed_documents([self._texts[key] for key in keys])
            vectors.update(zip(keys, found, strict=True))
            self._on_progress(share)
        # Better to stop here than to commit what the index then has no room for.
        self._catalogue.database.require_room(len(self._texts) * _PASSAGE_BYTES)
        with self._catalogue.database.transaction():
            for documents, record in self._files:
                record()
                for prepared in documents:
                    self._catalogue.put(prepared, vectors)
            self._catalogue.settle()
        self.embedded += len(missing)
        self._files, self._texts = [], {}
        self._on_progress(share)
