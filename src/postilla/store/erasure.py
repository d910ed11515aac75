"""Deleting and rewriting what is stored about people. `memory/erasure.py` says what and when."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

from postilla.errors import StoreError
from postilla.store.conversations import MINE
from postilla.store.database import Connection, Database, Row
from postilla.store.memories import change_memories

# Where a user's words stand: the column that identifies a row, and whose rows they are.
_TEXTS = {
    "conversations": ("key", MINE),
    "turns": ("seq", f"conversation IN (SELECT key FROM conversations WHERE {MINE})"),
    "offloads": ("id", MINE),
    "log": ("seq", MINE),
}
_OVERDUE = {
    "expired": ("memories", "expires_at < ?"),
    "unconsented": ("memories", "status = 'pending' AND created_at < ?"),
    "offloads": ("offloads", "conversation IS NULL AND created_at < ?"),
    "log": ("log", "time < ?"),
    "erasures": ("erasures", "time < ?"),
}


class Fence:
    """Keeps out a turn's writes, once any process has erased its user or its conversation."""

    def __init__(self, tenant: str, user: str, conversation: str | None) -> None:
        self._subjects = [_subject(tenant, user, None), _subject(tenant, user, conversation)]
        self._earlier: set[str] = set()

    def begin(self, database: Database) -> None:
        """Erasures up to now do not count."""
        self._earlier = self._marks(database)

    def around(self, database: Database) -> Database:
        return cast(Database, _Fenced(database, self))

    def check(self, database: Database) -> None:
        if self._marks(database) - self._earlier:
            raise StoreError("Your data, or this conversation, was erased meanwhile.")

    def _marks(self, database: Database) -> set[str]:
        query = "SELECT mark FROM erasures WHERE subject IN (?, ?)"
        return {row[0] for row in database.rows(query, self._subjects)}


class _Fenced:
    def __init__(self, database: Database, fence: Fence) -> None:
        self._database, self._fence = database, fence

    def __getattr__(self, name: str) -> Any:
        return getattr(self._database, name)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._database.transaction() as db:
            self._fence.check(self._database)  # under the lock that an erasure needs too
            yield db


def note(database: Database, tenant: str, user: str, conversation: str | None, time: str) -> None:
    """Tell the fences, in the transaction that erases. With no conversation, it is the user."""
    with database.transaction() as db:
        db.execute(
            "INSERT INTO erasures VALUES (?, ?, ?) "
            "ON CONFLICT (subject) DO UPDATE SET mark = excluded.mark, time = excluded.time",
            (_subject(tenant, user, conversation), os.urandom(6).hex(), time),
        )


def delete_user(database: Database, tenant: str, user: str) -> dict[str, int]:
    """Returns the number of rows of each kind."""
    with database.transaction() as db:
        counts = {
            table: _delete(db, table, MINE, tenant, user)
            for table in ("memories", "categories", "conversations", "offloads", "log")
        }
        _delete(db, "shelves", "tenant = ? AND scope = 'user' AND owner = ?", tenant, user)
    return counts


def rewrite(
    database: Database,
    tenant: str,
    user: str,
    table: str,
    change: Callable[[Row], Mapping[str, object]],
) -> None:
    """`change` gives the new values for each of the user's rows in the table."""
    key, theirs = _TEXTS[table]
    with database.transaction() as db:
        for row in db.execute(f"SELECT * FROM {table} WHERE {theirs}", (tenant, user)).fetchall():
            if new := {name: value for name, value in change(row).items() if value != row[name]}:
                columns = ", ".join(f"{name} = ?" for name in new)
                db.execute(
                    f"UPDATE {table} SET {columns} WHERE {key} = ?", (*new.values(), row[key])
                )


def delete_older(database: Database, **limits: str) -> None:
    """A time for each kind of `_OVERDUE`. With nothing to delete, it takes no write lock."""
    for kind, limit in limits.items():
        table, condition = _OVERDUE[kind]
        if database.rows(f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1", (limit,)):
            with database.transaction() as db:
                _delete(db, table, condition, limit)


def clock(database: Database) -> tuple[str | None, str | None]:
    """The time by which records are erased, and a later reading that is not yet believed."""
    ((believed, doubted),) = database.rows("SELECT believed, doubted FROM clock")
    return believed, doubted


def set_clock(database: Database, believed: str, doubted: str | None) -> None:
    with database.transaction() as db:
        db.execute("UPDATE clock SET believed = ?, doubted = ?", (believed, doubted))


def _subject(*names: str | None) -> str:
    return hashlib.sha256(json.dumps(names).encode()).hexdigest()


def _delete(db: Connection, table: str, condition: str, *values: str) -> int:
    statement = f"DELETE FROM {table} WHERE {condition}"
    if table == "memories":
        return change_memories(db, statement, values)
    return db.execute(statement, values).rowcount
