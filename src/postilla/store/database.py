"""What the store asks of a database, whether it is SQLite in the home or PostgreSQL.

Queries are written once, in SQL that both accept, with `?` for each value. PostgreSQL reserves
`user` and `only`, so those columns are always quoted: bare, `user` is the database's role.
"""

import os
import re
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

from postilla.errors import StoreError
from postilla.settings import Settings

_MOST_VALUES = 500  # in one list


class SqliteOnly(str):
    """A step of a migration that PostgreSQL leaves out.

    It mends rows of a release that knew only SQLite, or makes something that a later step drops.
    """


@dataclass(frozen=True)
class Schema:
    """Tables that change together: one file of a home. `migrations[n]` takes format n to n + 1."""

    file: str
    migrations: Sequence[Sequence[str]]
    busy_seconds: float = 120  # how long a writer waits for another

    @property
    def tables(self) -> list[str]:
        """In the order in which they can be filled."""
        statements = (statement for step in self.migrations for statement in step)
        return [found[1] for one in statements if (found := re.match(r"CREATE TABLE (\w+)", one))]

    def check_format(self, version: int, place: object) -> None:
        if version > len(self.migrations):
            raise StoreError(
                f"{place} has format {version}, and this Postilla reads up to "
                f"{len(self.migrations)}. Upgrade Postilla; nothing was changed."
            )


class Row(Protocol):
    """Its values are found by position or by name."""

    def __getitem__(self, key: int | str, /) -> Any: ...

    def __iter__(self) -> Iterator[Any]: ...

    def keys(self) -> Iterable[str]: ...


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...

    def fetchall(self) -> list[Any]: ...


class Connection(Protocol):
    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Cursor: ...

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> object: ...


class Database(Protocol):
    """One schema's tables. Threads and processes may share them."""

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        """Run a query. Inside `transaction`, it sees that transaction's changes."""

    def stream(self, table: str) -> Iterator[Row]:
        """All of a table, a little at a time, in a transaction or a snapshot."""

    def transaction(self) -> AbstractContextManager[Connection]:
        """All of the changes or none, and one writer at a time. A nested use joins the outer."""

    def checkpoint(self) -> None:
        """Make sure that what is committed is on the disk."""

    def scrub(self) -> None:
        """Remove the traces of deleted rows, as far as the database allows."""

    def require_room(self, needed: int) -> None:
        """Raise if the database is known to lack room for so many bytes."""

    def damaged(self, fault: str) -> StoreError:
        """The error for a stored value that cannot be read."""

    def close(self) -> None: ...


class Storage(Protocol):
    """Where a home keeps its databases."""

    uploads: Path  # what uploaded documents give as their place
    address: str  # of a database that several homes share, without its password; else empty

    def has(self, schema: Schema) -> bool:
        """Whether its tables were ever made. This makes nothing."""

    def open(self, schema: Schema, vet: Callable[[Database], object] | None = None) -> Database:
        """Make or migrate its tables. `vet` sees an older format first, and may refuse it."""

    def lock(
        self, name: str, on_wait: Callable[[], None] = lambda: None
    ) -> AbstractContextManager[None]:
        """Keeps out every other thread, process and server that asks for the same name."""

    def agreed(self, settings: Settings) -> Settings:
        """The settings, with those filled in that other homes have given and this one has not."""

    def close(self) -> None: ...


def marks(values: Sequence[object]) -> str:
    """`(?, ?, …)` for a list that is not empty."""
    return f"({', '.join('?' * len(values))})"


def insert_all(db: Connection, table: str, rows: Iterable[Iterable[Any]]) -> None:
    """Whole rows, as `stream` gives them."""
    values = map(tuple, rows)
    if first := next(values, None):
        db.executemany(f"INSERT INTO {table} VALUES {marks(first)}", chain([first], values))


def rows_among(
    database: Database, sql: str, values: Iterable[object], before: Sequence[object] = ()
) -> Iterator[Row]:
    """Run a query that ends in `IN`, for a list of any length."""
    listed = list(values)
    for start in range(0, len(listed), _MOST_VALUES):
        some = listed[start : start + _MOST_VALUES]
        yield from database.rows(f"{sql} {marks(some)}", [*before, *some])


in_use: weakref.WeakSet[object] = weakref.WeakSet()  # whatever holds connections
_inherited: list[object] = []  # kept alive, since closing one would disturb the parent
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _inherited.extend(in_use))


def is_forked() -> bool:
    return bool(_inherited)


def refuse_if_forked() -> None:
    """Neither SQLite's locks, nor a connection to a server, nor threads survive a fork."""
    if is_forked():
        raise StoreError(
            "This process was forked while a Postilla was open, and cannot share its files safely. "
            "Close it before the fork and open one in the child, or use the `spawn` start method."
        )
