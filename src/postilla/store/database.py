"""A SQLite file with ordered migrations, shared safely by threads and processes."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from postilla.errors import StoreError


class Database:
    """`migrations[n]` holds the statements that take format n to n + 1. Never edit one."""

    def __init__(
        self,
        path: Path,
        migrations: Sequence[Sequence[str]],
        busy_seconds: float = 120,
        vet: Callable[["Database"], object] | None = None,
    ) -> None:
        """`vet` sees an older file before it is migrated, and may refuse it with a StoreError."""
        self.path = path
        self._busy_seconds = busy_seconds
        # Writing has its own connection, so that waiting for another writer stalls no reader.
        self._write_lock = threading.RLock()
        self._read_lock = threading.Lock()
        self._writing_thread: int | None = None
        with self._explained():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._writer = self._connect()
            self._reader = self._connect()
        try:
            self._migrate(migrations, vet)
        except StoreError:
            self.close()
            raise

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[sqlite3.Row]:
        """Run a query. Inside `transaction`, it sees that transaction's changes."""
        with self._explained():
            if self._writing_thread == threading.get_ident():
                return self._writer.execute(sql, parameters).fetchall()
            with self._read_lock:
                return self._reader.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of the changes or none. A nested use joins the outer one."""
        with self._write_lock, self._explained():
            if self._writing_thread is not None:
                yield self._writer
                return
            self._writer.execute("BEGIN IMMEDIATE")
            self._writing_thread = threading.get_ident()
            try:
                yield self._writer
                self._writer.commit()
            finally:
                self._writing_thread = None
                self._writer.rollback()

    def scrub(self) -> None:
        """Leave no trace of deleted rows in the file or its write-ahead log."""
        with self._write_lock, self._explained():
            self._writer.execute("VACUUM")
            if self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StoreError(
                    f"Another program is holding {self.path}, so deleted text is still in its "
                    "journal. Close that program and repeat the command."
                )

    def close(self) -> None:
        with self._write_lock, self._read_lock:
            self._reader.close()
            self._writer.close()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=self._busy_seconds, isolation_level=None, check_same_thread=False
        )
        connection.row_factory = sqlite3.Row
        deadline = time.monotonic() + self._busy_seconds
        while True:  # the switch to WAL ignores the busy time-out
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        for pragma in ("synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def _migrate(
        self, migrations: Sequence[Sequence[str]], vet: Callable[["Database"], object] | None
    ) -> None:
        if self._version(len(migrations)) == len(migrations):
            return
        with self.transaction() as connection:
            version = self._version(len(migrations))
            if version and vet:
                vet(self)
            for statements in migrations[version:]:
                for statement in statements:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(migrations)}")

    def _version(self, newest: int) -> int:
        version: int = self.rows("PRAGMA user_version")[0][0]
        if version > newest:
            raise StoreError(
                f"{self.path} has format {version}, and this Postilla reads up to {newest}. "
                "Upgrade Postilla; nothing was changed."
            )
        return version

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except (sqlite3.OperationalError, OSError) as error:
            raise StoreError(
                f"Cannot use {self.path}: {error}. Check that the disk has room and that the "
                "folder is writable, then repeat the command."
            ) from error
        except sqlite3.DatabaseError as error:
            raise StoreError(
                f"{self.path} is damaged: {error}. Use `postilla restore`, or start a new home."
            ) from error
