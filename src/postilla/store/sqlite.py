"""A home's own databases: SQLite files, shared safely by threads and processes."""

import os
import shutil
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from postilla.errors import StoreError
from postilla.settings import Settings
from postilla.store import home
from postilla.store.database import Database, Row, Schema, in_use, is_forked, refuse_if_forked
from postilla.store.home import CATALOGUE_FILE, UPLOADS_FOLDER, DamagedFileError

# A write-ahead log that is lost takes its commits with it unnoticed, so it is kept short.
_CHECKPOINT_SECONDS = 1


class HomeStorage:
    address = ""

    def __init__(self, folder: Path, uploads: Path | None = None) -> None:
        """A draft of another storage's catalogue is given that one's `uploads`."""
        self._folder = folder
        self.uploads = uploads or folder.resolve() / UPLOADS_FOLDER

    def has(self, schema: Schema) -> bool:
        return home.holds(self._folder / schema.file)

    def open(self, schema: Schema, vet: Callable[[Database], object] | None = None) -> "File":
        return File(self._folder / schema.file, schema, vet)

    @contextmanager
    def lock(self, name: str, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(self._folder / f"{name}.lock")
        try:
            lock.acquire(timeout=1)
        except Timeout:
            on_wait()
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def agreed(self, settings: Settings) -> Settings:
        return settings

    def close(self) -> None:
        """Each file is closed by whoever opened it."""


class File:
    def __init__(
        self, path: Path, schema: Schema, vet: Callable[[Database], object] | None = None
    ) -> None:
        self.path, self._schema = path, schema
        # Writing has its own connection, so that waiting for another writer stalls no reader.
        self._write_lock = threading.RLock()
        self._read_lock = threading.Lock()
        self._writing_thread: int | None = None
        self._next_checkpoint = 0.0
        refuse_if_forked()
        with self._explained():
            if not home.holds(path):
                _create(path, schema)
            home.expect_databases(path.parent)
            self._writer = self._connect()
            self._reader = self._connect()
            self._inode = path.stat().st_ino
        in_use.add(self)
        try:
            with self._explained():
                _check_length(self._reader, path)
            self._migrate(vet)
        except StoreError:
            self.close()
            raise

    def __str__(self) -> str:
        return str(self.path)

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        with self._explained():
            self._check_file()
            if self._writing_thread == threading.get_ident():
                return self._writer.execute(sql, parameters).fetchall()
            with self._read_lock:
                return self._reader.execute(sql, parameters).fetchall()

    def stream(self, table: str) -> Iterator[Row]:
        with self.transaction() as db:
            yield from db.execute(f"SELECT * FROM {table}")

    def last_numbers(self) -> list[tuple[str, str, int]]:
        """Each table that numbers its rows, with the column and the last number given out."""
        if not self.rows("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'"):
            return []
        rows = self.rows(
            "SELECT given.name, own.name, seq FROM sqlite_sequence AS given, "
            "pragma_table_info(given.name) AS own WHERE pk AND seq > 0"
        )
        return [(table, column, last) for table, column, last in rows]

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        refuse_if_forked()
        with self._write_lock, self._explained():
            if self._writing_thread is not None:
                yield self._writer
                return
            self._writer.execute("BEGIN IMMEDIATE")
            self._writing_thread = threading.get_ident()
            try:
                self._check_file()  # after the wait, in which the home may have been moved
                yield self._writer
                self._writer.commit()
            finally:
                self._writing_thread = None
                self._writer.rollback()
            if time.monotonic() >= self._next_checkpoint:
                self._next_checkpoint = time.monotonic() + _CHECKPOINT_SECONDS
                with suppress(sqlite3.OperationalError):  # a full disk; the commit stands
                    self._writer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def checkpoint(self) -> None:
        # On a connection of its own, so that it waits for no writer of this process.
        with self._explained(), closing(self._connect()) as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def scrub(self) -> None:
        """Leave no trace of deleted rows in the file or its write-ahead log."""
        with self._write_lock, self._explained():
            self._writer.execute("VACUUM")
            if self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StoreError(
                    f"Another program is holding {self.path}, so deleted text is still in its "
                    "journal. Close that program and repeat the command."
                )

    def require_room(self, needed: int) -> None:
        home.require_room(self.path.parent, needed)

    def damaged(self, fault: str) -> StoreError:
        return DamagedFileError(self.path, fault)

    def close(self) -> None:
        if is_forked():
            return
        in_use.discard(self)
        with self._write_lock, self._read_lock:
            self._reader.close()
            self._writer.close()

    def _check_file(self) -> None:
        """An open connection goes on using a file that was deleted or replaced."""
        refuse_if_forked()
        if not home.holds(self.path) or self.path.stat().st_ino != self._inode:
            raise StoreError(f"{self.path} was replaced while it was in use. Restart Postilla.")

    def _connect(self) -> sqlite3.Connection:
        seconds = self._schema.busy_seconds
        connection = sqlite3.connect(
            self.path, timeout=seconds, isolation_level=None, check_same_thread=False
        )
        connection.row_factory = sqlite3.Row
        deadline = time.monotonic() + seconds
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

    def _migrate(self, vet: Callable[[Database], object] | None) -> None:
        if self._version() == len(self._schema.migrations):
            return
        with self.transaction() as connection:
            version = self._version()
            if vet:
                vet(self)
            _upgrade(connection, self._schema, version)

    def _version(self) -> int:
        version: int = self.rows("PRAGMA user_version")[0][0]
        if not version:
            raise DamagedFileError(self.path, "empty")
        self._schema.check_format(version, self.path)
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
            raise DamagedFileError(self.path, f"damaged ({error})") from error


def snapshot(path: Path, copy: Path) -> Path:
    """A consistent copy of the database, which has been read from end to end."""
    try:
        if os.access(path.parent, os.W_OK) and os.access(path, os.W_OK):
            with closing(sqlite3.connect(path, 120)) as live, closing(sqlite3.connect(copy)) as new:
                live.backup(new)
                _check_length(live, path)
        else:
            _copy_read_only(path, copy)
    except sqlite3.OperationalError as error:
        raise StoreError(f"Cannot copy {path}: {error}. Check that the disk has room.") from error
    except sqlite3.DatabaseError as error:
        raise DamagedFileError(path, f"damaged ({error})") from error
    if fault := fault_of(copy):
        raise DamagedFileError(path, f"damaged ({fault})")
    return copy


def _copy_read_only(path: Path, copy: Path) -> None:
    """SQLite cannot lock a file here, so the copy counts only if nothing changed meanwhile."""

    def state() -> dict[str, tuple[int, int]]:
        ends = [end for end in ("", "-wal") if Path(f"{path}{end}").exists()]
        stats = {end: Path(f"{path}{end}").stat() for end in ends}
        return {end: (stat.st_size, stat.st_mtime_ns) for end, stat in stats.items()}

    before = state()
    for end in before:
        shutil.copyfile(f"{path}{end}", f"{copy}{end}")
    if state() != before:
        raise StoreError(f"{path} changed as it was copied. Repeat the backup, or stop its writer.")


def fault_of(path: Path) -> str | None:
    """What is wrong with a database that nobody else has open. Its log is merged into it."""
    try:
        with closing(sqlite3.connect(path)) as database:
            if not database.execute("PRAGMA user_version").fetchone()[0]:
                return "it is empty"
            verdict: str = database.execute("PRAGMA integrity_check(1)").fetchone()[0]
            if verdict != "ok":
                return verdict.splitlines()[-1]
            _check_length(database, path)
            if path.name == CATALOGUE_FILE:  # SQLite checks its structure, and zlib the text
                for row in database.execute("SELECT blocks, chunks FROM contents"):
                    for packed in row:
                        zlib.decompress(packed)
    except DamagedFileError:
        return "cut short"
    except (sqlite3.DatabaseError, zlib.error) as error:
        return str(error)
    return None


def _check_length(connection: sqlite3.Connection, path: Path) -> None:
    """SQLite notices missing pages, but pads a last page that was cut with zeros."""
    page = connection.execute("PRAGMA page_size").fetchone()[0]
    # A checkpoint that ran out of room leaves a part of a page too, and its log mends that.
    log = Path(f"{path}-wal")
    if path.stat().st_size % page and not (log.exists() and log.stat().st_size):
        raise DamagedFileError(path, "damaged (cut short)")


def _create(path: Path, schema: Schema) -> None:
    """The file appears whole or not at all, so that an empty one always means damage."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_suffix(".new")
    with FileLock(path.with_name("create.lock")):
        if not path.exists():
            draft.unlink(missing_ok=True)
            with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
                connection.execute("PRAGMA journal_mode = MEMORY")
                connection.execute("BEGIN")
                _upgrade(connection, schema, 0)
                connection.commit()
            draft.replace(path)


def _upgrade(connection: sqlite3.Connection, schema: Schema, version: int) -> None:
    for statements in schema.migrations[version:]:
        for statement in statements:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {len(schema.migrations)}")
