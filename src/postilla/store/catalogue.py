"""index.db: the documents as they were read, with their vectors. Qdrant is built from it."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from postilla.store import succession
from postilla.store.catalogue_schema import MIGRATIONS
from postilla.store.database import Database
from postilla.store.records import (
    FileState,
    Manifest,
    Prepared,
    Stored,
    block_from_json,
    block_to_json,
    chunk_from_json,
    chunk_to_json,
    document_from_json,
    flat,
)
from postilla.types import Block, Document

_KEPT_CHANGES = 100_000
_VECTOR = np.dtype("<f2")


class Catalogue:
    def __init__(self, path: Path) -> None:
        # The manifest has a format of its own, and a newer one must be refused untouched.
        self.database = Database(path, MIGRATIONS, vet=_manifest)

    def manifest(self) -> Manifest | None:
        return _manifest(self.database)

    def set_manifest(self, manifest: Manifest) -> None:
        with self.database.transaction() as db:
            db.execute("REPLACE INTO manifest VALUES (1, ?)", [json.dumps(asdict(manifest))])

    def scopes(self) -> dict[tuple[str, str], dict[str, Any]]:
        """The remembered options of each root, and of each file that was ingested alone."""
        rows = self.database.rows("SELECT root, only, json FROM scopes")
        return {(root, only): json.loads(options) for root, only, options in rows}

    def set_scope(self, root: str, only: str, options: Mapping[str, Any]) -> None:
        with self.database.transaction() as db:
            db.execute("REPLACE INTO scopes VALUES (?, ?, ?)", [root, only, json.dumps(options)])

    def drop_scope(self, root: str, only: str) -> None:
        with self.database.transaction() as db:
            db.execute("DELETE FROM scopes WHERE root = ? AND only = ?", [root, only])

    def roots(self) -> list[str]:
        return [row[0] for row in self.database.rows("SELECT DISTINCT root FROM files")]

    def files(self, root: str) -> dict[str, FileState]:
        rows = self.database.rows("SELECT source, json FROM files WHERE root = ?", [root])
        return {source: _file_state(json.loads(state)) for source, state in rows}

    def file(self, root: str, source: str) -> FileState | None:
        query = "SELECT json FROM files WHERE root = ? AND source = ?"
        rows = self.database.rows(query, [root, source])
        return _file_state(json.loads(rows[0][0])) if rows else None

    def chunk_counts(self, root: str) -> dict[str, int]:
        rows = self.database.rows("SELECT source, chunks FROM documents WHERE root = ?", [root])
        return {source: count for source, count in rows}  # noqa: C416

    def set_file(self, root: str, source: str, state: FileState) -> None:
        with self.database.transaction() as db:
            values = [root, source, json.dumps(flat(state))]
            db.execute("REPLACE INTO files VALUES (?, ?, ?)", values)

    def known_vectors(self, keys: Iterable[bytes]) -> dict[bytes, np.ndarray]:
        query = "SELECT vector FROM passages WHERE key = ? LIMIT 1"
        found = ((key, self.database.rows(query, [key])) for key in keys)
        return {key: np.frombuffer(rows[0][0], _VECTOR) for key, rows in found if rows}

    def put(self, prepared: Prepared, vectors: Mapping[bytes, np.ndarray]) -> None:
        """Replace the document in one step. Call `settle` before the transaction ends."""
        document = prepared.document
        with self.database.transaction() as db:
            self.drop_document(document.root, document.source)
            twin = _twin_key(prepared)
            revision = db.execute(
                "INSERT INTO documents (root, source, tenant, language, json, chunks, twin, "
                "supersedes) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    *(document.root, document.source, document.tenant, document.language),
                    *(json.dumps(asdict(document)), len(prepared.chunks), twin),
                    bool(document.supersedes),
                ],
            ).lastrowid
            blocks = _packed([block_to_json(block) for block in prepared.blocks])
            chunks = _packed([chunk_to_json(chunk) for chunk in prepared.chunks])
            db.execute(
                "INSERT INTO contents VALUES (?, ?, ?, ?)",
                [revision, prepared.heading, blocks, chunks],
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
            db.execute("INSERT INTO changes (revision) VALUES (?)", [revision])
            _mark_copies(db, twin)

    def drop_document(self, root: str, source: str) -> None:
        with self.database.transaction() as db:
            query = "SELECT revision, twin FROM documents WHERE root = ? AND source = ?"
            for revision, twin in db.execute(query, [root, source]).fetchall():
                db.execute("DELETE FROM documents WHERE revision = ?", [revision])
                db.execute("INSERT INTO changes (revision) VALUES (?)", [revision])
                _mark_copies(db, twin)

    def drop_file(self, root: str, source: str) -> None:
        with self.database.transaction() as db:
            self.drop_document(root, source)
            db.execute("DELETE FROM files WHERE root = ? AND source = ?", [root, source])

    def settle(self) -> list[str]:
        """Bring what depends on several documents up to date; return doubts about succession."""
        with self.database.transaction() as db:
            db.execute(
                "DELETE FROM changes WHERE number <= (SELECT max(number) FROM changes) - ?",
                [_KEPT_CHANGES],
            )
            rows = db.execute("SELECT DISTINCT language FROM documents ORDER BY 1")
            languages = tuple(row[0] for row in rows)
            if (manifest := self.manifest()) and manifest.languages != languages:
                self.set_manifest(replace(manifest, languages=languages))
            return succession.settle(db)

    def last_change(self) -> int:
        return self.database.rows("SELECT max(number) FROM changes")[0][0] or 0

    def changed_since(self, change: int, last: int) -> list[int] | None:
        """The revisions touched after one change and up to another; None if that is not known."""
        rows = self.database.rows(
            "SELECT revision FROM changes WHERE number > ? AND number <= ?", [change, last]
        )
        return sorted({row[0] for row in rows}) if len(rows) == last - change else None

    def revisions(self) -> list[int]:
        return [row[0] for row in self.database.rows("SELECT revision FROM documents")]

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
            [chunk_from_json(chunk) for chunk in _unpacked(chunks)],
            [np.frombuffer(row[0], _VECTOR) for row in vectors],
            superseded,
            bool(is_copy),
        )

    def reading(self, root: str, source: str) -> tuple[Document, list[Block], str] | None:
        """A document with its blocks and heading, which is enough to index it again."""
        rows = self.database.rows(
            "SELECT json, blocks, heading FROM documents JOIN contents USING (revision) "
            "WHERE root = ? AND source = ?",
            [root, source],
        )
        if not rows:
            return None
        document, blocks, heading = rows[0]
        read = [block_from_json(block) for block in _unpacked(blocks)]
        return document_from_json(json.loads(document)), read, heading

    def language_counts(self) -> dict[str, int]:
        rows = self.database.rows("SELECT language, count(*) FROM documents GROUP BY 1")
        return {row[0]: row[1] for row in rows}

    def adopt(self, draft: "Catalogue") -> None:
        """Take over another catalogue's manifest and documents, in one step."""
        tables = ("manifest", "documents", "contents", "names", "passages")
        with self.database.transaction() as db, draft.database.transaction() as source:
            for table in reversed(tables):
                db.execute(f"DELETE FROM {table}")
            for table in tables:
                rows = source.execute(f"SELECT * FROM {table}")
                marks = ", ".join("?" * len(rows.description))
                db.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def close(self) -> None:
        self.database.close()


