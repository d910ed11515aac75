"""The documents as they were read, with their vectors. Qdrant is built from these tables."""

import datetime as dt
import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from postilla.store import changes, succession
from postilla.store.database import Connection, Database, Storage, insert_all, marks, rows_among
from postilla.store.home import UPLOADS_FOLDER
from postilla.store.migrations import CATALOGUE
from postilla.store.records import (
    PREVIOUS,
    Audience,
    Content,
    FileState,
    Manifest,
    Prepared,
    Stamp,
    Stored,
    Trace,
    block_from_json,
    block_to_json,
    chunk_from_json,
    chunk_to_json,
    document_from_json,
    flat,
)
from postilla.types import Chunk, Document

_KEPT_VERSIONS = 20  # of each document
_VECTOR, _HASH = np.dtype("<f2"), np.dtype("<u4")
_ONE_TRACE = "root = ? AND source = ? AND digest = ?"


class Catalogue:
    """Roots go in and come out as absolute paths. An upload's is stored relative to the home."""

    def __init__(self, storage: Storage) -> None:
        self.uploads = storage.uploads
        self.is_shared = bool(storage.address)  # by servers that may have no disk in common
        # The manifest has a format of its own, and a newer one must be refused untouched.
        self.database = storage.open(CATALOGUE, vet=_manifest)

    def is_upload(self, root: str) -> bool:
        return root.rpartition(os.sep)[0] == str(self.uploads)

    def stored_root(self, root: str) -> str:
        return f"{UPLOADS_FOLDER}/{Path(root).name}" if self.is_upload(root) else root

    def located(self, document: Document) -> Document:
        """A stored document, with its root where the home is today."""
        root = self._shown(document.root)
        return document if root == document.root else replace(document, root=root)

    def manifest(self) -> Manifest | None:
        return _manifest(self.database)

    def set_manifest(self, manifest: Manifest) -> None:
        with self.database.transaction() as db:
            _set_json(db, "manifest", {'"only"': 1}, json.dumps(asdict(manifest)))

    def scopes(self) -> dict[tuple[str, str], dict[str, Any]]:
        """The remembered options of each root, and of each file that was ingested alone."""
        rows = self.database.rows('SELECT root, "only", json FROM scopes ORDER BY 1, 2')
        return {(self._shown(root), only): json.loads(options) for root, only, options in rows}

    def set_scope(self, root: str, only: str, options: Mapping[str, Any]) -> None:
        with self.database.transaction() as db:
            _set_json(
                db, "scopes", {"root": self.stored_root(root), '"only"': only}, json.dumps(options)
            )

    def drop_scope(self, root: str, only: str) -> None:
        with self.database.transaction() as db:
            db.execute(
                'DELETE FROM scopes WHERE root = ? AND "only" = ?', [self.stored_root(root), only]
            )

    def roots(self) -> list[str]:
        rows = self.database.rows("SELECT DISTINCT root FROM files ORDER BY 1")
        return [self._shown(row[0]) for row in rows]

    def files(self, root: str) -> dict[str, FileState]:
        query = "SELECT source, json FROM files WHERE root = ? ORDER BY 1"
        rows = self.database.rows(query, [self.stored_root(root)])
        return {source: _file_state(state) for source, state in rows}

    def file(self, root: str, source: str) -> FileState | None:
        """The state of a file, or of the file that a document came from."""
        rows = self.database.rows(
            "SELECT json FROM files WHERE root = ? AND source = "
            "coalesce((SELECT file FROM documents WHERE root = ? AND source = ?), ?)",
            [self.stored_root(root), self.stored_root(root), source, source],
        )
        return _file_state(rows[0][0]) if rows else None

    def file_of(self, root: str, source: str) -> str:
        """The source of the file that a document came from."""
        query = "SELECT file FROM documents WHERE root = ? AND source = ?"
        rows = self.database.rows(query, [self.stored_root(root), source])
        return str(rows[0][0]) if rows else source

    def chunk_counts(self, root: str) -> dict[str, int]:
        """By file."""
        query = "SELECT file, sum(chunks) FROM documents WHERE root = ? GROUP BY 1 ORDER BY 1"
        return {row[0]: int(row[1]) for row in self.database.rows(query, [self.stored_root(root)])}

    def document_id(self, root: str, source: str) -> str:
        """Citations hold it, so it stays the same from version to version."""
        place = [self.stored_root(root), source]
        rows = self.database.rows("SELECT id FROM documents WHERE root = ? AND source = ?", place)
        if rows:
            return str(rows[0][0])
        return hashlib.sha256(json.dumps(place).encode()).hexdigest()[:16]

    def set_file(
        self, root: str, source: str, state: FileState, sample: Sequence[int] | None = None
    ) -> None:
        """A limited file leaves a trace too. Without a `sample`, its trace keeps the one it has."""
        place, packed = [self.stored_root(root), source], json.dumps(flat(state))
        with self.database.transaction() as db:
            _set_json(db, "files", {"root": place[0], "source": source}, packed)
            # A file that is skipped or unreadable has not yet taken over its path's limit.
            if state.digest:
                db.execute("DELETE FROM departed WHERE root = ? AND source = ?", place)
            if not (state.digest and state.limits):
                db.execute(f"DELETE FROM traces WHERE {_ONE_TRACE}", [*place, state.digest])
                return
            db.execute(
                "INSERT INTO traces VALUES (?, ?, ?, ?, ?) ON CONFLICT (root, source, digest) DO "
                "UPDATE SET json = excluded.json, "
                "sample = coalesce(excluded.sample, traces.sample)",
                [*place, state.digest, packed, None if sample is None else _sample_bytes(sample)],
            )

    def departed(self) -> dict[tuple[str, str], FileState]:
        """The last state of each limited file that has gone."""
        rows = self.database.rows("SELECT root, source, json FROM departed ORDER BY 1, 2")
        return {(self._shown(root), source): _file_state(state) for root, source, state in rows}

    def traces(self) -> list[Trace]:
        rows = self.database.rows(
            "SELECT root, source, json, sample FROM traces ORDER BY root, source, digest"
        )
        return [
            Trace(self._shown(root), source, _file_state(state), _sample(sample or b""))
            for root, source, state, sample in rows
        ]

    def unsampled_traces(self) -> list[tuple[str, str, str]]:
        rows = self.database.rows("SELECT root, source, digest FROM traces WHERE sample IS NULL")
        return [(self._shown(root), source, digest) for root, source, digest in rows]

    def set_sample(self, root: str, source: str, digest: str, sample: Sequence[int]) -> None:
        with self.database.transaction() as db:
            values = [_sample_bytes(sample), self.stored_root(root), source, digest]
            db.execute(f"UPDATE traces SET sample = ? WHERE {_ONE_TRACE}", values)

    def drop_trace(self, root: str, source: str, digest: str) -> None:
        with self.database.transaction() as db:
            db.execute(
                f"DELETE FROM traces WHERE {_ONE_TRACE}", [self.stored_root(root), source, digest]
            )

    def known_vectors(self, keys: Iterable[bytes]) -> dict[bytes, np.ndarray]:
        rows = rows_among(self.database, "SELECT key, vector FROM passages WHERE key IN", keys)
        return {key: np.frombuffer(vector, _VECTOR) for key, vector in rows}

    def put(self, prepared: Prepared, vectors: Mapping[bytes, np.ndarray]) -> None:
        """Replace the document in one step. Call `settle` before the transaction ends."""
        content = prepared.content
        document = replace(content.document, root=self.stored_root(content.document.root))
        with self.database.transaction() as db:
            _drop(db, "source", document.root, document.source)
            twin = _twin_key(document, content.heading, prepared.chunks)
            revision = db.execute(
                "INSERT INTO documents (root, source, tenant, language, json, chunks, twin, "
                "supersedes, file, id) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING revision",
                [
                    *(document.root, document.source, document.tenant, document.language),
                    *(json.dumps(asdict(document)), len(prepared.chunks), twin),
                    *(bool(document.supersedes), content.file, document.id),
                ],
            ).fetchall()[0][0]
            blocks = _packed([block_to_json(block) for block in content.blocks])
            chunks = _packed([chunk_to_json(chunk) for chunk in prepared.chunks])
            db.execute(
                "INSERT INTO contents VALUES (?, ?, ?, ?)",
                [revision, content.heading, blocks, chunks],
            )
            db.executemany(
                "INSERT INTO names VALUES (?, ?)",
                [(revision, name) for name in succession.names_of(document)],
            )
            db.executemany(
                "INSERT INTO passages VALUES (?, ?, ?, ?)",
                (
                    (revision, number, key, vectors[key].astype(_VECTOR).tobytes())
                    for number, key in enumerate(prepared.keys)
                ),
            )
            changes.note(db, revision)
            _mark_copies(db, twin)

    def set_audience(self, root: str, file: str, audience: Audience) -> None:
        """Change who sees a file's documents. Set the file's state in the same transaction."""
        with self.database.transaction() as db:
            rows = db.execute(
                "SELECT revision, json, twin, heading, contents.chunks FROM documents "
                "JOIN contents USING (revision) WHERE root = ? AND file = ?",
                [self.stored_root(root), file],
            )
            for revision, values, old_twin, heading, chunks in rows.fetchall():
                old = document_from_json(json.loads(values))
                if old.source.endswith(PREVIOUS) and not audience.within(Audience.of(old)):
                    _drop(db, "source", old.root, old.source)  # it had a narrower one of its own
                    continue
                document = replace(old, tenant=audience.tenant, groups=audience.groups)
                cut = [chunk_from_json(chunk) for chunk in self.unpacked(chunks)]
                twin = _twin_key(document, heading, cut)
                db.execute(
                    "UPDATE documents SET json = ?, tenant = ?, twin = ? WHERE revision = ?",
                    [json.dumps(asdict(document)), document.tenant, twin, revision],
                )
                changes.note(db, revision)
                _mark_copies(db, old_twin)
                _mark_copies(db, twin)

    def drop_documents(
        self, root: str, file: str, successors: Sequence[Content] = (), *, is_edit: bool = False
    ) -> None:
        """A document's history goes with it, unless one of the `successors` takes its place.

        After an edit, the text that a successor replaces is added to that history.
        """
        following = {content.document.id: content for content in successors}
        with self.database.transaction() as db:
            rows = db.execute(
                "SELECT json, blocks FROM documents JOIN contents USING (revision) "
                "WHERE root = ? AND file = ?",
                [self.stored_root(root), file],
            )
            for values, blocks in rows.fetchall():
                id = json.loads(values)["id"]
                if (new := following.get(id)) is None:
                    db.execute("DELETE FROM versions WHERE document = ?", [id])
                elif is_edit and not new.is_previous:
                    texts = [block_from_json(block).text for block in self.unpacked(blocks)]
                    if texts != new.texts:
                        _keep_version(db, id, values, blocks)
            _drop(db, "file", self.stored_root(root), file)

    def move_history(self, old: tuple[str, str], new: tuple[str, str]) -> None:
        """From a file that is about to be dropped, to the same bytes at another root and source."""
        with self.database.transaction() as db:
            ids = [self.document_id(*new), self.document_id(*old)]
            db.execute("UPDATE versions SET document = ? WHERE document = ?", ids)

    def drop_file(self, root: str, source: str) -> None:
        """Its limit stays on record, for whatever comes to that path later."""
        place = [self.stored_root(root), source]
        with self.database.transaction() as db:
            state = self.file(root, source)
            if state and state.limits and (state.digest or state.kept):
                packed = json.dumps(flat(state))
                _set_json(db, "departed", {"root": place[0], "source": source}, packed)
            self.drop_documents(root, source)
            for table in ("files", "originals"):
                db.execute(f"DELETE FROM {table} WHERE root = ? AND source = ?", place)

    def settle(self) -> list[str]:
        """Bring what depends on several documents up to date; return doubts about succession."""
        with self.database.transaction() as db:
            changes.forget_old(db)
            rows = db.execute("SELECT DISTINCT language FROM documents ORDER BY 1")
            languages = tuple(row[0] for row in rows.fetchall())
            if (manifest := self.manifest()) and manifest.languages != languages:
                self.set_manifest(replace(manifest, languages=languages))
            return succession.settle(db)

    def stamp(self) -> Stamp | None:
        """What an index that is up to date must carry. None while there is no manifest."""
        rows = self.database.rows(
            "SELECT json, number, mark FROM manifest "
            "LEFT JOIN changes ON number = (SELECT max(number) FROM changes)"
        )
        for manifest, number, mark in rows:
            return Stamp(Manifest.from_json(json.loads(manifest)), number or 0, mark or "")
        return None

    def revisions(self) -> list[int]:
        return [row[0] for row in self.database.rows("SELECT revision FROM documents ORDER BY 1")]

    def stored(self, revision: int) -> Stored | None:
        # Vectors first: a revision never changes, so if it is still there they were complete.
        vectors = self.database.rows(
            "SELECT vector FROM passages WHERE revision = ? ORDER BY number", [revision]
        )
        rows = self.database.rows(
            "SELECT json, contents.chunks, superseded, is_copy "
            "FROM documents JOIN contents USING (revision) WHERE revision = ?",
            [revision],
        )
        if not rows:
            return None
        document, chunks, superseded, is_copy = rows[0]
        return Stored(
            revision,
            document_from_json(json.loads(document)),
            [chunk_from_json(chunk) for chunk in self.unpacked(chunks)],
            [np.frombuffer(row[0], _VECTOR) for row in vectors],
            superseded,
            bool(is_copy),
        )

    def contents(self, root: str, file: str) -> list[Content]:
        """The documents of a file."""
        rows = self.database.rows(
            "SELECT json, blocks, heading FROM documents JOIN contents USING (revision) "
            "WHERE root = ? AND file = ? ORDER BY revision",
            [self.stored_root(root), file],
        )
        return [
            Content(
                self.located(document_from_json(json.loads(document))),
                [block_from_json(block) for block in self.unpacked(blocks)],
                heading,
                file,
            )
            for document, blocks, heading in rows
        ]

    def language_counts(self) -> dict[str, int]:
        rows = self.database.rows("SELECT language, count(*) FROM documents GROUP BY 1 ORDER BY 1")
        return {row[0]: row[1] for row in rows}

    def adopt(self, draft: "Catalogue") -> None:
        """Take over another catalogue's manifest and documents, in one step."""
        tables = ("manifest", "documents", "contents", "names", "passages")
        with self.database.transaction() as db:
            for table in reversed(tables):
                db.execute(f"DELETE FROM {table}")
            for table in tables:
                insert_all(db, table, draft.database.stream(table))

    def close(self) -> None:
        self.database.close()

    def unpacked(self, data: bytes) -> Any:
        try:
            return json.loads(zlib.decompress(data))
        except zlib.error as error:
            raise self.database.damaged(f"damaged ({error})") from error

    def _shown(self, root: str) -> str:
        folder, _, name = root.partition("/")
        return str(self.uploads / name) if folder == UPLOADS_FOLDER else root


