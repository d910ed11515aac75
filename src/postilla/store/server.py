"""A collection on a Qdrant server or cluster, through qdrant-client."""

import json
import os
import re
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import (
    ApiException,
    ResponseHandlingException,
    UnexpectedResponse,
)

from postilla.errors import StoreError
from postilla.settings import Settings
from postilla.store import points as layout
from postilla.store import shard as common
from postilla.store.database import Storage
from postilla.store.points import Condition, Point, Query
from postilla.store.records import Manifest, Stamp
from postilla.store.shard import UNBUILT
from postilla.text.markers import printable

_METADATA_KEY = "postilla"
_SCROLL_PAGE = 500
_OLDEST_VERSION = (1, 16)  # for a collection's metadata, and ACORN
_LIVE_IDF_VERSION = (1, 19)
_RETRIES, _LONGEST_WAIT_SECONDS = 3, 10  # when a rate limit says how long to wait
_REASON_CHARS = 300


def connect(url: str) -> QdrantClient:
    key = os.environ.get("QDRANT_API_KEY") or None
    try:
        client = QdrantClient(url=url, api_key=key, timeout=60, check_compatibility=False)
    except ValueError:
        raise StoreError("QDRANT_URL is not a URL. Write it as http://host:6333.") from None
    client.http.client.add_middleware(_send)
    return client


def _send(request: Any, send: Callable[[Any], Any]) -> Any:
    """Waits out a rate limit, and refuses a web page that poses as a reply."""
    response = send(request)
    for _ in range(_RETRIES):
        wait = response.headers.get("Retry-After", "")
        if response.status_code != 429 or not wait.isdecimal() or int(wait) > _LONGEST_WAIT_SECONDS:
            break
        time.sleep(int(wait))
        response = send(request)
    is_json = "json" in response.headers.get("Content-Type", "")
    if response.status_code == 429 or not is_json:
        raise UnexpectedResponse.for_response(response)
    return response


def public_address(url: str) -> str:
    """The URL without a password that it may hold."""
    return url.replace(urlsplit(url).netloc.rpartition("@")[0] + "@", "", 1)


