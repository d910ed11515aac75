"""What Postilla asks of Qdrant, whether it is embedded or a server."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from postilla.store.points import Condition, Point, Query
from postilla.store.records import Manifest, Stamp

HNSW_LINKS, HNSW_BUILD_BEAM, HNSW_SEARCH_BEAM = 16, 100, 2560
# Under a filter that leaves fewer vectors than this, search is exact.
FULL_SCAN_KB = 100_000
# Deleted points go on counting towards the IDF until the next optimisation. A corpus filter leaves
# them out, but its cost grows with the index, and past this many points they hardly matter.
LIVE_IDF_POINTS = 100_000
# Stamped while a collection is built. No change has this number, so a cut build starts again.
UNBUILT = -1


class Shard(Protocol):
    def held(self) -> AbstractContextManager[None]:
        """Use the shard inside this block; calls within it see one state of an embedded shard."""

    def writing(self) -> AbstractContextManager[None]:
        """Keeps other writers out. A write that succeeds ends with `set_stamp`."""

    def is_open_elsewhere(self) -> bool:
        """Whether using the shard would make another process close it."""

    def stamp(self) -> Stamp | None:
        """None when there is no index, or one that an interrupted write left in doubt."""

    def set_stamp(self, stamp: Stamp) -> None: ...

    def reset(self, manifest: Manifest) -> None:
        """Start again with no points."""

    def upsert(self, points: Sequence[Point]) -> None: ...

    def delete(self, revisions: Sequence[int]) -> None: ...

    def query(self, queries: Sequence[Query], where: Sequence[Condition]) -> list[dict[int, float]]:
        """For each query, the scores by point id, best first."""

    def payloads(
        self, ids: Sequence[int], where: Sequence[Condition]
    ) -> dict[int, dict[str, Any]]: ...

    def scroll(
        self, where: Sequence[Condition], keys: Sequence[str]
    ) -> Iterator[tuple[int, dict[str, Any]]]: ...

    def count(self, where: Sequence[Condition]) -> int: ...

    def optimise(self) -> None:
        """Build the approximate index if it is due, without holding up searches."""

    def close(self) -> None: ...


def to_filter(
    api: Any, where: Sequence[Condition], among: Sequence[int] | None, range_type: Any, has_id: Any
) -> Any:
    """The filter in the classes of `api`: the two Qdrant packages name most of them alike."""
    must = [] if among is None else [has_id(among)]
    must_not: list[Any] = []
    for condition in where:
        if condition.values is None:
            test = {"range": range_type(gte=condition.low, lte=condition.high)}
        else:
            test = {"match": api.MatchAny(any=list(condition.values))}
        (must_not if condition.negated else must).append(
            api.FieldCondition(key=condition.key, **test)
        )
    return api.Filter(must=must or None, must_not=must_not or None)


def to_vector(api: Any, vector: Any) -> Any:
    if isinstance(vector, list):
        return vector
    return api.SparseVector(indices=list(vector), values=list(vector.values()))