def _manifest(database: Database) -> Manifest | None:
    rows = database.rows("SELECT json FROM manifest")
    return Manifest.from_json(json.loads(rows[0][0])) if rows else None


def _set_json(db: Connection, table: str, key: Mapping[str, object], packed: str) -> None:
    row, columns = [*key.values(), packed], ", ".join(key)
    db.execute(
        f"INSERT INTO {table} VALUES {marks(row)} "
        f"ON CONFLICT ({columns}) DO UPDATE SET json = excluded.json",
        row,
    )


def _file_state(packed: str) -> FileState:
    return FileState.from_json(json.loads(packed))


def _sample(data: bytes) -> list[int]:
    return [int(number) for number in np.frombuffer(data, _HASH)]


def _sample_bytes(sample: Sequence[int]) -> bytes:
    return np.array(sample, _HASH).tobytes()


def _drop(db: Connection, column: str, root: str, name: str) -> None:
    query = f"SELECT revision, twin FROM documents WHERE root = ? AND {column} = ?"
    for revision, twin in db.execute(query, [root, name]).fetchall():
        db.execute("DELETE FROM documents WHERE revision = ?", [revision])
        changes.note(db, revision)
        _mark_copies(db, twin)


def _keep_version(db: Connection, id: str, document: str, blocks: bytes) -> None:
    moment = dt.datetime.now(dt.UTC).isoformat(timespec="seconds")
    db.execute(
        "INSERT INTO versions (document, json, blocks, replaced_at) VALUES (?, ?, ?, ?)",
        [id, document, blocks, moment],
    )
    db.execute(
        "DELETE FROM versions WHERE document = ? AND number NOT IN "
        "(SELECT number FROM versions WHERE document = ? ORDER BY number DESC LIMIT ?)",
        [id, id, _KEPT_VERSIONS],
    )


def _packed(value: Any) -> bytes:
    return zlib.compress(json.dumps(value).encode(), 1)


def _twin_key(own: Document, heading: str, chunks: Sequence[Chunk]) -> str:
    """Equal for documents that say the same, to the same people, on the same days."""
    facts = [heading, own.tenant, sorted(own.groups), own.date, own.effective, own.expires]
    texts = [chunk.text for chunk in chunks]
    return hashlib.sha256(json.dumps([facts, texts]).encode()).hexdigest()[:32]


def _mark_copies(db: Connection, twin: str) -> None:
    """Of a set of exact duplicates, only the one with the shortest name is searched."""
    rows = db.execute(
        "SELECT revision, is_copy FROM documents WHERE twin = ? "
        "ORDER BY length(source), source, root",
        [twin],
    )
    for place, (revision, is_copy) in enumerate(rows.fetchall()):
        if is_copy != (place > 0):
            db.execute("UPDATE documents SET is_copy = ? WHERE revision = ?", [place > 0, revision])
            changes.note(db, revision)
