"""The numbered list of revisions that Qdrant must add, rewrite or drop."""

import os

from postilla.store.database import Connection, Database
from postilla.store.records import Stamp

_KEPT = 100_000


def note(db: Connection, revision: int) -> None:
    """Numbered here, since PostgreSQL's own numbering leaves a gap at each rollback."""
    db.execute(
        "INSERT INTO changes VALUES ((SELECT coalesce(max(number), 0) + 1 FROM changes), ?, ?)",
        [revision, os.urandom(6).hex()],
    )


def forget_old(db: Connection) -> None:
    db.execute("DELETE FROM changes WHERE number <= (SELECT max(number) FROM changes) - ?", [_KEPT])


def between(database: Database, old: Stamp, new: Stamp) -> list[int] | None:
    """The revisions touched after one state and up to another; None if that is not known."""
    rows = database.rows(
        "SELECT revision, mark FROM changes WHERE number BETWEEN ? AND ? ORDER BY number",
        [old.change, new.change],
    )
    if old.change and not (rows and rows.pop(0)["mark"] == old.mark):
        return None
    return sorted({row[0] for row in rows}) if len(rows) == new.change - old.change else None
