"""Homes that an evaluation may change, kept apart from the user's own."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from postilla.eval import beir
from postilla.models.loading import cache_folder
from postilla.service.app import Postilla
from postilla.service.backups import copy_documents
from postilla.settings import Settings
from postilla.types import Asker, Notify, Progress

# Settings that keep an evaluation's questions out of the log and out of people's memories.
UNRECORDED: dict[str, Any] = {"log": False, "memory": False, "offload_input": False}
APART: dict[str, Any] = {"qdrant_url": "", "database_url": ""}
_HELD_SHARE = 0.99  # a corpus may have a few empty documents, which are never indexed


def open_apart(home: Path, like: Settings, notify: Notify, **changes: Any) -> Postilla:
    """As `open_like`, but never on a Qdrant server or a database that may be in service."""
    return open_like(home, like, notify, **changes | APART)


def open_like(home: Path, like: Settings, notify: Notify, **changes: Any) -> Postilla:
    """Open `home` with the settings that the user gave, and record nothing."""
    settings = {name: getattr(like, name) for name in like.given} | UNRECORDED | changes
    return Postilla(home, notify=notify, **settings)


@contextmanager
def copy_of(settings: Settings) -> Iterator[Path]:
    """A temporary home with the same documents and vectors, and nothing about people."""
    with tempfile.TemporaryDirectory(prefix="postilla-") as folder:
        copy_documents(settings, Path(folder))
        yield Path(folder)


def holds_corpus(app: Postilla, asker: Asker, folder: Path) -> bool:
    held = {document.source for document in app.documents(asker)}
    found = [name in held for name, _ in beir.read_corpus(folder)] if held else []
    return bool(found) and sum(found) >= _HELD_SHARE * len(found)


@contextmanager
def corpus_home(
    folder: Path, like: Settings, notify: Notify, progress: Progress | None = None
) -> Iterator[Postilla]:
    """A BEIR corpus in a home of its own, which is cached because ingesting it is slow."""
    with (folder / beir.CORPUS_FILE).open("rb") as corpus:
        digest = hashlib.file_digest(corpus, "sha256")
    digest.update(repr((like.models, like.embedder, like.chunk_words, like.chunk_overlap)).encode())
    place = cache_folder().parent / "beir" / digest.hexdigest()[:16]
    place.mkdir(mode=0o700, parents=True, exist_ok=True)
    notify(f"This corpus is indexed apart from your documents, in {place}")
    if not (place / "written").exists():
        beir.write_corpus(folder, place / "docs")
        (place / "written").touch()
    with open_apart(place / "home", like, notify, exclude=()) as app:
        app.ingest(place / "docs", progress=progress)
        yield app
