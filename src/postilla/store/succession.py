"""Works out which documents `supersedes` names, and from which day they are out of force."""

import json
import posixpath
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath
from typing import Any

from postilla.store import changes
from postilla.store.database import Connection, Database
from postilla.store.records import document_from_json
from postilla.text.terms import words
from postilla.types import Document

_ALWAYS = "0001-01-01"
_NAME_CHARS = 600  # PostgreSQL cannot index longer ones


def names_of(document: Document) -> set[str]:
    """What another document may call this one: its path, file name, stem or title."""
    path = PurePosixPath(document.source)
    return {_plain(name) for name in (document.source, path.name, path.stem, document.title)}


def settle(db: Connection) -> list[str]:
    """Record each superseded document's last day, and return the names that settle nothing."""
    days: dict[str, str] = {}
    doubts = []

    def rows(sql: str, values: Sequence[Any] = ()) -> list[Any]:
        return db.execute(sql, values).fetchall()

    for twin, values in rows(
        "SELECT twin, json FROM documents WHERE supersedes = 1 ORDER BY revision"
    ):
        successor = document_from_json(json.loads(values))
        day = successor.effective or successor.date or _ALWAYS
        for name in successor.supersedes:
            older = _named(rows, successor, twin, name)
            if not older:
                doubts.append(
                    f"{successor.source} supersedes {name!r}, which names no earlier document "
                    "here. If the old one is indexed, give its path."
                )
            if successor.groups and any(
                not groups or set(groups) - set(successor.groups) for groups in older.values()
            ):
                doubts.append(
                    f"{successor.source} supersedes {name!r}, but fewer people may see it. "
                    "The others will have neither."
                )
            days |= {key: min(day, days.get(key, day)) for key in older}
    marked = rows("SELECT twin FROM documents WHERE superseded IS NOT NULL")
    for twin in {row[0] for row in marked} | days.keys():
        stale = rows(
            "UPDATE documents SET superseded = ? WHERE twin = ? AND coalesce(superseded, '') != ? "
            "RETURNING revision",
            [days.get(twin), twin, days.get(twin, "")],
        )
        for (revision,) in stale:
            changes.note(db, revision)
    return doubts


def predecessors(database: Database, revision: int) -> list[int]:
    """The revisions that a document supersedes. Of exact copies, only the one that is searched."""
    twins: list[str] = []
    query = "SELECT twin, json FROM documents WHERE revision = ?"
    for twin, values in database.rows(query, [revision]):
        successor = document_from_json(json.loads(values))
        for name in successor.supersedes:
            twins += _named(database.rows, successor, twin, name)
    query = "SELECT revision FROM documents WHERE twin = ? AND is_copy = 0"
    return [row[0] for twin in dict.fromkeys(twins) for row in database.rows(query, [twin])]


def _named(
    query: Callable[[str, Sequence[Any]], Iterable[Any]],
    successor: Document,
    own_twin: str,
    name: str,
) -> dict[str, tuple[str, ...]]:
    """The closest documents of that name: their groups by twin key, as copies retire too."""
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(successor.source), name))
    rows = query(
        "SELECT twin, json FROM names JOIN documents USING (revision) "
        "WHERE name IN (?, ?) AND tenant = ? AND twin != ? ORDER BY revision",
        [_plain(name), _plain(beside), successor.tenant, own_twin],
    )
    by_distance: dict[tuple[bool, ...], dict[str, tuple[str, ...]]] = {}
    for twin, values in rows:
        other = document_from_json(json.loads(values))
        if (other.effective or _ALWAYS) > (successor.effective or "9999"):
            continue
        distance = (
            other.root != successor.root,
            other.source != beside,
            other.source != name,
            posixpath.dirname(other.source) != posixpath.dirname(successor.source),
        )
        by_distance.setdefault(distance, {})[twin] = other.groups
    return by_distance[min(by_distance)] if by_distance else {}


def _plain(name: str) -> str:
    return " ".join(words(name))[:_NAME_CHARS]
