"""Deleting and rewriting what is stored about people. `memory/erasure.py` says what and when."""

from collections.abc import Callable, Mapping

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
}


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


def _delete(db: Connection, table: str, condition: str, *values: str) -> int:
    statement = f"DELETE FROM {table} WHERE {condition}"
    if table == "memories":
        return change_memories(db, statement, values)
    return db.execute(statement, values).rowcount
