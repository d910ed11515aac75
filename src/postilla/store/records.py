"""What the store keeps about an index and a document, and its form as JSON."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from postilla.errors import StoreError
from postilla.settings import DEFAULT_TENANT
from postilla.types import Anchor, Asker, Block, Chunk, Document, Excerpt, Link, Span

# Raise it when points, terms or chunks change meaning; stored blocks are then indexed afresh.
INDEX_FORMAT = 2
# Ends the source of a version that stays in force until its replacement takes effect.
PREVIOUS = " (previous version)"


@dataclass(frozen=True)
class Manifest:
    """How an index was built. Searching it, or adding to it, must agree."""

    family: str
    embedder: str
    dimension: int
    chunk_words: int
    chunk_overlap: float
    home: str  # the home that writes it
    generation: str  # new with each rebuild
    languages: tuple[str, ...] = ()
    format: int = INDEX_FORMAT

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "Manifest":
        if values["format"] > INDEX_FORMAT:
            raise StoreError(
                f"The index has format {values['format']}, and this Postilla reads up to "
                f"{INDEX_FORMAT}. Upgrade Postilla; nothing was changed."
            )
        return cls(**{**values, "languages": tuple(values["languages"])})


@dataclass(frozen=True)
class Stamp:
    """Which state of the catalogue a Qdrant index reflects."""

    manifest: Manifest
    change: int
    mark: str = ""  # of that change

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "Stamp":
        return cls(Manifest.from_json(values["manifest"]), values["change"], values.get("mark", ""))


@dataclass(frozen=True)
class Content:
    """A document as it was read, which is enough to index it again."""

    document: Document
    blocks: Sequence[Block]
    heading: str  # the title that its passages are embedded under
    file: str  # the source of the file that it came from; an archive gives several documents

    @property
    def is_previous(self) -> bool:
        return self.document.source.endswith(PREVIOUS)

    @property
    def texts(self) -> list[str]:
        return [block.text for block in self.blocks]


@dataclass(frozen=True)
class Prepared:
    """A document that is ready to store."""

    content: Content
    chunks: Sequence[Chunk]
    keys: Sequence[bytes]  # a digest of each passage's embedded text


@dataclass(frozen=True)
class Stored:
    """One revision of a document, as Qdrant needs it."""

    revision: int
    document: Document
    chunks: Sequence[Chunk]
    vectors: Sequence[np.ndarray]
    superseded: str | None  # the day on which another document took over
    is_copy: bool


class Audience(NamedTuple):
    """The members of any of the groups, or with no groups the whole tenant."""

    tenant: str
    groups: tuple[str, ...]

    @classmethod
    def of(cls, document: Document) -> "Audience":
        return cls(document.tenant, document.groups)

    def admits(self, asker: Asker) -> bool:
        is_member = not self.groups or not set(self.groups).isdisjoint(asker.groups)
        return self.tenant == asker.tenant and is_member

    def within(self, other: "Audience") -> bool:
        is_among = bool(self.groups) and set(self.groups) <= set(other.groups)
        return self.tenant == other.tenant and (is_among or not other.groups)

    def is_same(self, other: "Audience") -> bool:
        return self.within(other) and other.within(self)

    def shared_with(self, other: "Audience") -> "Audience | None":
        """The groups that are in both; None if there are none."""
        if self.within(other):
            return self
        groups = tuple(group for group in other.groups if not self.groups or group in self.groups)
        return Audience(self.tenant, groups) if groups and self.tenant == other.tenant else None


class Said(NamedTuple):
    """A statement about an audience. None is "not said", and no groups is "everyone"."""

    tenant: str | None = None
    groups: tuple[str, ...] | None = None

    def over(self, weaker: "Said") -> "Said":
        groups = weaker.groups if self.groups is None else self.groups
        return Said(self.tenant or weaker.tenant, groups)


@dataclass(frozen=True)
class FileState:
    """What the last ingest saw of a file."""

    stat: str  # its source's change token: if that is the same, the file is not opened
    digest: str  # of the last bytes that gave text
    context: str  # a digest of everything outside the file that describes it
    status: str
    reason: str | None = None
    warnings: tuple[str, ...] = ()
    tenant: str = DEFAULT_TENANT
    groups: tuple[str, ...] = ()
    # Whether they are the file's own, named or kept, rather than its folder's.
    own_tenant: bool = False
    own_groups: bool = False
    undated: bool = False  # its `effective` or `expires` could not be read
    kept: bool = False  # an earlier limit keeps it from the audience that is stated for it
    held: tuple[Audience, ...] = ()  # the limits that leave it with nobody, if they do
    # What its metadata row and its front matter last said. None if an older release read it.
    row: Said | None = Said()  # noqa: RUF009
    text: Said | None = Said()  # noqa: RUF009
    reader: int = 0  # the version of the reader that it last went through
    key: str = ""  # what a remote needs to fetch it again

    @property
    def audience(self) -> Audience:
        return Audience(self.tenant, self.groups)

    @property
    def limits(self) -> tuple[Audience, ...]:
        """What a later version, or the same text elsewhere, must keep to."""
        is_limited = self.groups or self.tenant != DEFAULT_TENANT
        return self.held or ((self.audience,) if is_limited else ())

    @classmethod
    def from_json(cls, values: list[Any]) -> "FileState":
        state = dict(zip(cls.__match_args__, _tuples(values), strict=False))
        state["held"] = tuple(Audience(*limit) for limit in state["held"])
        for name in ("row", "text"):
            state[name] = state[name] and Said(*state[name])
        return cls(**state)


@dataclass(frozen=True, eq=False)
class Trace:
    """One version of a limited file, without its text. It outlasts the file."""

    root: str
    source: str
    state: FileState
    sample: Sequence[int]  # hashes of some of its phrases, in order


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def previous_id(id: str) -> str:
    """Of the version that stays in force until the document with this id takes effect."""
    return digest_of(f"{id}{PREVIOUS}".encode())[:16]


def flat(value: Any) -> list[Any]:
    """A dataclass of plain fields as a list, which is shorter to store than a mapping."""
    return [getattr(value, name) for name in value.__match_args__]


def document_from_json(values: Mapping[str, Any]) -> Document:
    lists = {name: tuple(values[name]) for name in ("supersedes", "groups")}
    return Document(**{**values, **lists})


# Anchors and links trail the other fields of their list, so format 1 reads as having none.
def block_to_json(block: Block) -> list[Any]:
    return [block.kind, block.text, block.level, block.page, *map(flat, block.anchors)]


def block_from_json(values: Sequence[Any]) -> Block:
    kind, text, level, page, *anchors = values
    return Block(kind, text, level, page, _anchors(anchors))


def chunk_to_json(chunk: Chunk) -> dict[str, Any]:
    sections = list(dict.fromkeys(span.section for span in chunk.spans))
    return {
        "text": chunk.text,
        "start": chunk.start,
        "sections": sections,
        "spans": [
            [*flat(span)[:-2], sections.index(span.section), *map(flat, span.anchors)]
            for span in chunk.spans
        ],
        "passages": [list(passage) for passage in chunk.passages],
        "opening": chunk.opening and [*flat(chunk.opening)[:-1], *map(flat, chunk.opening.links)],
        "opens_in_table": chunk.opens_in_table,
    }


def chunk_from_json(values: Mapping[str, Any]) -> Chunk:
    spans = tuple(
        Span(kind, start, end, level, page, values["sections"][section], _anchors(anchors))
        for kind, start, end, level, page, section, *anchors in values["spans"]
    )
    passages = tuple((start, end) for start, end in values["passages"])
    opening = _excerpt(values["opening"]) if values["opening"] else None
    return Chunk(
        values["text"], values["start"], spans, passages, opening, values["opens_in_table"]
    )


def _tuples(values: list[Any]) -> tuple[Any, ...]:
    return tuple([_tuples(value) if type(value) is list else value for value in values])


def _anchors(values: Sequence[Any]) -> tuple[Anchor, ...]:
    return tuple(Anchor(*anchor) for anchor in values)


def _excerpt(values: Sequence[Any]) -> Excerpt:
    text, start, end, section, page, *links = values
    return Excerpt(text, start, end, section, page, tuple(Link(*link) for link in links))
