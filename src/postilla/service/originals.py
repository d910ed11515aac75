"""A document's own file, and pictures of its pages."""

import hashlib
import io
import json
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO

from postilla.errors import NotFoundError, UnreadableFileError
from postilla.ingest.limits import LIMITED_PART
from postilla.ingest.sources import Entry
from postilla.ingest.sources.folder import Folder
from postilla.ingest.sources.rclone import is_remote
from postilla.service import browsing
from postilla.service.parts import Parts
from postilla.store.catalogue import Catalogue
from postilla.store.originals import Originals
from postilla.store.records import FileState, digest_of
from postilla.types import Asker, Document, Notice

_DRAWING_SECONDS = 30
_CHANGED = "The file has changed or moved since it was indexed. Read its text, or ingest it again."
_extracting = threading.Lock()  # an archive is held in memory, and PDFium is not thread-safe
# The last few remote files by digest, as each page of a PDF is a request of its own.
_downloaded: dict[str, bytes] = {}
_downloaded_lock = threading.Lock()
_KEPT_BYTES = 50_000_000


@dataclass(frozen=True, slots=True)
class Picture:
    png: bytes
    highlight: float | None  # how far down the first mark is, from 0 to 1; None if there is none


def original(parts: Parts, asker: Asker, id: str) -> tuple[Document, IO[bytes]]:
    document, _, _ = browsing.document(parts, asker, id)
    if _carries_a_limited_part(parts, document):
        raise NotFoundError("The file has an attachment for other readers. Read its text instead.")
    return document, _indexed_copy(parts, document)


def page_picture(
    parts: Parts, asker: Asker, id: str, page: int, quotes: Sequence[tuple[int, int]]
) -> Picture:
    """`quotes` are offsets into the document's text."""
    document, text, spans = browsing.document(parts, asker, id)
    if not document.source.lower().endswith(".pdf"):
        raise NotFoundError("Only a PDF has pictures of its pages. Read its text instead.")
    top = min((span.start for span in spans if span.page == page), default=0)
    marks = [{"quote": text[start:end], "before": text[top:start]} for start, end in quotes]
    # In a child process, as PDFium is not thread-safe and a bad page could hang or crash it.
    command = [sys.executable, "-P", str(Path(__file__).with_name("page_drawing.py"))]
    with _indexed_copy(parts, document) as pdf:
        order = json.dumps({"page": page, "marks": marks}).encode() + b"\n" + pdf.read()
    try:
        done = subprocess.run(
            command, input=order, capture_output=True, timeout=_DRAWING_SECONDS, check=True
        )
    except subprocess.SubprocessError:
        raise NotFoundError(f"Page {page} cannot be drawn. Read the text instead.") from None
    highlight, _, png = done.stdout.partition(b"\n")
    return Picture(png, json.loads(highlight))


def share_originals(catalogue: Catalogue) -> None:
    """Copy the folders' indexed files into a shared database, for servers that lack the folders."""
    for root in catalogue.roots() if catalogue.is_shared else ():
        if is_remote(root) or catalogue.is_upload(root):
            continue
        folder, originals = Folder(Path(root)), Originals(catalogue, root)
        stored = {source: digest for source, (digest, _) in originals.listing().items()}
        for source, state in catalogue.files(root).items():
            wanted = state.digest if state.status == "indexed" else None
            if stored.get(source) == wanted:
                continue
            originals.drop(source)
            with suppress(OSError, UnreadableFileError):  # the next ingest tries again
                path = folder.locate(source) if wanted else None
                if path and digest_of(data := folder.fetch(Entry(source, str(path)))) == wanted:
                    originals.put(source, data)


def _carries_a_limited_part(parts: Parts, document: Document) -> bool:
    """Such a part was left out of the text, but is still among the bytes."""
    state = parts.catalogue.file(document.root, document.source)
    warnings = [one for one in state.warnings if LIMITED_PART in one] if state else []
    file = parts.catalogue.file_of(document.root, document.source)
    if file == document.source:
        return bool(warnings)
    member = PurePosixPath(document.source[len(file) + 1 :])
    inside = tuple(f"In {name}: " for name in (member, *member.parents))
    return any(warning.startswith(inside) for warning in warnings)


def _indexed_copy(parts: Parts, document: Document) -> IO[bytes]:
    """Only the version that was indexed: a later one may be meant for other readers."""
    state = parts.catalogue.file(document.root, document.source)
    access = (document.tenant, document.groups)
    if state and state.status == "indexed" and (state.tenant, state.groups) == access:
        if is_remote(document.root):
            return _remote_copy(parts, document, state)
        file = parts.catalogue.file_of(document.root, document.source)
        shared = Originals(parts.catalogue, document.root).read(file)
        if shared is not None and digest_of(shared) == state.digest:
            return _opened(parts, document, shared)
        copy, digest = TemporaryFile(), hashlib.sha256()  # noqa: SIM115
        try:
            path, member = _place(document)
            if path:
                with path.open("rb") as opened:
                    while block := opened.read(1 << 20):
                        digest.update(block)
                        copy.write(block)
                if digest.hexdigest()[:32] == state.digest:
                    copy.seek(0)
                    return _member(copy, member, parts) if member else copy
        except (OSError, UnreadableFileError):
            pass
        copy.close()
    raise NotFoundError(_CHANGED)


def _remote_copy(parts: Parts, document: Document, state: FileState) -> IO[bytes]:
    from postilla.ingest.preparation import limits_of
    from postilla.ingest.sources.remote import Remote

    remote = Remote(document.root, limits_of(parts.settings), {}, {})
    try:
        data = _downloaded.get(state.digest) or remote.fetch(Entry(document.source, state.key))
    except UnreadableFileError:
        # rclone's own words could show the drive's address to anyone.
        away = "The drive that holds the file cannot be reached. Read its text, or try later."
        raise NotFoundError(Notice(away, "drive_away") if remote.outage else _CHANGED) from None
    if digest_of(data) != state.digest:
        raise NotFoundError(_CHANGED)
    with _downloaded_lock:
        _downloaded[state.digest] = data
        while sum(map(len, _downloaded.values())) > _KEPT_BYTES:
            del _downloaded[next(iter(_downloaded))]
    return _opened(parts, document, data)


def _opened(parts: Parts, document: Document, data: bytes) -> IO[bytes]:
    """The file itself, or the document's own part of an archive."""
    member = document.source[len(parts.catalogue.file_of(document.root, document.source)) + 1 :]
    return _member(io.BytesIO(data), member, parts) if member else io.BytesIO(data)


def _place(document: Document) -> tuple[Path | None, str]:
    """Its file; and its name in there, if it is the member of an archive."""
    folder, source = Folder(Path(document.root)), PurePosixPath(document.source)
    for file in (source, *source.parents[:-1]):
        if (path := folder.locate(str(file))) and path.is_file():
            return path, document.source[len(str(file)) + 1 :]
    return None, ""


def _member(container: IO[bytes], name: str, parts: Parts) -> IO[bytes]:
    from postilla.ingest.preparation import limits_of
    from postilla.ingest.readers.archive import extract

    with container, _extracting:
        return io.BytesIO(extract(container.read(), name, limits_of(parts.settings)))
