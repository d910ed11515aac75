"""Removing documents, rebuilding the index, and following folders as they change."""

import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from postilla import priority
from postilla.errors import NotFoundError, PostillaError, UsageError
from postilla.ingest.scopes import IDLE, Options, Scope, Scopes, has_limit
from postilla.ingest.sources import rclone
from postilla.ingest.sources.folder import inside
from postilla.ingest.writing import Writer
from postilla.service.ingesting import file_report, ingest, only_writer
from postilla.service.manifests import new_manifest
from postilla.service.parts import EmptyIndexError, Parts
from postilla.store import syncs
from postilla.store.catalogue import Catalogue
from postilla.store.sqlite import HomeStorage
from postilla.types import FileReport, IngestReport, Progress

# Network drives and remotes send no change events.
_RESCAN_SECONDS = 30


def remove(
    parts: Parts, names: Sequence[str], root: str | None, tenant: str | None
) -> IngestReport:
    catalogue = parts.catalogue
    reports = []
    with only_writer(parts):
        with catalogue.database.transaction():
            for name in names:
                for scope, files in _named(catalogue, name, root, tenant).items():
                    for report in files:
                        catalogue.drop_file(report.root, report.source)
                    reports += files
                    _forget_options(catalogue, scope)
            syncs.forget_unused(catalogue.database)
            catalogue.settle()
        parts.index.catch_up()
    return IngestReport(tuple(reports))


def _forget_options(catalogue: Catalogue, removed: Scope) -> None:
    """Its limits are kept, or ingesting it again would open it. A bare ingest leaves it out."""
    scopes = Scopes(catalogue.scopes())
    if any(scope.contains(removed) and not removed.contains(scope) for scope in scopes.active()):
        return
    for scope, options in scopes.options.items():
        if removed.contains(scope) and has_limit(options) and not catalogue.is_upload(scope.root):
            catalogue.set_scope(scope.root, scope.only, options | {IDLE: True})
        elif removed.contains(scope):
            catalogue.drop_scope(scope.root, scope.only)


def _named(
    catalogue: Catalogue, name: str, root: str | None, tenant: str | None
) -> dict[Scope, list[FileReport]]:
    """The files that a source, a folder of sources, or a path on a disk or a remote names."""
    if not name.strip():
        raise UsageError("Name the file or folder to remove.")
    matches = {}
    for known in [root] if root else catalogue.roots():
        files, scopes = catalogue.files(known), [Scope(known, name.rstrip("/") or name)]
        if root is None and (part := _part_named(name, known)) is not None:
            scopes.append(Scope(known, part))
        for scope in scopes:
            reports = [
                file_report(known, source, state, 0, "removed")
                for source, state in files.items()
                if scope.covers(source) and tenant in (None, state.tenant)
            ]
            if reports:
                matches[scope] = reports
    if not matches:
        raise NotFoundError(f"{name} is not in the index. `postilla status --files` lists what is.")
    if len({scope.path for scope in matches}) > 1:
        choices = ", ".join(str(scope.path) for scope in matches)
        raise UsageError(f"{name} could be any of {choices}. Give its whole path.")
    return matches


def _part_named(name: str, root: str) -> str | None:
    if rclone.is_remote(root):
        return rclone.inside(name, root)
    return inside(Path(name).expanduser(), Path(root))


def reindex(parts: Parts, progress: Progress | None) -> IngestReport:
    """Chunk and embed the stored text afresh. The old index answers until the new is complete."""
    catalogue, folder = parts.catalogue, parts.settings.home / "reindex.draft"
    with only_writer(parts):
        if (old := catalogue.manifest()) is None:
            raise EmptyIndexError
        manifest = new_manifest(parts, catalogue.language_counts(), old)
        sources = [(root, s) for root in catalogue.roots() for s in catalogue.chunk_counts(root)]
        done = 0.0

        def advance(documents: float) -> None:
            nonlocal done
            done += documents
            if progress:
                progress(done, len(sources))

        shutil.rmtree(folder, ignore_errors=True)
        draft = Catalogue(HomeStorage(folder, catalogue.uploads))
        try:
            draft.set_manifest(manifest)
            embedder = parts.models(manifest).embedder
            writer = Writer(draft, manifest, lambda: embedder, advance, vectors_from=catalogue)
            for source in sources:
                priority.give_way()
                writer.add(catalogue.contents(*source))
            writer.flush()
            catalogue.adopt(draft)
        finally:
            draft.close()
            shutil.rmtree(folder, ignore_errors=True)
        parts.index.optimise()
    return IngestReport(tuple(f for f in file_states(parts) if f.chunks), writer.embedded)


def file_states(parts: Parts) -> Iterator[FileReport]:
    for root in parts.catalogue.roots():
        counts = parts.catalogue.chunk_counts(root)
        for source, state in sorted(parts.catalogue.files(root).items()):
            yield file_report(root, source, state, counts.get(source, 0))


def watch(
    parts: Parts,
    paths: Sequence[str | Path],
    options: Options,
    stop: threading.Event,
    progress: Progress | None,
) -> Iterator[IngestReport]:
    """The first ingest's report, then one for each later ingest that found something new."""
    report = ingest(parts, paths, options, progress=progress)
    yield report
    folders = [Path(path).expanduser().absolute() for path in paths] or [
        scope.path for scope in Scopes(parts.catalogue.scopes()).active() if not scope.is_remote
    ]
    lasting = Options(exclude=options.exclude)  # the audience is stored, and lifts limits only once
    for _ in _changes(folders, parts.settings.home.resolve(), stop):
        failures = set(report.failed)
        try:
            report = ingest(parts, paths, lasting, retry=False, progress=progress)
        except PostillaError as error:  # a full disk or a lost server may come back
            parts.notify(str(error))
            continue
        changed = any(file.status in ("indexed", "removed") for file in report.files)
        if changed or set(report.failed) != failures:
            yield report


def _changes(folders: Sequence[Path], home: Path, stop: threading.Event) -> Iterator[None]:
    """Yields once the watch is in place, after each change, and now and then regardless."""
    import watchfiles

    while not stop.is_set():
        present, due = [folder for folder in folders if folder.exists()], 0.0
        inodes = _inodes(folders)
        try:
            for changes in watchfiles.watch(
                *present,
                watch_filter=lambda _, path: not Path(path).is_relative_to(home),
                stop_event=stop,
                step=300,
                rust_timeout=1000,
                yield_on_timeout=True,
            ):
                if changes or time.monotonic() > due:
                    yield
                    due = time.monotonic() + _RESCAN_SECONDS
                if _inodes(folders) != inodes:  # remounted or replaced: the watch is dead
                    break
        except (OSError, RuntimeError):  # the system has no watches left
            if not stop.wait(_RESCAN_SECONDS):
                yield


def _inodes(folders: Sequence[Path]) -> list[tuple[int, int]]:
    found = []
    for folder in folders:
        with suppress(OSError):
            found.append((folder.stat().st_dev, folder.stat().st_ino))
    return found
