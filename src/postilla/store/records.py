"""What the store keeps about an index and a document, and its form as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from postilla.errors import StoreError
from postilla.types import Anchor, Block, Chunk, Document, Excerpt, Link, Span

# Raise it when points, terms or chunks change meaning; stored blocks are then indexed afresh.
INDEX_FORMAT = 2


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

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "Stamp":
        return cls(Manifest.from_json(values["manifest"]), values["change"])


@dataclass(frozen=True)
class Prepared:
    """A document that is ready to store. Its blocks are enough to build the rest again."""

    document: Document
    blocks: Sequence[Block]
    heading: str  # the title that its passages were embedded under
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


@dataclass(frozen=True)
class FileState:
    """What the last ingest saw of a file."""

    stat: str  # size and times: if they are the same, the file is not opened
    digest: str
    context: str  # a digest of everything outside the file that describes it
    status: str
    reason: str | None = None
    warnings: tuple[str, ...] = ()
    tenant: str = "default"
    groups: tuple[str, ...] = ()
    # Whether the file or its metadata row named them, rather than the ingest's options.
    own_tenant: bool = False
    own_groups: bool = False
    undated: bool = False  # its `effective` or `expires` could not be read


def flat(value: Any) -> list[Any]:
    """A dataclass of plain fields as a list, which is shorter to store than a mapping."""
    return [getattr(value, entry.name) for entry in fields(value)]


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


def _anchors(values: Sequence[Any]) -> tuple[Anchor, ...]:
    return tuple(Anchor(*anchor) for anchor in values)


def _excerpt(values: Sequence[Any]) -> Excerpt:
    text, start, end, section, page, *links = values
    return Excerpt(text, start, end, section, page, tuple(Link(*link) for link in links))
