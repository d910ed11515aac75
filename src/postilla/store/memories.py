"""The rows of long-term memory. Every query starts from what one asker may read."""

import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from postilla.store.conversations import MINE
from postilla.store.database import Connection, Database, Row, marks, rows_among
from postilla.types import Asker


class MemoryRows:
    """A `category` of None is all of them. Whoever changes a row has checked that they may."""

    def __init__(self, database: Database, asker: Asker) -> None:
        self._database, self._user = database, (asker.tenant, asker.user)
        shared = f"OR scope = 'project' AND owner IN {marks(asker.groups)}" if asker.groups else ""
        self._owned = (
            "tenant = ? AND (scope = 'user' AND owner = ? "
            f"OR scope = 'organisation' AND owner = '' {shared})"
        )
        self._owners = (*self._user, *asker.groups)

    def all(self, category: str | None, *, superseded: bool) -> list[Row]:
        """Oldest first."""
        where, values = self._readable(category)
        where += "" if superseded else " AND status != 'superseded'"
        return self._database.rows(f"SELECT * FROM memories WHERE {where} ORDER BY seq", values)

    def named(self, category: str | None, ids: Iterable[str]) -> list[Row]:
        where, values = self._readable(category)
        query = f"SELECT * FROM memories WHERE {where} AND id IN"
        return sorted(rows_among(self._database, query, ids, values), key=lambda row: row["seq"])

    def revision(self) -> tuple[int, ...]:
        """Changes whenever a record that the asker can read does."""
        query = f"SELECT revision FROM shelves WHERE {self._owned} ORDER BY scope, owner"
        return tuple(row[0] for row in self._database.rows(query, self._owners))

    def vectors(self, category: str, model: str) -> dict[int, bytes]:
        where, values = self._readable(category)
        query = f"SELECT seq, vector FROM memories JOIN memory_vectors USING (seq) WHERE {where}"
        rows = self._database.rows(f"{query} AND model = ?", (*values, model))
        return {row[0]: row[1] for row in rows}

    def keep_vectors(self, model: str, vectors: Mapping[int, bytes]) -> None:
        """A record forgotten while it was being embedded gets no vector."""
        with self._database.transaction() as db:
            db.executemany(
                "INSERT INTO memory_vectors SELECT seq, ?, ? FROM memories WHERE seq = ? "
                "ON CONFLICT (seq) DO UPDATE SET model = excluded.model, vector = excluded.vector",
                [(model, vector, seq) for seq, vector in vectors.items()],
            )

    def insert(self, columns: Mapping[str, Any]) -> bool:
        """False if its owner already has a record of that id."""
        names, values = ", ".join(f'"{name}"' for name in columns), list(columns.values())
        statement = f"INSERT INTO memories ({names}) VALUES {marks(values)} ON CONFLICT DO NOTHING"
        with self._database.transaction() as db:
            return change_memories(db, statement, values) > 0

    def update(self, seq: int, changes: Mapping[str, Any]) -> None:
        columns = ", ".join(f'"{name}" = ?' for name in changes)
        with self._database.transaction() as db:
            statement = f"UPDATE memories SET {columns} WHERE seq = ?"
            change_memories(db, statement, (*changes.values(), seq))

    def delete(self, seqs: Iterable[int]) -> None:
        with self._database.transaction() as db:
            for seq in seqs:
                change_memories(db, "DELETE FROM memories WHERE seq = ?", (seq,))

    def counts(self, statuses: Sequence[str], moment: str) -> dict[str, int]:
        """Of each category, the records that have one of the statuses and have not expired."""
        where, values = self._readable(None)
        rows = self._database.rows(
            f"SELECT category, count(CASE WHEN status IN {marks(statuses)} "
            f"AND (expires_at IS NULL OR expires_at > ?) THEN 1 END) FROM memories WHERE {where} "
            "GROUP BY category",
            (*statuses, moment, *values),
        )
        return {row[0]: row[1] for row in rows}

    def descriptions(self) -> dict[str, str]:
        query = f"SELECT name, description FROM categories WHERE {MINE}"
        return {row[0]: row[1] for row in self._database.rows(query, self._user)}

    def describe_category(self, name: str, description: str | None) -> None:
        """None takes the category off the asker's list."""
        key = (*self._user, name)
        with self._database.transaction() as db:
            db.execute(f"DELETE FROM categories WHERE {MINE} AND name = ?", key)
            if description is not None:
                db.execute("INSERT INTO categories VALUES (?, ?, ?, ?)", (*key, description))

    def _readable(self, category: str | None) -> tuple[str, tuple[str, ...]]:
        # A shared note that awaits consent or confirmation is as yet its writer's alone.
        where = f"""{self._owned} AND ("user" = ? OR status NOT IN ('pending', 'unconfirmed'))"""
        values = (*self._owners, self._user[1])
        if category is None:
            return where, values
        return f"{where} AND category = ?", (*values, category)


def change_memories(db: Connection, statement: str, values: Sequence[Any]) -> int:
    """Run it, and tell every process that its copy of those owners' records is out of date."""
    changed = db.execute(f"{statement} RETURNING tenant, scope, owner", values).fetchall()
    for owner in set(map(tuple, changed)):
        db.execute(
            "INSERT INTO shelves VALUES (?, ?, ?, ?) "
            "ON CONFLICT (tenant, scope, owner) DO UPDATE SET revision = excluded.revision",
            (*owner, random.SystemRandom().getrandbits(63)),
        )
    return len(changed)
