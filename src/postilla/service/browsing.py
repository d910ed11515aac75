"""What an asker may know about the documents themselves."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, replace
from typing import Any

from postilla.errors import NotFoundError
from postilla.ingest.limits import LIMITED_PART
from postilla.service.parts import Parts
from postilla.store.home import DamagedFileError
from postilla.store.migrations import ACCESS, PEOPLE
from postilla.store.points import CHUNK_TERMS, Query, term_ids
from postilla.text.terms import terms
from postilla.types import Asker, Chunk, Document, FileReport, Span

_LIKELIEST_CHUNKS = 5


class Corpus:
    """Today's documents, against which stored answers are checked."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def visible(self, asker: Asker, ids: Collection[str] | None = None) -> list[Document]:
        return documents(self._parts, asker, None if ids is None else list(ids))

    def holds(self, asker: Asker, quote: str) -> bool:
        if (manifest := self._parts.manifest()) is None:
            return False
        words = [term for language in manifest.languages for term in terms(quote, language)]
        query = Query(CHUNK_TERMS, dict.fromkeys(sorted(term_ids(words)), 1.0), _LIKELIEST_CHUNKS)
        with self._parts.index.browsing(asker) as view:
            likeliest = {
                found.id for found, _ in view.chunks(list(view.query([query])[0])).values()
            }
            return any(quote in document(self._parts, asker, id)[1] for id in likeliest)

    def uses(self, asker: Asker, words: Collection[str]) -> set[str]:
        if (manifest := self._parts.manifest()) is None:
            return set()
        stems = ([t for one in manifest.languages for t in terms(word, one)] for word in words)
        queries = [Query(CHUNK_TERMS, dict.fromkeys(sorted(term_ids(s)), 1.0), 1) for s in stems]
        with self._parts.index.browsing(asker) as view:
            return {word for word, found in zip(words, view.query(queries), strict=True) if found}


def documents(parts: Parts, asker: Asker, ids: list[str] | None = None) -> list[Document]:
    if parts.manifest() is None:
        return []
    with parts.index.browsing(asker, ids) as view:
        return sorted(view.documents(), key=lambda document: (document.root, document.source))


def document(parts: Parts, asker: Asker, name: str) -> tuple[Document, str, tuple[Span, ...]]:
    """Joined from its chunks, so that a home which only reads a server has it too."""
    chunks = []
    if parts.manifest():
        with parts.index.browsing(asker, [name]) as view:
            chunks = list(view.all_chunks())
    if not chunks:
        raise NotFoundError("There is no such document. It may have been removed.")
    return chunks[-1][0], *joined(chunk for _, chunk in chunks)


def joined(chunks: Iterable[Chunk]) -> tuple[str, tuple[Span, ...]]:
    """A document's text and blocks, from all its chunks in order."""
    pieces: list[str] = []
    spans: list[Span] = []
    length = 0
    for chunk in chunks:
        if chunk.start == 0 and pieces:  # a server holds two revisions while it swaps them
            pieces, spans, length = [], [], 0
        pieces.append(chunk.text[length - chunk.start :])
        for span in chunk.spans:
            if span.start >= length:
                spans.append(span)
            elif span.end > length:
                anchors = tuple(sorted({*spans[-1].anchors, *span.anchors}))
                spans[-1] = replace(spans[-1], end=span.end, anchors=anchors)
        length = chunk.end
    return "".join(pieces), tuple(spans)


def status(parts: Parts, asker: Asker | None) -> dict[str, Any]:
    """With no asker, the whole home. An admin sees every file of their tenant listed."""
    from postilla.service.upkeep import file_states

    for schema in (ACCESS, PEOPLE) if asker is None else ():
        try:
            parts.storage.has(schema)
        except DamagedFileError as error:
            parts.notify(str(error))
    manifest = parts.manifest()
    has_home = manifest or parts.has_catalogue()
    files = [file for file in file_states(parts) if _lists(asker, file)] if has_home else []
    if asker and not asker.admin:
        files = list(map(_without_limited_parts, files))
    counts = sum(file.chunks > 0 for file in files), sum(file.chunks for file in files)
    if manifest and parts.server_url:
        with parts.index.browsing(asker or Asker("")) as view:
            counts = counts if files else view.count()
    built = ("family", "languages", "chunk_words", "chunk_overlap", "format")
    names = manifest and replace(parts.models(manifest).names, embedder=manifest.embedder)
    return {
        "documents": counts[0],
        "chunks": counts[1],
        "models": asdict(names) if names else {},
        "index": {name: getattr(manifest, name) for name in built} if manifest else {},
        "store": _store(parts),
        "failed": [asdict(file) for file in files if file.status == "failed"],
        "files": [asdict(file) for file in files],
    }


def _lists(asker: Asker | None, file: FileReport) -> bool:
    if asker is None:
        return True
    # Who may see a file that was never read is not known, so only admins hear of it.
    readable = file.chunks > 0 and (
        not file.groups or not set(file.groups).isdisjoint(asker.groups)
    )
    return file.tenant == asker.tenant and (asker.admin or readable)


def _without_limited_parts(file: FileReport) -> FileReport:
    """The name of an attachment that is meant for others is not for everyone who sees the file."""
    warnings = tuple(warning for warning in file.warnings if LIMITED_PART not in warning)
    is_named = LIMITED_PART in (file.reason or "")
    reason = "Nothing in it could be read." if is_named else file.reason
    return replace(file, warnings=warnings, reason=reason)


def _store(parts: Parts) -> str:
    index = "embedded Qdrant"
    if url := parts.server_url:
        from postilla.store.server import public_address

        index = f"Qdrant at {public_address(url)}, collection {parts.settings.collection}"
    return f"{parts.storage.address} and {index}" if parts.storage.address else index
