"""What administrators taught: answers, as pointers into documents, and staff's own words."""

import json
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass

import numpy as np

from postilla.store.catalogue import Catalogue

_VECTOR = np.dtype("<f2")


@dataclass(frozen=True, slots=True)
class Lesson:
    """A question, the words that answer it, and where they were last seen."""

    id: str
    question: str
    quote: str
    created_at: str
    document: str
    source: str
    title: str
    section: str
    start: int
    groups: tuple[str, ...]
    # Other documents and sections that held the same words. Finding them there is not a move.
    elsewhere: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Term:
    """Staff's word for the documents' word."""

    id: str
    word: str
    meaning: str


class Lessons:
    """One tenant's. They lie beside the documents, so a backup holds both."""

    def __init__(self, catalogue: Catalogue, tenant: str) -> None:
        self.database, self._tenant = catalogue.database, tenant

    def edition(self) -> str | None:
        """It changes whenever something is taught or forgotten. None if nothing ever was."""
        rows = self.database.rows("SELECT edition FROM syllabus WHERE tenant = ?", [self._tenant])
        return rows[0][0] if rows else None

    def all(self) -> list[Lesson]:
        """Oldest first."""
        query = "SELECT json FROM lessons WHERE tenant = ? ORDER BY id"
        rows = self.database.rows(query, [self._tenant])
        return sorted((_lesson(row[0]) for row in rows), key=lambda lesson: lesson.created_at)

    def get(self, id: str) -> Lesson | None:
        query = "SELECT json FROM lessons WHERE tenant = ? AND id = ?"
        rows = self.database.rows(query, [self._tenant, id])
        return _lesson(rows[0][0]) if rows else None

    def terms(self) -> list[Term]:
        query = "SELECT id, word, meaning FROM terms WHERE tenant = ? ORDER BY word, meaning"
        return [Term(*row) for row in self.database.rows(query, [self._tenant])]

    def change(self, add: Iterable[Lesson | Term] = (), drop: Iterable[str] = ()) -> None:
        with self.database.transaction() as db:
            for id in drop:
                for table in ("lessons", "terms"):
                    db.execute(
                        f"DELETE FROM {table} WHERE tenant = ? AND id = ?", [self._tenant, id]
                    )
            for new in add:
                if isinstance(new, Term):
                    values = [new.id, self._tenant, new.word, new.meaning]
                    db.execute("INSERT INTO terms VALUES (?, ?, ?, ?)", values)
                else:
                    values = [new.id, self._tenant, json.dumps(asdict(new))]
                    db.execute("INSERT INTO lessons (id, tenant, json) VALUES (?, ?, ?)", values)
            db.execute(
                "INSERT INTO syllabus VALUES (?, ?) "
                "ON CONFLICT (tenant) DO UPDATE SET edition = excluded.edition",
                [self._tenant, uuid.uuid4().hex],
            )

    def move(self, lesson: Lesson) -> None:
        """Record where its words stand today."""
        with self.database.transaction() as db:
            values = [json.dumps(asdict(lesson)), lesson.id]
            db.execute("UPDATE lessons SET json = ? WHERE id = ?", values)

    def vectors(self, embedder: str) -> dict[str, np.ndarray]:
        query = "SELECT id, vector FROM lessons WHERE tenant = ? AND embedder = ?"
        rows = self.database.rows(query, [self._tenant, embedder])
        return {id: np.frombuffer(vector, _VECTOR) for id, vector in rows}

    def set_vectors(self, embedder: str, vectors: Mapping[str, np.ndarray]) -> None:
        with self.database.transaction() as db:
            db.executemany(
                "UPDATE lessons SET embedder = ?, vector = ? WHERE id = ?",
                [(embedder, own.astype(_VECTOR).tobytes(), id) for id, own in vectors.items()],
            )

    def revision_of(self, document: str) -> int | None:
        """Of the document with this id, as it is stored today."""
        rows = self.database.rows(
            "SELECT revision FROM documents WHERE id = ? AND tenant = ?",
            [document, self._tenant],
        )
        return rows[0][0] if rows else None

    def searched_twin(self, revision: int) -> int:
        """Of a set of exact duplicates, the one that is searched."""
        rows = self.database.rows(
            "SELECT revision FROM documents WHERE is_copy = 0 "
            "AND twin = (SELECT twin FROM documents WHERE revision = ?)",
            [revision],
        )
        return rows[0][0] if rows else revision


def _lesson(packed: str) -> Lesson:
    values = json.loads(packed)
    lists = {"groups": tuple(values["groups"]), "elsewhere": tuple(map(tuple, values["elsewhere"]))}
    return Lesson(**values | lists)
