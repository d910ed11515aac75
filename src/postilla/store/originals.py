"""The bytes of uploads and of indexed files, in a database that several servers share."""

from postilla.store.catalogue import Catalogue
from postilla.store.records import digest_of

_ONE = "root = ? AND source = ?"


class Originals:
    """Those of one root."""

    def __init__(self, catalogue: Catalogue, root: str) -> None:
        self._database, self._root = catalogue.database, catalogue.stored_root(root)

    def listing(self) -> dict[str, tuple[str, int]]:
        """The digest and size of each, by source."""
        query = "SELECT source, digest, length(data) FROM originals WHERE root = ?"
        rows = self._database.rows(query, [self._root])
        return {source: (digest, size) for source, digest, size in rows}

    def read(self, source: str) -> bytes | None:
        rows = self._database.rows(f"SELECT data FROM originals WHERE {_ONE}", [self._root, source])
        return rows[0][0] if rows else None

    def put(self, source: str, data: bytes) -> None:
        with self._database.transaction() as db:
            self.drop(source)
            values = [self._root, source, digest_of(data), data]
            db.execute("INSERT INTO originals VALUES (?, ?, ?, ?)", values)

    def drop(self, source: str) -> None:
        with self._database.transaction() as db:
            db.execute(f"DELETE FROM originals WHERE {_ONE}", [self._root, source])