def _manifest(database: Database) -> Manifest | None:
    rows = database.rows("SELECT json FROM manifest")
    return Manifest.from_json(json.loads(rows[0][0])) if rows else None


def _file_state(values: list[Any]) -> FileState:
    typed: list[Any] = [tuple(value) if isinstance(value, list) else value for value in values]
    return FileState(*typed)


def _packed(value: Any) -> bytes:
    return zlib.compress(json.dumps(value).encode(), 1)


def _unpacked(data: bytes) -> Any:
    return json.loads(zlib.decompress(data))


def _twin_key(prepared: Prepared) -> str:
    """Equal for documents that say the same, to the same people, on the same days."""
    own = prepared.document
    facts = [prepared.heading, own.tenant, sorted(own.groups), own.date, own.effective, own.expires]
    texts = [chunk.text for chunk in prepared.chunks]
    return hashlib.sha256(json.dumps([facts, texts]).encode()).hexdigest()[:32]


def _mark_copies(db: sqlite3.Connection, twin: str) -> None:
    """Of a set of exact duplicates, only the one with the shortest name is searched."""
    rows = db.execute(
        "SELECT revision, is_copy FROM documents WHERE twin = ? "
        "ORDER BY length(source), source, root",
        [twin],
    )
    for place, (revision, is_copy) in enumerate(rows.fetchall()):
        if is_copy != (place > 0):
            db.execute("UPDATE documents SET is_copy = ? WHERE revision = ?", [place > 0, revision])
            db.execute("INSERT INTO changes (revision) VALUES (?)", [revision])
