"""Runs an ingest on a home: takes its lock, chooses its models, and reports on each file."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import cast

from postilla import priority
from postilla.ingest import sync
from postilla.ingest.lineage import sample_old_traces
from postilla.ingest.preparation import Outcome
from postilla.ingest.scopes import Options
from postilla.ingest.sources.uploads import settle_drafts
from postilla.ingest.writing import Writer
from postilla.service.manifests import language_warning, new_manifest
from postilla.service.originals import share_originals
from postilla.service.parts import Parts
from postilla.store.records import FileState
from postilla.types import FileReport, FileStatus, IngestReport, Progress

# The first ingest reads this much, spread over the collection, before it chooses its models.
_SAMPLE_FILES, _SAMPLE_BLOCKS = 200, 200_000
_INDEXING_SECONDS = 3
_WAITING = "Waiting for another ingest of this home to finish."
LOCK = "ingest"


@contextmanager
def only_writer(parts: Parts) -> Iterator[None]:
    """One ingest runs at a time, on all servers together. Questions never wait for this lock."""
    catalogue = parts.catalogue
    with parts.storage.lock(LOCK, lambda: parts.notify(_WAITING)):
        parts.index.check_writable()
        settle_drafts(parts.settings.home, catalogue)
        sample_old_traces(catalogue)
        yield


def ingest(
    parts: Parts,
    paths: Sequence[str | Path],
    options: Options,
    *,
    dry_run: bool = False,
    retry: bool = True,
    progress: Progress | None = None,
) -> IngestReport:
    with only_writer(parts):
        catalogue, settings = parts.catalogue, parts.storage.agreed(parts.settings)
        manifest = parts.manifest() and parts.checked_manifest()
        plan = sync.compare(catalogue, settings, paths, options, retry)
        if manifest is None:
            step = len(plan.jobs) // _SAMPLE_FILES + 1
            plan.jobs = [job for start in range(step) for job in plan.jobs[start::step]]
        advance = _meter(parts, progress, len(plan.jobs))
        with sync.read(plan, catalogue, settings) as outcomes:
            if dry_run:
                return report(parts, plan, list(_without_text(outcomes, advance)), dry_run=True)
            sample = [] if manifest else _sample(outcomes, advance)
            writer = writer_for(parts, sample, advance)
            done = sync.commit(plan, chain(sample, outcomes), writer, catalogue, advance)
        share_originals(catalogue)
        parts.index.optimise()
        if writer and (warning := language_warning(writer.manifest, writer.languages)):
            plan.notices.append(warning)
        return report(parts, plan, done, writer.embedded if writer else 0)


def writer_for(
    parts: Parts, sample: Sequence[Outcome], advance: Callable[[float], None]
) -> Writer | None:
    """A new home gets the models that suit the sample. None while it has no text at all."""
    if (manifest := parts.manifest()) is None:
        languages = Counter(c.document.language for o in sample for c in o.contents or ())
        if not languages:
            return None
        manifest = new_manifest(parts, languages, None)
        parts.catalogue.set_manifest(manifest)
    return Writer(parts.catalogue, manifest, lambda: parts.models(manifest).embedder, advance)


def report(
    parts: Parts, plan: sync.Plan, done: Sequence[Outcome], embedded: int = 0, dry_run: bool = False
) -> IngestReport:
    outcomes = [*plan.settled, *done]
    counts = {root: parts.catalogue.chunk_counts(root) for root in {o.root for o in outcomes}}
    files = [
        file_report(root, source, state, 0, "removed")
        for (root, source), state in plan.gone.items()
        if state.status != "skipped"
    ]
    for one in outcomes:
        is_same = one.is_unchanged and one.state.status == "indexed"
        chunks = 0 if one.state.held else counts[one.root].get(one.source, 0)
        file = file_report(
            one.root, one.source, one.state, chunks, "unchanged" if is_same else None
        )
        files.append(replace(file, widens=True) if one.widens else file)
    files.sort(key=lambda file: (file.root, file.source))
    return IngestReport((*plan.unreachable, *files), embedded, tuple(plan.notices), dry_run)


def file_report(
    root: str, source: str, state: FileState, chunks: int, status: FileStatus | None = None
) -> FileReport:
    status = status or cast(FileStatus, state.status)
    return FileReport(
        source,
        root,
        status,
        chunks,
        None if status == "removed" else state.reason,
        () if status == "removed" else state.warnings,
        state.tenant,
        state.groups,
        stale=status == "failed" and chunks > 0,
        held_back=state.kept and status not in ("removed", "skipped"),
    )


def _sample(outcomes: Iterator[Outcome], advance: Callable[[float], None]) -> list[Outcome]:
    sample, files, blocks = [], 0, 0
    for outcome in outcomes:
        sample.append(outcome)
        advance(0)
        files += bool(outcome.contents)
        blocks += sum(len(content.blocks) for content in outcome.contents or ())
        if files >= _SAMPLE_FILES or blocks >= _SAMPLE_BLOCKS:
            break
    return sample


def _without_text(
    outcomes: Iterable[Outcome], advance: Callable[[float], None]
) -> Iterator[Outcome]:
    for outcome in outcomes:
        advance(1)
        yield replace(outcome, contents=None)


def _meter(parts: Parts, progress: Progress | None, total: int) -> Callable[[float], None]:
    """A function that takes the number of files done since its last call."""
    done, indexed_at, indexed = 0.0, time.monotonic(), parts.catalogue.stamp()

    def advance(files: float) -> None:
        nonlocal done, indexed_at, indexed
        done += files
        if progress:
            progress(done, total)
        # Keeps the backlog small, as a question that arrives now must first apply it.
        is_due = time.monotonic() - indexed_at > _INDEXING_SECONDS
        if is_due and (state := parts.catalogue.stamp()) != indexed:
            parts.index.catch_up_if_free()
            indexed_at, indexed = time.monotonic(), state
        priority.give_way()

    return advance
