"""What the catalogue keeps for comparing documents: earlier versions, and conflicts found."""

import datetime as dt
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from postilla.store import succession
from postilla.store.catalogue import Catalogue
from postilla.store.database import rows_among
from postilla.store.records import block_from_json, document_from_json
from postilla.types import Block, Document

_KEPT_SCORES = 50_000


@dataclass(frozen=True)
class Current:
    """A document as the catalogue has it today, without its text."""

    revision: int
    document: Document
    file: str
    superseded: str | None  # the day on which another takes over
    is_copy: bool

    def state(self, today: str) -> str:
        if (self.superseded or "9999") <= today:
            return "superseded"
        if (self.document.expires or "9999") < today:
            return "expired"
        return "upcoming" if (self.document.effective or "") > today else "in_force"


@dataclass(frozen=True)
class Earlier:
    """A version that an edit or an upload replaced, with the audience that it had then."""

    number: int
    document: Document
    replaced_at: str


class Versions:
    """It checks no access. Its callers do, for today's document and for each version."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue, self._database = catalogue, catalogue.database

    def current(self, tenant: str) -> list[Current]:
        rows = self._database.rows(
            "SELECT revision, json, file, superseded, is_copy FROM documents WHERE tenant = ? "
            "ORDER BY source, root",
            [tenant],
        )
        return [
            Current(revision, self._document(values), file, superseded, bool(is_copy))
            for revision, values, file, superseded, is_copy in rows
        ]

    def earlier(self) -> dict[str, list[Earlier]]:
        """By the id of today's document, oldest first."""
        found: dict[str, list[Earlier]] = {}
        query = "SELECT document, number, json, replaced_at FROM versions ORDER BY number"
        for id, number, values, replaced_at in self._database.rows(query):
            found.setdefault(id, []).append(Earlier(number, self._document(values), replaced_at))
        return found

    def superseded_by(self, successor: Current) -> list[int]:
        """The revisions of the documents that it names as superseded, without exact copies."""
        return succession.predecessors(self._database, successor.revision)

    def blocks(self, version: Current | Earlier) -> list[Block] | None:
        """None if an ingest has replaced or removed it meanwhile."""
        if isinstance(version, Current):
            query, key = "SELECT blocks FROM contents WHERE revision = ?", version.revision
        else:
            query, key = "SELECT blocks FROM versions WHERE number = ?", version.number
        rows = self._database.rows(query, [key])
        return list(map(block_from_json, self._catalogue.unpacked(rows[0][0]))) if rows else None

    def scores(self, keys: Iterable[str]) -> dict[str, float]:
        """What a model made of each pair of sentences that it has read, by the pair's digest."""
        rows = rows_among(self._database, "SELECT pair, score FROM compared WHERE pair IN", keys)
        return {row[0]: row[1] for row in rows}

    def keep_scores(self, scores: Mapping[str, float]) -> None:
        with self._database.transaction() as db:
            db.executemany(
                "INSERT INTO compared (pair, score) VALUES (?, ?) ON CONFLICT DO NOTHING",
                scores.items(),
            )
            db.execute(
                "DELETE FROM compared WHERE number <= (SELECT max(number) FROM compared) - ?",
                [_KEPT_SCORES],
            )

    def dismissed(self, tenant: str) -> set[str]:
        rows = self._database.rows("SELECT conflict FROM dismissed WHERE tenant = ?", [tenant])
        return {row[0] for row in rows}

    def set_dismissed(self, tenant: str, conflict: str, is_dismissed: bool) -> None:
        with self._database.transaction() as db:
            db.execute(
                "DELETE FROM dismissed WHERE tenant = ? AND conflict = ?", [tenant, conflict]
            )
            if is_dismissed:
                day = dt.date.today().isoformat()
                db.execute("INSERT INTO dismissed VALUES (?, ?, ?)", [tenant, conflict, day])

    def _document(self, values: str) -> Document:
        return self._catalogue.located(document_from_json(json.loads(values)))
