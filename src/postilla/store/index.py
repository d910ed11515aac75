"""The Qdrant index, kept in step with the catalogue and read only through an access filter.

A document changes in one transaction, which also notes the change. Whoever uses the index
next applies the noted changes first, so no search sees half a document, whatever was killed.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from postilla.errors import StoreError
from postilla.store import changes
from postilla.store.catalogue import Catalogue
from postilla.store.points import Condition, Point, Query, points_of, searchable_by, visible_to
from postilla.store.records import Manifest, Stamp, chunk_from_json, document_from_json
from postilla.store.shard import UNBUILT, Shard
from postilla.types import Asker, Chunk, Document, Filters, Notify

_UPSERT_BATCH = 256
_NOTICEABLE_REBUILD = 500  # documents


class View:
    """The part of the index that one asker may search."""

    def __init__(self, shard: Shard, where: Sequence[Condition], catalogue: Catalogue) -> None:
        self._shard, self._where, self._catalogue = shard, where, catalogue

    def query(self, queries: Sequence[Query]) -> list[dict[int, float]]:
        possible = [bool(query.vector and query.limit) for query in queries]
        asked = [query for query, is_possible in zip(queries, possible, strict=True) if is_possible]
        found = iter(self._shard.query(asked, self._where) if asked else ())
        return [next(found) if is_possible else {} for is_possible in possible]

    def chunks(self, ids: Sequence[int]) -> dict[int, tuple[Document, Chunk]]:
        payloads = self._shard.payloads(ids, self._where) if ids else {}
        return {
            point: (self._document(payload), chunk_from_json(payload["chunk"]))
            for point, payload in payloads.items()
        }

    def all_chunks(self) -> Iterator[tuple[Document, Chunk]]:
        """In each document's order."""
        where = [*self._where, Condition("ordinal", low=0)]
        for _, payload in self._shard.scroll(where, ["document", "chunk"]):
            yield self._document(payload), chunk_from_json(payload["chunk"])

    def documents(self) -> list[Document]:
        firsts = self._shard.scroll([*self._where, Condition("ordinal", high=0)], ["document"])
        return [self._document(payload) for _, payload in firsts]

    def count(self) -> tuple[int, int]:
        """The numbers of documents and of chunks."""
        documents = self._shard.count([*self._where, Condition("ordinal", high=0)])
        return documents, self._shard.count([*self._where, Condition("ordinal", low=0)])

    def _document(self, payload: dict[str, Any]) -> Document:
        return self._catalogue.located(document_from_json(payload["document"]))


class Index:
    def __init__(self, shard: Shard, catalogue: Catalogue, shared: bool, notify: Notify) -> None:
        self._shard, self._catalogue, self._notify = shard, catalogue, notify
        self._shared = shared  # on a server, where other homes may read it

    def manifest(self) -> Manifest | None:
        """This home's; or, for a home with no documents, that of the server's collection."""
        if (own := self._catalogue.manifest()) or not self._shared:
            return own
        with self._shard.held():
            stamp = self._shard.stamp()
        if stamp and stamp.change == UNBUILT:
            raise StoreError(
                "The Qdrant collection is incomplete. Wait for the home that writes it to finish, "
                "or ask a question there, which rebuilds it."
            )
        return stamp.manifest if stamp else None

    @contextmanager
    def searching(self, asker: Asker, filters: Filters) -> Iterator[View]:
        with self._shard.held():
            self.catch_up()
            yield View(self._shard, searchable_by(asker, filters), self._catalogue)

    @contextmanager
    def browsing(self, asker: Asker, ids: Sequence[str] | None = None) -> Iterator[View]:
        """All that the asker may see, whether in force or not; or some documents of it."""
        only = [] if ids is None else [Condition("id", ids)]
        with self._shard.held():
            self.catch_up()
            yield View(self._shard, [*visible_to(asker), *only], self._catalogue)

    @contextmanager
    def maintaining(self, tenant: str) -> Iterator[View]:
        """All of a tenant's documents. Nothing found here may be shown without an asker's view."""
        with self._shard.held():
            self.catch_up()
            yield View(self._shard, [Condition("tenant", [tenant])], self._catalogue)

    def catch_up(self) -> None:
        with self._shard.held():
            if (wanted := self._catalogue.stamp()) is None or self._shard.stamp() == wanted:
                return
        with self._shard.writing():
            wanted, found = self._catalogue.stamp(), self._shard.stamp()
            if wanted is not None and found != wanted:
                self._apply(found, wanted)

    def catch_up_if_free(self) -> None:
        """Leave it to a process that has the index open: a hand-over costs it more than that."""
        if not self._shard.is_open_elsewhere():
            self.catch_up()

    def check_writable(self) -> None:
        """A collection has one writer, since its points are numbered by that home's catalogue."""
        if self._shared:
            with self._shard.held():
                found, own = self._shard.stamp(), self._catalogue.manifest()
            if found and (own is None or own.home != found.manifest.home):
                raise StoreError(
                    "The Qdrant collection is written by another home. Ingest from that home, "
                    "or set `collection` to a new name."
                )

    def optimise(self) -> None:
        self.catch_up()
        self._shard.optimise()

    def close(self) -> None:
        self._shard.close()

    def _apply(self, found: Stamp | None, wanted: Stamp) -> None:
        self.check_writable()
        database, revisions = self._catalogue.database, None
        if found and found.manifest.generation == wanted.manifest.generation:
            if found.change > wanted.change:
                self._report_lost_changes()
            else:
                revisions = changes.between(database, found, wanted)
        if revisions is None:
            self._shard.reset(wanted.manifest)
            revisions = self._catalogue.revisions()
            if len(revisions) > _NOTICEABLE_REBUILD:
                self._notify(f"Rebuilding the search index of {len(revisions)} stored documents")
        reached = self._write(revisions, wanted)
        database.checkpoint()  # the stamp must not outlast what it reflects
        self._shard.set_stamp(reached)

    def _report_lost_changes(self) -> None:
        """A shared database is believed even so, since a new server would know no better."""
        loss = (
            f"{self._catalogue.database} lacks its latest changes, which may have restricted "
            "documents: it is an older copy"
        )
        if not self._catalogue.is_shared:
            raise StoreError(
                f"{loss}, or its -wal file was lost. Put the right files back. Or run "
                "`postilla reindex`, and repeat those changes."
            )
        self._notify(f"{loss}, or a standby that was behind. Repeat those changes.")

    def _write(self, revisions: Sequence[int], state: Stamp) -> Stamp:
        """Write the revisions that lead up to a state, and return the state that is reached."""
        gone: list[int] = []
        stream = self._points(revisions, gone)
        while batch := list(islice(stream, _UPSERT_BATCH)):
            self._shard.upsert(batch)
        if not gone:
            return state
        # An ingest may have replaced one just now; without its successor it would be missing.
        latest = self._catalogue.stamp()
        if latest and (later := changes.between(self._catalogue.database, state, latest)):
            state = self._write(later, replace(latest, manifest=state.manifest))
        self._shard.delete(gone)
        return state

    def _points(self, revisions: Sequence[int], gone: list[int]) -> Iterator[Point]:
        for revision in revisions:
            if stored := self._catalogue.stored(revision):
                yield from points_of(stored)
            else:
                gone.append(revision)
