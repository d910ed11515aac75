"""Qdrant inside this process, in a folder of the home."""

import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import qdrant_edge as edge
from filelock import FileLock

from postilla.errors import PostillaError, StoreError
from postilla.store import points as layout
from postilla.store import shard as common
from postilla.store.home import require_room
from postilla.store.lease import Lease
from postilla.store.points import Condition, Point, Query
from postilla.store.records import Manifest, Stamp
from postilla.types import Notify

# Present only while the shard is whole: removed before a write, and put back after its flush.
# It lists every file's size, because the engine reads some missing or cut files as "no points".
_STAMP_FILE = "stamp.json"
# Counts the points written since the last optimisation; they are slower to open and to search.
_BACKLOG_FILE = "backlog"
_MAX_BACKLOG = 8000
_SCROLL_PAGE = 1000
_EMPTY_BYTES, _POINT_BYTES = 80_000_000, 16_000  # both generous
# The engine's files are sparse. It reads all but the largest as it opens, and on some file systems,
# such as tmpfs, reading a hole takes room.
_READ_AT_OPENING_BYTES = 16_000_000
_RECHECK_SECONDS = 1  # how long an open shard's files are taken to be whole
# Mapped, not read in, so that opening a large shard takes hardly longer than a small one.
_MAPPED = edge.Memory.Cold


