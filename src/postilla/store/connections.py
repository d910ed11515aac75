"""Connections to PostgreSQL that fail quickly while it is away, and work again once it is back.

psycopg_pool would make callers wait for a connection, and retries ever more slowly.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import psycopg
from psycopg import errors
from psycopg.abc import RV, PQGen
from psycopg.adapt import AdaptersMap, Dumper
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from postilla.errors import StoreError, UsageError
from postilla.store.database import in_use, is_forked, refuse_if_forked
from postilla.text.markers import one_line

SCHEMA = "postilla"
_MOST_READS = 8  # at once; each transaction and each lock has a connection besides
_SILENT_SECONDS = 1  # before a server that does not reply is asked whether it is there
# After it has not, callers fail at once for so long. Else those in a queue would each wait in turn.
REST_SECONDS = 0.5
# The URL may overrule these. A standby is refused, since it may lack the latest restrictions.
_OPTIONS: dict[str, Any] = {
    "application_name": "postilla",
    "target_session_attrs": "read-write",
    "connect_timeout": 2,
    "keepalives_idle": 5,
    "keepalives_interval": 1,
    "tcp_user_timeout": 10_000,
}
# The server frees the locks of a machine that has vanished, or of a process that has frozen.
_SESSION = f"""SET search_path = {SCHEMA}; SET idle_in_transaction_session_timeout = '60s';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5"""


class _Connection(psycopg.Connection[Any]):
    check_server: Callable[[], None]

    def wait(self, gen: PQGen[RV], *arguments: Any, **options: Any) -> RV:
        return super().wait(self._watched(gen), *arguments, **options)

    def finish_with(self, statement: str) -> None:
        """If it fails, closing the connection has the same effect on the server."""
        try:
            self.execute(statement, prepare=False)
        except psycopg.Error:
            self.close()

    def _watched(self, steps: PQGen[RV]) -> PQGen[RV]:
        """A statement may take any time, but only while its server lets others connect."""
        due = time.monotonic() + _SILENT_SECONDS
        try:
            awaited = next(steps)
            while True:
                ready = yield awaited
                if ready or time.monotonic() > due:
                    if not ready:
                        self._check()
                    due = time.monotonic() + _SILENT_SECONDS
                awaited = steps.send(ready)
        except StopIteration as end:
            result: RV = end.value
            return result

    def _check(self) -> None:
        try:
            self.check_server()
        except errors.ConnectionTimeout:
            self.close()
            raise
        except psycopg.OperationalError:  # it has answered, if only to say that it is full
            pass


class Connections:
    """Threads share them. A thread that is in a transaction or holds a lock keeps its own."""

    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:  # its message would repeat the password
            given = {"host": "@"}
        if "@" in f"{given.get('host')}{given.get('dbname')}" or not _is_port(given.get("port")):
            raise UsageError(
                "database_url cannot be read. Write it as postgresql://USER:PASSWORD@HOST/DATABASE"
                ", with %40 for @, %2F for / and %25 for % in the password."
            )
        port = f":{given['port']}" if "port" in given else ""
        self.address = f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"
        self._options: dict[str, Any] = _OPTIONS | given | {"client_encoding": "UTF8"}
        self._idle: list[_Connection] = []
        self._own = threading.local()
        self._reads = threading.Semaphore(_MOST_READS)
        self._retrying = threading.Lock()
        self._is_silent = False  # the last attempt to connect got no reply
        self._next_try = 0.0

    def rows(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        with self._explained():
            if own := self._kept():
                return own.execute(sql, parameters).fetchall()
            with self._reads:
                connection, cursor = self._begin_with(sql, parameters)
                try:
                    return cursor.fetchall()
                finally:
                    self._give_back(connection)

    @contextmanager
    def kept(self, first: str) -> Iterator[_Connection]:
        """Run a statement, and keep its connection for this thread until the block ends.

        A transaction that began in the block, and is still open at its end, is rolled back.
        """
        with self._explained():
            outer, was_open = self._kept(), self.is_in_transaction()
            connection = self._own.connection = outer or self._begin_with(first)[0]
            try:
                if outer:
                    outer.execute(first)
                yield connection
            finally:
                if not was_open and self.is_in_transaction():
                    connection.finish_with("ROLLBACK")
                if not outer:
                    self._own.connection = None
                    self._give_back(connection)

    def is_in_transaction(self) -> bool:
        own = self._kept()
        return bool(own and own.info.transaction_status != TransactionStatus.IDLE)

    def close(self) -> None:
        if not is_forked():
            self._drop_idle()
            in_use.discard(self)

    def _kept(self) -> _Connection | None:
        refuse_if_forked()
        return getattr(self._own, "connection", None)

    def _begin_with(
        self, sql: str, parameters: Sequence[Any] = ()
    ) -> tuple[_Connection, psycopg.Cursor[Any]]:
        """The statement must be safe to repeat: an idle connection may have died unnoticed."""
        while True:
            try:
                connection, was_idle = self._idle.pop(), True
            except IndexError:
                connection, was_idle = self._connect(), False
            try:
                return connection, connection.execute(sql, parameters)
            except BaseException as error:
                is_stale = was_idle and connection.broken and isinstance(error, psycopg.Error)
                connection.close()
                if not is_stale:
                    raise

    def _give_back(self, connection: _Connection) -> None:
        if connection.info.transaction_status == TransactionStatus.IDLE:
            self._idle.append(connection)
        else:
            connection.close()

    def _drop_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _connect(self) -> _Connection:
        connection = self._dial()
        in_use.add(self)
        connection.check_server = lambda: self._dial().close()
        encoding = connection.info.parameter_status("server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):  # the second stores any bytes as they come
            connection.close()
            raise StoreError(
                f"{self.address} stores text as {encoding}, which lacks many characters. "
                "Create a database with ENCODING 'UTF8'."
            )
        connection.execute(_SESSION)
        return connection

    def _dial(self) -> _Connection:
        """While the server is silent, one thread at a time waits for it. The others fail."""
        is_retry = self._is_silent
        if is_retry and (time.monotonic() < self._next_try or not self._retrying.acquire(False)):
            raise errors.ConnectionTimeout("it does not answer")
        try:
            connection = _Connection.connect(
                autocommit=True,
                context=_ADAPTERS,
                row_factory=_rows_of,
                cursor_factory=psycopg.RawCursor,
                **self._options,
            )
        except psycopg.OperationalError as error:
            self._next_try = time.monotonic() + REST_SECONDS
            self._is_silent = isinstance(error, errors.ConnectionTimeout)
            if self._is_silent:
                self._drop_idle()
            raise
        finally:
            if is_retry:
                self._retrying.release()
        self._is_silent = False
        return connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            # Only the first line, without the server's address: later ones may quote a row.
            said = one_line(str(error).partition("\n")[0].rpartition("failed: ")[2]).rstrip(".")
            advice = "Check the database and database_url, then try again."
            if isinstance(error, errors.InsufficientPrivilege):
                advice = f"Have its owner run: CREATE SCHEMA {SCHEMA} AUTHORIZATION your_role."
            elif isinstance(error, errors.ProgramLimitExceeded):
                advice = "Exclude any file that is over 1 GB, or whose path is over 2,000 bytes."
            elif isinstance(error, errors.LockNotAvailable):
                said, advice = "it is busy with another change", "Try again."
            said = " ".join(said.removeprefix("FATAL:").split())
            raise StoreError(f"Cannot use {self.address}: {said}. {advice}") from error


class _Text(Dumper):
    def dump(self, obj: str) -> bytes:
        return obj.replace("\0", "\ufffd").encode()  # PostgreSQL's text cannot hold that character


class _Switch(Dumper):
    def dump(self, obj: bool) -> bytes:
        return b"1" if obj else b"0"  # as SQLite stores it


_ADAPTERS = AdaptersMap(psycopg.adapters)
_ADAPTERS.register_dumper(str, _Text)
_ADAPTERS.register_dumper(bool, _Switch)


def _rows_of(cursor: psycopg.Cursor[Any]) -> Callable[[Sequence[Any]], Any]:
    return _row_type(tuple(column.name for column in cursor.description or ()))


@lru_cache(maxsize=1000)
def _row_type(names: tuple[str, ...]) -> type:
    places = {name: place for place, name in enumerate(names)}

    class Row(tuple[Any, ...]):
        def __getitem__(self, key: Any) -> Any:
            return super().__getitem__(places[key] if isinstance(key, str) else key)

        def keys(self) -> tuple[str, ...]:
            return names

    return Row


def _is_port(given: object) -> bool:
    """A password with a slash in it is read as the port."""
    return all(not port or port.isdecimal() for port in str(given or "").split(","))
