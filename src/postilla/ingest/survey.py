"""Compares what is on disk with what the catalogue last saw, reading no document."""

import hashlib
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from postilla.errors import UnreadableFileError
from postilla.ingest.access import Lineage
from postilla.ingest.limits import Limits
from postilla.ingest.listing import list_files
from postilla.ingest.metadata_rows import MetadataRows
from postilla.ingest.scan import Found
from postilla.ingest.scopes import Options, Scope, Scopes
from postilla.settings import Settings
from postilla.store.records import FileState

# A file written this recently could change again without its times changing.
_UNSETTLED_NS = 2_000_000_000


@dataclass(frozen=True)
class Job:
    """A file to read, or one that has failed before it could be read."""

    root: str
    found: Found
    state: FileState
    before: FileState | None
    row: Mapping[str, str]
    options: Options


@dataclass
class Survey:
    root: str
    jobs: list[Job] = field(default_factory=list)
    settled: dict[str, FileState] = field(default_factory=dict)  # nothing to read in these
    gone: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def limits_of(settings: Settings) -> Limits:
    return Limits(
        max_file_mb=settings.max_file_mb,
        max_pages=settings.max_pages,
        max_unpacked_mb=settings.max_unpacked_mb,
        max_seconds=settings.max_file_seconds,
    )


def survey(
    scope: Scope,
    scopes: Scopes,
    known: Mapping[str, FileState],
    lineage: Lineage,
    settings: Settings,
    *,
    reopen: bool,
    retry: bool,
) -> Survey:
    """`reopen` forgets restrictions that files no longer state; `retry` rereads failed files."""
    result = Survey(scope.root)
    files = list_files(scope, scopes, known, settings)
    tables, limits = MetadataRows(scope, files), limits_of(settings)
    present = {found.source for found in files}
    unlisted = tuple(f"{found.source}/" for found in files if found.error and found.is_folder)
    result.gone = [
        source
        for source in known
        if scope.covers(source) and source not in present and not source.startswith(unlisted)
    ]
    for found in files:
        before = known.get(found.source)
        options = scopes.options_for(scope.root, found.source)
        row, fault = tables.row(found.source)
        context = [row, options.tenant, options.groups, settings.date_order]
        state = _state(found, before, context, limits)
        if found.skip or found.source in tables.sources:
            fault = tables.faults.get(found.source)
            reason = fault or found.skip or "It is the metadata table."
            status = "failed" if fault else "skipped"
            kept = before or replace(state, tenant=options.tenant or "default")
            groups = kept.groups if before else options.groups or ()
            result.settled[found.source] = replace(
                kept, stat="", digest="", status=status, reason=reason, warnings=(), groups=groups
            )
            continue
        if fault:
            state = replace(state, status="failed", reason=fault, digest="")
        if before and reopen and before.own_groups:
            before = replace(before, own_groups=False, digest="")
        if before and _is_current(state, before, retry):
            result.settled[found.source] = replace(before, stat=state.stat)
        else:
            result.jobs.append(Job(scope.root, found, state, before, row, options))
    # A copy that is only being read again is not where a file has gone.
    digests = {
        job.state.digest
        for job in result.jobs
        if job.before is None or job.before.digest != job.state.digest
    }
    lost = {source: known[source] for source in result.gone if known[source].digest not in digests}
    for number, job in enumerate(result.jobs):
        if job.before is None:
            place = Scope(scope.root, job.found.source)
            origin = lineage.origin(place, job.state.digest, job.options, lost)
            before = origin and replace(origin, own_groups=origin.own_groups and not reopen)
            result.jobs[number] = replace(job, before=before)
    result.notices = [*tables.unmatched(present), *scopes.vanished(scope, result.gone)]
    return result


def _state(found: Found, before: FileState | None, context: object, limits: Limits) -> FileState:
    stat = f"{found.size} {found.mtime_ns} {found.ctime_ns}"
    signature = hashlib.sha256(json.dumps(context, sort_keys=True).encode()).hexdigest()[:16]
    state = FileState(stat, "", signature, "failed" if found.error else "indexed", found.error)
    if found.skip or found.error:
        return state
    if before and before.stat == stat and before.digest:
        return replace(state, digest=before.digest)
    if abs(time.time_ns() - found.ctime_ns) < _UNSETTLED_NS:
        state = replace(state, stat="")
    try:
        limits.check_size(found.size)
        with found.path.open("rb") as file:
            return replace(state, digest=hashlib.file_digest(file, "sha256").hexdigest()[:32])
    except UnreadableFileError as error:
        return replace(state, status="failed", reason=str(error))
    except OSError as error:
        reason = f"It cannot be opened ({error.strerror}). Check its permissions and its drive."
        return replace(state, status="failed", reason=reason)


def _is_current(state: FileState, before: FileState, retry: bool) -> bool:
    same = bool(state.digest) and (state.digest, state.context) == (before.digest, before.context)
    return same and not (retry and before.status == "failed")