class EmbeddedShard:
    def __init__(self, folder: Path, notify: Notify) -> None:
        self._folder = folder
        self._notify = notify
        self._lease = Lease(folder, self._unload, notify)
        self._loaded: edge.EdgeShard | None = None
        self._next_check = 0.0

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._explained(), self._lease.held():
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.held():
            self._next_check = 0.0  # a new stamp would vouch for any damage
            yield

    def is_open_elsewhere(self) -> bool:
        return self._lease.is_held_elsewhere()

    def stamp(self) -> Stamp | None:
        try:
            values = json.loads((self._folder / _STAMP_FILE).read_bytes())
            stamp, sizes = Stamp.from_json(values), values.get("files", {})
            if not self._is_whole(sizes):
                return None
            if self._loaded is None:
                self._shard()
                if _sizes(self._folder) != sizes:  # opening tidies some files away
                    _write_stamp(self._folder, stamp)
        except PostillaError:
            raise
        except BaseException as error:  # missing or damaged: the caller builds it again
            if not (isinstance(error, Exception) or _is_from_engine(error)):
                raise
            return None
        return stamp

    def set_stamp(self, stamp: Stamp) -> None:
        self._shard().flush()
        _write_stamp(self._folder, stamp)

    def reset(self, manifest: Manifest) -> None:
        self._touch(0)
        self._unload()
        shutil.rmtree(self._folder, ignore_errors=True)
        require_room(self._folder.parent, _EMPTY_BYTES)
        self._folder.mkdir()
        self._loaded = edge.EdgeShard.create(str(self._folder), _config(manifest.dimension))
        ranged = edge.IntegerIndexParams(lookup=False, range=True, memory=_MAPPED)
        schemas: dict[str, Any] = {
            **dict.fromkeys(layout.KEYWORD_FIELDS, edge.KeywordIndexParams(memory=_MAPPED)),
            **dict.fromkeys(layout.INTEGER_FIELDS, ranged),
            "revision": edge.IntegerIndexParams(lookup=True, range=False, memory=_MAPPED),
        }
        for name, schema in schemas.items():
            self._loaded.update(edge.UpdateOperation.create_field_index(name, schema))

    def upsert(self, points: Sequence[Point]) -> None:
        self._touch(len(points))
        converted = [
            edge.Point(
                point.id,
                {name: common.to_vector(edge, vector) for name, vector in point.vectors.items()},
                point.payload,
            )
            for point in points
        ]
        self._shard().update(edge.UpdateOperation.upsert_points(converted))

    def delete(self, revisions: Sequence[int]) -> None:
        self._touch(0)
        match = edge.FieldCondition("revision", match=edge.MatchAny(list(revisions)))
        self._shard().update(edge.UpdateOperation.delete_points_by_filter(edge.Filter([match])))

    def query(self, queries: Sequence[Query], where: Sequence[Condition]) -> list[dict[int, float]]:
        size = self._shard().info().points_count
        requests = [
            edge.QueryRequest(
                query.limit,
                query=edge.Query.Nearest(common.to_vector(edge, query.vector), query.using),
                filter=_filter(where, query.among),
                params=_parameters(query, size),
            )
            for query in queries
        ]
        found: list[Any] = [self._shard().query(request) for request in requests]
        return [{point.id: point.score for point in points} for points in found]

    def payloads(self, ids: Sequence[int], where: Sequence[Condition]) -> dict[int, dict[str, Any]]:
        request = edge.ScrollRequest(limit=len(ids), filter=_filter(where, ids), with_payload=True)
        records: list[Any] = self._shard().scroll(request)[0]
        return {record.id: record.payload for record in records}

    def scroll(
        self, where: Sequence[Condition], keys: Sequence[str]
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        offset = None
        while True:
            request = edge.ScrollRequest(offset, _SCROLL_PAGE, _filter(where), list(keys))
            page: Any = self._shard().scroll(request)
            records, offset = page
            yield from ((record.id, record.payload) for record in records)
            if offset is None:
                return

    def count(self, where: Sequence[Condition]) -> int:
        return self._shard().count(edge.CountRequest(filter=_filter(where)))

    def optimise(self) -> None:
        if self._backlog() < _MAX_BACKLOG:
            return
        draft = self._folder.with_name(f"{self._folder.name}.draft")
        with self._explained(), FileLock(f"{draft}.lock"):
            if self._backlog() >= _MAX_BACKLOG:  # unless another process has just done it
                self._optimise_in(draft)

    def close(self) -> None:
        self._lease.release()

    def _optimise_in(self, draft: Path) -> None:
        """Work on a copy and swap it in. Its stamp tells the next user what it has missed."""
        self._notify("Building the search index")
        shutil.rmtree(draft, ignore_errors=True)
        try:
            with self.writing():
                if (stamp := self.stamp()) is None:
                    return
                self._unload()
                used = sum(path.stat().st_size for path in self._folder.rglob("*"))
                require_room(draft.parent, 2 * used)
                shutil.copytree(self._folder, draft)
            copy = edge.EdgeShard.load(str(draft))
            copy.optimize()
            copy.flush()
            copy.close()
            (draft / _BACKLOG_FILE).unlink()
            _write_stamp(draft, stamp)
            with self.held():
                self._touch(0)
                self._unload()
                shutil.rmtree(self._folder)
                draft.rename(self._folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _is_whole(self, sizes: dict[str, int]) -> bool:
        if self._loaded is not None and time.monotonic() < self._next_check:
            return True
        self._next_check = time.monotonic() + _RECHECK_SECONDS
        found = _sizes(self._folder)
        if wrong := [name for name, size in sizes.items() if found.get(name) != size]:
            self._notify(f"{self._folder / wrong[0]} is damaged. Rebuilding the search index.")
            (self._folder / _STAMP_FILE).unlink()
        return not wrong

    def _shard(self) -> edge.EdgeShard:
        if self._loaded is None:
            require_room(self._folder.parent, _room_to_open(self._folder))
            self._loaded = edge.EdgeShard.load(str(self._folder))
        return self._loaded

    def _unload(self) -> None:
        loaded, self._loaded = self._loaded, None
        if loaded is not None:
            with suppress(Exception):  # whatever was stamped is already flushed
                loaded.close()

    def _touch(self, written: int) -> None:
        require_room(self._folder.parent, written * _POINT_BYTES)
        (self._folder / _STAMP_FILE).unlink(missing_ok=True)
        if written:
            (self._folder / _BACKLOG_FILE).write_text(str(self._backlog() + written))

    def _backlog(self) -> int:
        try:
            return int((self._folder / _BACKLOG_FILE).read_text())
        except (OSError, ValueError):
            return 0

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if not (_is_from_engine(error) or isinstance(error, OSError)):
                raise
            raise StoreError(
                f"Cannot use the index in {self._folder}: {str(error).partition(chr(10))[0]}. "
                "Check that the disk has room; if it has, run `postilla reindex`."
            ) from error


def _is_from_engine(error: BaseException) -> bool:
    """It raises a bare Exception, or a PanicException that is not one."""
    return type(error) is Exception or type(error).__name__ == "PanicException"


def _files(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """The engine's own, by their names inside the folder. Not through Path, which is slower."""
    start = len(str(folder)) + 1
    for place, _, names in os.walk(folder):
        for name in set(names) - {_STAMP_FILE, _BACKLOG_FILE}:
            yield f"{place}/{name}"[start:], os.stat(f"{place}/{name}")  # noqa: PTH116


def _sizes(folder: Path) -> dict[str, int]:
    return {name: stat.st_size for name, stat in _files(folder)}


def _room_to_open(folder: Path) -> int:
    read = (stat for _, stat in _files(folder) if stat.st_size < _READ_AT_OPENING_BYTES)
    return sum(max(stat.st_size - stat.st_blocks * 512, 0) for stat in read)


def _write_stamp(folder: Path, stamp: Stamp) -> None:
    values = stamp.to_json() | {"files": _sizes(folder)}
    (folder / _STAMP_FILE).write_text(json.dumps(values), encoding="utf-8")


def _parameters(query: Query, size: int) -> edge.SearchParams | None:
    if query.using == layout.DENSE:
        acorn = edge.AcornSearchParams(enable=True)  # keeps the graph connected under a filter
        return edge.SearchParams(common.HNSW_SEARCH_BEAM, query.exact, acorn=acorn)
    if size > common.LIVE_IDF_POINTS:
        return None
    return edge.SearchParams(idf=edge.IdfParams(edge.Filter()))


def _filter(where: Sequence[Condition], among: Sequence[int] | None = None) -> Any:
    return common.to_filter(
        edge, where, among, edge.RangeFloat, lambda ids: edge.HasIdCondition(set(ids))
    )


def _config(dimension: int) -> edge.EdgeConfig:
    dense = edge.EdgeVectorParams(
        dimension, edge.Distance.Dot, datatype=edge.VectorStorageDatatype.Float16, memory=_MAPPED
    )
    sparse = edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf, memory=_MAPPED)
    return edge.EdgeConfig(
        vectors={layout.DENSE: dense},
        sparse_vectors=dict.fromkeys((layout.PASSAGE_TERMS, layout.CHUNK_TERMS), sparse),
        hnsw_config=edge.HnswIndexConfig(
            common.HNSW_LINKS,
            common.HNSW_BUILD_BEAM,
            common.FULL_SCAN_KB,
            payload_m=0,
            memory=_MAPPED,
        ),
        optimizers=edge.EdgeOptimizersConfig(default_segment_number=2, indexing_threshold=1000),
        wal_enabled=False,  # the catalogue is the log
    )
