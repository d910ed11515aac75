"""One asker's memory as records.

`MemoryRows` gives only what the asker may read, and every change passes `check_writable`.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import fields

from postilla.errors import NotFoundError, UsageError
from postilla.memory.records import CURRENT, Category, Memory
from postilla.memory.updates import Entry
from postilla.memory.values import now, storable
from postilla.store.database import Database, Row
from postilla.store.memories import MemoryRows
from postilla.types import Asker, Notice

_COLUMNS = tuple(entry.name for entry in fields(Memory) if entry.name != "project")
_SUBJECT, _EFFECT = "@subject", "@effect"  # kept among the topics


class Vault:
    def __init__(self, database: Database, asker: Asker, category: str) -> None:
        self.database = database
        self.asker = asker
        self.category = category
        self._rows = MemoryRows(database, asker)

    def entries(self, *, current: bool = True, every_category: bool = False) -> list[Entry]:
        """Oldest first. Without `current`, superseded and expired records too."""
        category = None if every_category else self.category
        found = _entries(self._rows.all(category, superseded=not current))
        return [entry for entry in found if not current or entry.memory.status in CURRENT]

    def get(self, id: str) -> Entry:
        found = _entries(self._rows.named(self.category, [storable(id)]))
        if not found:
            message = (
                f"You have no memory {id[:40]!r} in the category {self.category!r}. "
                "List your memories to see the ids."
            )
            raise NotFoundError(Notice(message, "memory_gone"))
        return min(found, key=lambda entry: entry.memory.scope != "user")

    def named(self, ids: Iterable[str]) -> dict[str, Memory]:
        """Those of the records that still exist, in any category."""
        found = _entries(self._rows.named(None, map(storable, ids)))
        return {entry.memory.id: entry.memory for entry in found}

    def revision(self) -> tuple[int, ...]:
        return self._rows.revision()

    def vectors(self, model: str) -> dict[int, bytes]:
        return self._rows.vectors(self.category, model)

    def keep_vectors(self, model: str, vectors: dict[int, bytes]) -> None:
        self._rows.keep_vectors(model, vectors)

    def check_writable(self, record: Memory) -> None:
        if record.tenant != self.asker.tenant or (
            record.scope == "user" and record.user != self.asker.user
        ):
            raise UsageError("It names another user or tenant. Leave `user` and `tenant` out.")
        if record.scope == "project" and record.project not in self.asker.groups:
            raise UsageError(f"You are not in the group {record.project!r}. Name one of yours.")
        if record.scope == "organisation" and not self.asker.admin:
            raise UsageError("Only an administrator changes the organisation's notes. Ask one.")

    def insert(self, entry: Entry) -> bool:
        """False if its owner already has a record of that id."""
        record = entry.memory
        self.check_writable(record)
        labels = {_SUBJECT: entry.subject, _EFFECT: entry.effect}
        topics = entry.topics | {name: label for name, label in labels.items() if label}
        return self._rows.insert(
            {name: getattr(record, name) for name in (*_COLUMNS, "owner")}
            | {"terms": " ".join(entry.terms), "topics": json.dumps(topics)}
        )

    def update(self, entry: Entry, **changes: str | float | None) -> None:
        self.check_writable(entry.memory)
        self._rows.update(entry.seq, changes)

    def delete(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self.check_writable(entry.memory)
        self._rows.delete(entry.seq for entry in entries)

    def categories(self) -> list[Category]:
        counts, descriptions = self._rows.counts(CURRENT, now()), self._rows.descriptions()
        return [
            Category(name, descriptions.get(name, ""), counts.get(name, 0))
            for name in sorted(counts.keys() | descriptions.keys())
        ]

    def describe_category(self, name: str, description: str | None) -> None:
        self._rows.describe_category(name, description)


def _entries(rows: Iterable[Row]) -> list[Entry]:
    moment = now()
    return [_entry(row, moment) for row in rows]


def _entry(row: Row, moment: str) -> Entry:
    values = {name: row[name] for name in _COLUMNS}
    if row["status"] in CURRENT and row["expires_at"] and row["expires_at"] <= moment:
        values["status"] = "expired"
    memory = Memory(**values, project=row["owner"] if row["scope"] == "project" else None)
    topics = json.loads(row["topics"]) if row["topics"] != "{}" else {}
    subject, effect = topics.pop(_SUBJECT, ""), topics.pop(_EFFECT, "")
    return Entry(memory, tuple(row["terms"].split()), topics, row["seq"], subject, effect)