class ServerShard:
    def __init__(
        self, client: QdrantClient, address: str, settings: Settings, storage: Storage
    ) -> None:
        self._client, self._address, self._settings = client, address, settings
        self._storage = storage
        self._name = settings.collection
        if not self._name.strip(". "):
            raise StoreError(f"{self._name!r} cannot name a collection. Change `collection`.")
        self._size = 0  # as of the last look at the stamp

    @contextmanager
    def held(self) -> Iterator[None]:
        try:
            yield
        except (ApiException, QdrantException, json.JSONDecodeError) as error:
            raise StoreError(f"Qdrant at {self._address} {self._explain(error)}") from error

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._storage.lock("qdrant"), self.held():
            yield

    def is_open_elsewhere(self) -> bool:
        return False

    def stamp(self) -> Stamp | None:
        if self._version < _OLDEST_VERSION:
            raise StoreError(
                f"Qdrant at {self._address} has version {'.'.join(map(str, self._version))}, and "
                "Postilla needs 1.16 or later. Upgrade the server."
            )
        if not self._client.collection_exists(self._name):
            return None
        collection = self._client.get_collection(self._name)
        self._size, metadata = collection.points_count or 0, collection.config.metadata or {}
        if _METADATA_KEY not in metadata:
            raise StoreError(
                f"The collection {self._name!r} was not made by Postilla. Set `collection` to "
                "another name."
            )
        stamp = Stamp.from_json(metadata[_METADATA_KEY])
        # `points_count` is an estimate, so it only raises the suspicion.
        is_emptied = stamp.manifest.languages and not self._size and not self.count(())
        return replace(stamp, change=UNBUILT) if is_emptied else stamp

    def set_stamp(self, stamp: Stamp) -> None:
        self._client.update_collection(self._name, metadata={_METADATA_KEY: stamp.to_json()})

    def reset(self, manifest: Manifest) -> None:
        # Qdrant neither deletes nor creates through an alias, and drops a collection's with it.
        name, aliases = self._name, {}
        if self.stamp():
            aliases = {a.alias_name: a.collection_name for a in self._client.get_aliases().aliases}
            name = aliases.get(name, name)
            self._client.delete_collection(name)
        dense = models.VectorParams(
            size=manifest.dimension, distance=models.Distance.DOT, datatype=models.Datatype.FLOAT16
        )
        sparse = models.SparseVectorParams(modifier=models.Modifier.IDF)
        self._client.create_collection(
            name,
            vectors_config={layout.DENSE: dense},
            sparse_vectors_config=dict.fromkeys((layout.PASSAGE_TERMS, layout.CHUNK_TERMS), sparse),
            hnsw_config=models.HnswConfigDiff(
                m=common.HNSW_LINKS,
                ef_construct=common.HNSW_BUILD_BEAM,
                full_scan_threshold=common.FULL_SCAN_KB,
            ),
            shard_number=self._settings.shards,
            replication_factor=self._settings.replicas,
            metadata={_METADATA_KEY: Stamp(manifest, UNBUILT).to_json()},
        )
        for alias in (alias for alias, target in aliases.items() if target == name):
            create = models.CreateAlias(collection_name=name, alias_name=alias)
            self._client.update_collection_aliases(
                [models.CreateAliasOperation(create_alias=create)]
            )
        schemas = {
            **dict.fromkeys(layout.KEYWORD_FIELDS, models.PayloadSchemaType.KEYWORD),
            **dict.fromkeys(layout.INTEGER_FIELDS, models.PayloadSchemaType.INTEGER),
        }
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Payload indexes have no effect")  # in local mode
            for key, schema in schemas.items():
                self._client.create_payload_index(name, key, schema, wait=True)

    def upsert(self, points: Sequence[Point]) -> None:
        converted = [
            models.PointStruct(
                id=point.id,
                vector={name: common.to_vector(models, v) for name, v in point.vectors.items()},
                payload=point.payload,
            )
            for point in points
        ]
        self._client.upsert(self._name, converted, wait=True)

    def delete(self, revisions: Sequence[int]) -> None:
        match = models.FieldCondition(key="revision", match=models.MatchAny(any=list(revisions)))
        selector = models.FilterSelector(filter=models.Filter(must=[match]))
        self._client.delete(self._name, selector, wait=True)

    def query(self, queries: Sequence[Query], where: Sequence[Condition]) -> list[dict[int, float]]:
        live_idf = self._size <= common.LIVE_IDF_POINTS and self._version >= _LIVE_IDF_VERSION
        requests = [
            models.QueryRequest(
                query=common.to_vector(models, query.vector),
                using=query.using,
                filter=_filter(where, query.among),
                limit=query.limit,
                params=_parameters(query, live_idf),
                with_payload=False,
            )
            for query in queries
        ]
        replies = self._client.query_batch_points(self._name, requests)
        return [{int(str(point.id)): point.score for point in reply.points} for reply in replies]

    def payloads(self, ids: Sequence[int], where: Sequence[Condition]) -> dict[int, dict[str, Any]]:
        records, _ = self._client.scroll(self._name, _filter(where, ids), limit=len(ids))
        return {int(str(record.id)): record.payload or {} for record in records}

    def scroll(
        self, where: Sequence[Condition], keys: Sequence[str]
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        offset = None
        while True:
            records, offset = self._client.scroll(
                self._name, _filter(where), _SCROLL_PAGE, offset=offset, with_payload=list(keys)
            )
            yield from ((int(str(record.id)), record.payload or {}) for record in records)
            if offset is None:
                return

    def count(self, where: Sequence[Condition]) -> int:
        return self._client.count(self._name, _filter(where), exact=True).count

    def optimise(self) -> None:
        """A server does this by itself, in the background."""

    def close(self) -> None:
        self._client.close()

    @cached_property
    def _version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self._client.info().version)[:2]))

    def _explain(self, error: Exception) -> str:
        """What went wrong, in Qdrant's own words where it gave any, and the next step."""
        advice = "Check the server and QDRANT_URL, or unset it to use the embedded index."
        if not re.search(r":\d+(/|$)", self._address):
            advice = f"With no port in it, 6333 is used: add :443 for plain HTTPS. {advice}"
        if isinstance(error, UnexpectedResponse):
            status, reason = error.status_code, _reason(error.content)
            if status in (401, 403):
                advice = "Check QDRANT_API_KEY."
            elif status == 429:
                advice = "Wait and repeat the command, or raise the server's rate limit."
            elif reason:
                advice = "Mend that on the server, and repeat the command."
            return f"answered with status {status}: {reason or 'not a reply of Qdrant'}. {advice}"
        cause = error.source if isinstance(error, ResponseHandlingException) else error
        if isinstance(cause, ValueError):
            return f"sent a reply that this Postilla cannot read. {advice}"
        return f"cannot be reached ({_one_line(str(cause)) or type(cause).__name__}). {advice}"


def _reason(body: bytes) -> str:
    """Qdrant writes an error as JSON, or a refused key as plain text. A proxy writes HTML."""
    try:
        return _one_line(json.loads(body)["status"]["error"])
    except (ValueError, LookupError, TypeError):
        return "" if body.lstrip().startswith((b"<", b"{")) else _one_line(body.decode("latin-1"))


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())[:_REASON_CHARS].rstrip(".")


def _parameters(query: Query, live_idf: bool) -> models.SearchParams | None:
    if query.using == layout.DENSE:
        acorn = models.AcornSearchParams(enable=True)
        return models.SearchParams(hnsw_ef=common.HNSW_SEARCH_BEAM, exact=query.exact, acorn=acorn)
    if not live_idf:
        return None
    return models.SearchParams(idf=models.IdfCorpusParams(corpus=models.Filter()))


def _filter(where: Sequence[Condition], among: Sequence[int] | None = None) -> Any:
    return common.to_filter(
        models, where, among, models.Range, lambda ids: models.HasIdCondition(has_id=list(ids))
    )
