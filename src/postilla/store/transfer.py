"""Copies a home's databases and uploads between SQLite and PostgreSQL."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from postilla.errors import StoreError
from postilla.store.database import Database, Schema, insert_all
from postilla.store.home import UPLOADS_FOLDER
from postilla.store.migrations import ACCESS, CATALOGUE, PEOPLE
from postilla.store.postgres import PostgresStorage
from postilla.store.records import digest_of
from postilla.store.sqlite import HomeStorage

_SCHEMAS = (ACCESS, PEOPLE, CATALOGUE)
_UPLOADED = f"root LIKE '{UPLOADS_FOLDER}/%'"


def export(shared: PostgresStorage, folder: Path, schemas: Sequence[Schema] = _SCHEMAS) -> None:
    """Make a home of the folder, as the database was at one moment."""
    sources = {schema: shared.open(schema) for schema in schemas if shared.has(schema)}
    with shared.snapshot():
        for schema, source in sources.items():
            with closing(HomeStorage(folder).open(schema)) as target:
                _copy(schema, source, target)
        if CATALOGUE in sources:
            for root, name in shared.rows(f"SELECT root, source FROM originals WHERE {_UPLOADED}"):
                query = "SELECT data FROM originals WHERE root = ? AND source = ?"
                (folder / root).mkdir(parents=True, exist_ok=True)
                (folder / root / name).write_bytes(shared.rows(query, [root, name])[0][0])


@contextmanager
def loaded(folder: Path, shared: PostgresStorage) -> Iterator[dict[str, int]]:
    """Fill an empty database from a home, all or nothing, and yield each table's number of rows.

    Nobody can write to the home until the block ends. A database that holds this very home
    already is left as it is, so that a move which was cut short can be repeated.
    """
    local = HomeStorage(folder)
    with ExitStack() as stack:
        sources = {s: stack.enter_context(closing(local.open(s))) for s in _SCHEMAS if local.has(s)}
        for source in sources.values():
            stack.enter_context(source.transaction())
        expected = _fingerprints(sources)
        if _is_empty(shared):
            targets = {schema: shared.open(schema) for schema in sources}
            with ExitStack() as transactions:
                for target in targets.values():
                    transactions.enter_context(target.transaction())
                _refuse_unless(_is_empty(shared), shared)  # a server may have written meanwhile
                for schema, source in sources.items():
                    _copy(schema, source, targets[schema])
                    for table, column, last in source.last_numbers():
                        shared.continue_numbering(table, column, last)
                if CATALOGUE in targets:
                    _load_uploads(folder, targets[CATALOGUE])
                found = _fingerprints(targets)
                if wrong := [table for table in expected if found[table] != expected[table]]:
                    raise StoreError(
                        f"What {shared.address} stored differs from the home, in "
                        f"{', '.join(wrong)}. Nothing was changed. Please report this."
                    )
        else:
            there = {schema: shared.open(schema) for schema in sources if shared.has(schema)}
            _refuse_unless(_fingerprints(there) == expected, shared)
        yield {table: count for table, (count, _) in expected.items()}


def _tables(schema: Schema) -> list[str]:
    return [table for table in schema.tables if table != "originals"]  # a home has files instead


def _copy(schema: Schema, source: Database, target: Database) -> None:
    with target.transaction() as db:
        for table in _tables(schema):
            db.execute(f"DELETE FROM {table}")  # a migration may have put a row there
            insert_all(db, table, source.stream(table))


def _load_uploads(folder: Path, target: Database) -> None:
    """One whose file is missing is left out. Its text is served all the same."""
    with target.transaction() as db:
        for root, name in target.rows(f"SELECT root, source FROM files WHERE {_UPLOADED}"):
            if (folder / root / name).is_file():
                data = (folder / root / name).read_bytes()
                insert_all(db, "originals", [(root, name, digest_of(data), data)])


def _fingerprints(databases: Mapping[Schema, Database]) -> dict[str, tuple[int, int]]:
    """Each table's number of rows, and a digest of all their values, in any order."""
    found = {}
    for schema, database in databases.items():
        for table in _tables(schema):
            count = total = 0
            for row in database.stream(table):
                values = [v.replace("\0", "\ufffd") if isinstance(v, str) else v for v in row]
                count += 1
                total += int.from_bytes(hashlib.sha256(repr(values).encode()).digest())
            found[table] = count, total
    return found


def _is_empty(shared: PostgresStorage) -> bool:
    tables = (table for schema in _SCHEMAS if shared.has(schema) for table in schema.tables)
    return not any(shared.rows(f"SELECT 1 FROM {t} LIMIT 1") for t in tables if t != "clock")


def _refuse_unless(is_free: bool, shared: PostgresStorage) -> None:
    if not is_free:
        raise StoreError(
            f"{shared.address} already holds other data of Postilla's, and nothing is "
            "overwritten. Set database_url to an empty database."
        )
