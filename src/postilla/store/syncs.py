"""What is kept about the sources themselves: how their syncs went, and remotes' tables."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from postilla.store.database import Database


class Sync(NamedTuple):
    synced_at: str | None = None  # the last good one
    error: str | None = None  # why the latest failed, if it did
    failed_at: str | None = None


def syncs(database: Database) -> dict[tuple[str, str], Sync]:
    """By root, and the part of it that was listed."""
    rows = database.rows("SELECT root, part, synced_at, error, failed_at FROM syncs")
    return {(root, part): Sync(*rest) for root, part, *rest in rows}


def record_sync(database: Database, root: str, part: str, error: str | None) -> None:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    with database.transaction() as db:
        db.execute(
            "INSERT INTO syncs VALUES (?, ?, ?, ?, ?) ON CONFLICT (root, part) DO UPDATE SET "
            "synced_at = coalesce(excluded.synced_at, syncs.synced_at), error = excluded.error, "
            "failed_at = excluded.failed_at",
            [root, part, *(Sync(None, error, now) if error else Sync(now))],
        )


def remote_tables(database: Database, root: str) -> dict[str, tuple[str, bytes]]:
    """The change token and the bytes of each metadata table, by source."""
    rows = database.rows("SELECT source, token, data FROM remote_tables WHERE root = ?", [root])
    return {source: (token, data) for source, token, data in rows}


def set_remote_tables(
    database: Database, root: str, tables: Mapping[str, tuple[str, bytes]]
) -> None:
    if tables != remote_tables(database, root):
        with database.transaction() as db:
            db.execute("DELETE FROM remote_tables WHERE root = ?", [root])
            rows = [(root, source, *table) for source, table in tables.items()]
            db.executemany("INSERT INTO remote_tables VALUES (?, ?, ?, ?)", rows)


def forget_unused(database: Database) -> None:
    with database.transaction() as db:
        for table in ("syncs", "remote_tables"):
            db.execute(
                f"DELETE FROM {table} WHERE root NOT IN (SELECT root FROM files) "
                "AND root NOT IN (SELECT root FROM scopes)"
            )
