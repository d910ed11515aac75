"""An ingest in three steps: compare the sources with the catalogue, read, and commit."""

import hashlib
import json
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from postilla import priority
from postilla.errors import UnreadableFileError, UsageError
from postilla.ingest import upcoming
from postilla.ingest.audience import Past
from postilla.ingest.limits import MEGABYTE
from postilla.ingest.lineage import Lineage
from postilla.ingest.metadata_table import MetadataRows
from postilla.ingest.preparation import Job, Outcome, limits_of, read_file
from postilla.ingest.reader_process import ReaderProcess
from postilla.ingest.readers import registry
from postilla.ingest.scopes import IDLE, REMOVED, ROW, Options, Scope, Scopes, outermost
from postilla.ingest.sources import Entry, Listing, Source, rclone
from postilla.ingest.sources.folder import Folder
from postilla.ingest.sources.remote import Remote
from postilla.ingest.sources.uploads import Uploads
from postilla.ingest.writing import Writer
from postilla.settings import DEFAULT_TENANT, Settings
from postilla.store import syncs
from postilla.store.catalogue import Catalogue
from postilla.store.records import FileState, digest_of
from postilla.types import FileReport

_FILES_A_STEP = 200  # compared between two looks for waiting questions
_TABLE = "It is the metadata table."
_REMOVED = "An administrator removed it. To bring it back, ingest the file by its own name."


@dataclass
class Plan:
    """What a run will do. Making one reads no document and changes nothing."""

    scopes: Scopes
    files: Callable[[str], dict[str, FileState]]  # the catalogue before the run, by root
    source_of: Callable[[str], Source]
    holds: Callable[[str, str], bool]  # Source.holds by root, asked only once for each path
    jobs: list[Job] = field(default_factory=list)
    settled: list[Outcome] = field(default_factory=list)  # nothing to read in these
    gone: dict[tuple[str, str], FileState] = field(default_factory=dict)
    absorbed: list[Scope] = field(default_factory=list)
    moved: dict[Scope, Scope] = field(default_factory=dict)  # each folder's earlier place
    listed: dict[Scope, str | None] = field(default_factory=dict)  # with why it fell short
    notices: list[str] = field(default_factory=list)

    @property
    def unreachable(self) -> list[FileReport]:
        faults = ((scope, fault) for scope, fault in self.listed.items() if fault)
        return [FileReport(s.prefix or ".", s.root, "failed", reason=fault) for s, fault in faults]

    @property
    def remotes(self) -> dict[str, Remote]:
        sources = ((scope.root, self.source_of(scope.root)) for scope in self.listed)
        return {root: source for root, source in sources if isinstance(source, Remote)}


def empty_plan(catalogue: Catalogue, settings: Settings, asks_remotes: bool = False) -> Plan:
    files = cache(catalogue.files)

    @cache
    def source_of(root: str) -> Source:
        if catalogue.is_upload(root):
            return Uploads(catalogue, root, files(root))
        if rclone.is_remote(root):
            tables = syncs.remote_tables(catalogue.database, root)
            return Remote(root, limits_of(settings), files(root), tables, asks_remotes)
        return Folder(Path(root), settings.home)

    holds = cache(lambda root, source: source_of(root).holds(source))
    return Plan(Scopes(catalogue.scopes()), files, source_of, holds)


def compare(
    catalogue: Catalogue,
    settings: Settings,
    paths: Sequence[str | Path],
    options: Options,
    retry: bool,
) -> Plan:
    """`retry` reads failed files again, even if they have not changed."""
    addresses = [rclone.address_of(path) for path in paths]
    plan = empty_plan(catalogue, settings, asks_remotes=not paths or any(addresses))
    scopes, named = plan.scopes, []
    for path, address in zip(paths, addresses, strict=True):
        named.append(scope := _remote(plan, address, options) if address else scopes.scope_of(path))
        scopes.remember(scope, options.exclude)
    wanted = named or [
        Scope(scope.root) if catalogue.is_upload(scope.root) else scope for scope in scopes.active()
    ]
    if not named and (not wanted or options != Options()):
        raise UsageError("Name the folder to ingest: `postilla ingest FOLDER`.")

    listings: dict[Scope, Listing] = {}
    for scope in sorted(outermost(wanted), key=lambda scope: len(str(scope.path))):
        if scope not in plan.absorbed:
            listings[scope] = _listing(plan, scope, catalogue, settings, options.tenant)
    # After the moves, as an option that a moved folder brings along is not a new one.
    now = {old: place for place, old in plan.moved.items() if old in plan.absorbed}
    for scope in (now.get(scope, scope) for scope in named):
        if isinstance(source := plan.source_of(scope.root), Remote):
            is_file = source.is_file(scope.prefix)
        else:
            is_file = not scope.path.is_dir() and plan.holds(scope.root, scope.prefix)
        is_first = not plan.files(scope.root)
        scopes.state(scope, options.audience, is_file=is_file, is_first=is_first)
        if is_file and retry:  # a watch repeats its paths without anyone asking for them
            scopes.options[scope].pop(REMOVED, None)
    for scope, listing in listings.items():
        _compare(plan, scope, listing, settings, retry)
    plan.notices += _read_again(plan.jobs)
    return plan


def compare_file(plan: Plan, scope: Scope, settings: Settings) -> None:
    """Add one file of a known root to the plan, under the plan's options."""
    listing = plan.source_of(scope.root).listing(
        scope.only, plan.scopes.excluder(scope.root, settings.exclude)
    )
    _compare(plan, scope, listing, settings, retry=True)


@contextmanager
def read(plan: Plan, catalogue: Catalogue, settings: Settings) -> Iterator[Iterator[Outcome]]:
    """Each job's outcome, read as it is asked for. It changes nothing."""

    @cache
    def arrived() -> set[str]:
        new = (job for job in plan.jobs if job.is_new)
        return {_digest(plan, job.root, job.entry, settings) for job in new} - {""}

    if not plan.jobs:
        yield iter(())
        return
    for root, remote in plan.remotes.items():
        remote.expect(job.entry for job in plan.jobs if job.root == root)
    lineage = Lineage(catalogue, plan.files, plan.holds, arrived)
    with ReaderProcess(limits_of(settings)) as reader:
        outcomes = (read_file(job, reader, lineage, settings) for job in plan.jobs)
        yield (upcoming.with_previous_versions(outcome, catalogue) for outcome in outcomes)


def commit(
    plan: Plan,
    outcomes: Iterable[Outcome],
    writer: Writer | None,
    catalogue: Catalogue,
    advance: Callable[[float], None],
) -> list[Outcome]:
    """Returns the outcomes, without their text. `writer` is None if none of them has any."""
    save_scopes(plan, catalogue)
    done = []
    for outcome in outcomes:
        done.append(replace(outcome, contents=None))
        plan.notices += upcoming.notices(outcome)
        if outcome.contents and writer:
            writer.add(outcome.contents, partial(record, outcome, catalogue))
            continue
        if not outcome.is_unchanged:
            record(outcome, catalogue)
        advance(1)
    if writer:
        writer.flush()
    # Last, so that a renamed file could still use the vectors of its old name.
    with catalogue.database.transaction():
        for outcome in (*plan.settled, *(outcome for outcome in done if outcome.is_unchanged)):
            if outcome.state != plan.files(outcome.root).get(outcome.source):
                record(outcome, catalogue)
        for old, new in _renamed(plan, done):
            catalogue.move_history(old, new)
        _record_syncs(plan, catalogue)
        for root, source in plan.gone:
            catalogue.drop_file(root, source)
        for scope in plan.absorbed:
            catalogue.drop_scope(scope.root, scope.only)
        for scope, options in plan.scopes.options.items():
            if any(old.contains(scope) for old in plan.moved.values()):
                catalogue.set_scope(scope.root, scope.only, options | {IDLE: True})
        syncs.forget_unused(catalogue.database)
        plan.notices += catalogue.settle()
    return done


def save_scopes(plan: Plan, catalogue: Catalogue) -> None:
    with catalogue.database.transaction():
        stored = catalogue.scopes()
        for scope, options in plan.scopes.options.items():
            if stored.get((scope.root, scope.only)) != options:
                catalogue.set_scope(scope.root, scope.only, options)


def record(outcome: Outcome, catalogue: Catalogue) -> None:
    """Store a file's state and drop its old documents, in the transaction that adds the new."""
    with catalogue.database.transaction():
        if outcome.contents is not None:
            before = catalogue.file(outcome.root, outcome.source)
            is_edit = bool(before and before.digest != outcome.state.digest)
            catalogue.drop_documents(
                outcome.root, outcome.source, outcome.contents, is_edit=is_edit
            )
        for trace in outcome.outdated:
            place = trace.root, trace.source, trace.state.digest
            if trace.state.digest == outcome.state.digest:
                catalogue.drop_trace(*place)
            else:  # nobody has released that version, so its exact bytes stay limited
                catalogue.set_sample(*place, ())
        catalogue.set_file(outcome.root, outcome.source, outcome.state, outcome.sample)


def job_for(plan: Plan, root: str, entry: Entry, row: dict[str, str], settings: Settings) -> Job:
    row = row | plan.scopes.own_options(root, entry.source).get(ROW, {})
    folder = plan.scopes.audience_for(root, entry.source)
    if entry.namesake:
        folder = plan.scopes.audience_for(root, entry.namesake).over(folder)
    context = json.dumps([row, *folder, settings.date_order], sort_keys=True)
    context += entry.url or ""
    return Job(
        root,
        entry,
        plan.files(root).get(entry.source),
        row,
        folder,
        plan.scopes.command_for(root, entry.source),
        hashlib.sha256(context.encode()).hexdigest()[:16],
        partial(plan.source_of(root).fetch, entry),
        tuple(_before_the_move(plan, root, entry.source)),
        isinstance(plan.source_of(root), Uploads),
    )


def _remote(plan: Plan, address: str, options: Options) -> Scope:
    scope = plan.scopes.remote_scope_of(address, options)
    if scope.only and scope not in plan.scopes.options and not plan.holds(scope.root, scope.prefix):
        raise UsageError(f"{address} does not exist, or is empty. Check it, and its capitals.")
    return scope


def _record_syncs(plan: Plan, catalogue: Catalogue) -> None:
    """A drive that went away removes nothing: a renamed file may not have arrived."""
    for root, remote in plan.remotes.items():
        syncs.set_remote_tables(catalogue.database, root, remote.tables)
        if remote.outage:
            plan.listed |= {scope: remote.outage for scope in plan.listed if scope.root == root}
            gone = plan.gone.items()
            plan.gone = {at: s for at, s in gone if at[0] != root or _has_moved(plan, *at)}
    for scope, fault in plan.listed.items():
        if not catalogue.is_upload(scope.root):
            syncs.record_sync(catalogue.database, scope.root, scope.only, fault)


def _listing(
    plan: Plan, scope: Scope, catalogue: Catalogue, settings: Settings, tenant: str | None
) -> Listing:
    """List the scope, once it has taken over the folders that lie in it or have moved into it."""
    scopes, source = plan.scopes, plan.source_of(scope.root)
    if catalogue.is_upload(scope.root):
        return source.listing(scope.only, lambda name: False)

    def listed() -> Listing:
        return source.listing(scope.only, scopes.excluder(scope.root, settings.exclude))

    # A remote that falls short must not take over documents which it cannot read again.
    early = listed() if scope.is_remote else None
    if early and early.incomplete:
        return early
    absorbed = scopes.absorb(scope, settings.home, source.holds)
    plan.absorbed += absorbed.values()
    scopes.wake(scope, source.holds)
    listing = early if early and not absorbed else listed()
    known = plan.files(scope.root)
    new = {e.source: e for e in listing.entries if not e.skip and e.source not in known}

    def digest(name: str) -> str:
        return _digest(plan, scope.root, new[name], settings)

    def contents(old: Scope) -> dict[str, str]:
        """The digests of a folder's files by their names in it, if the folder has gone."""
        if old in plan.moved.values() or plan.holds(old.root, old.prefix):
            return {}
        files = {name: s.digest for name, s in plan.files(old.root).items() if old.covers(name)}
        files = files or {
            name: state.digest
            for (root, name), state in catalogue.departed().items()
            if root == old.root and old.covers(name)
        }
        return {old.within(n): found for n, found in files.items() if found and old.within(n)}

    moved = scopes.follow_moves(scope, known, list(new), contents, digest, tenant) if new else {}
    present = {entry.source for entry in listing.entries}
    gone = {
        name: state.digest
        for name, state in (known.items() if new else ())
        if state.digest and scope.covers(name) and name not in present
    }
    scopes.follow_renames(scope.root, gone, new, digest)
    for place, old in moved.items():
        plan.notices.append(
            f"{old.path} is gone and its files are in {place.path}, which has taken over its "
            "documents and options."
        )
    plan.moved |= absorbed | moved
    for old in (*absorbed.values(), *moved.values()):
        plan.gone |= {(old.root, n): s for n, s in plan.files(old.root).items() if old.covers(n)}
    return listed() if moved else listing  # its patterns may have come along


def _compare(plan: Plan, scope: Scope, listing: Listing, settings: Settings, retry: bool) -> None:
    root, entries = scope.root, listing.entries
    known = {name: state for name, state in plan.files(root).items() if scope.covers(name)}
    plan.listed[scope] = doubt = listing.incomplete or _missing_drive(plan, scope, entries, known)
    if doubt and not listing.incomplete:
        return
    were_tables = {name for name, state in plan.files(root).items() if state.context == "table"}
    tables = MetadataRows(listing, plan.source_of(root), were_tables)
    for number, entry in enumerate(entries, 1):
        if number % _FILES_A_STEP == 0:
            priority.give_way()
        row, fault = tables.row(entry.namesake or entry.source)
        job = job_for(plan, root, replace(entry, error=fault) if fault else entry, row, settings)
        if entry.source in tables.sources:
            fault = tables.faults.get(entry.source)
            plan.settled.append(_left_out(job, fault or _TABLE, "table", has_failed=bool(fault)))
        elif entry.skip or REMOVED in plan.scopes.own_options(root, entry.source):
            plan.settled.append(_left_out(job, entry.skip or _REMOVED))
        elif job.before and job.is_as_before(retry) and job.before.stat == entry.token != "":
            plan.settled.append(Outcome(root, entry.source, job.before, is_unchanged=True))
        else:
            plan.jobs.append(job)
    if not doubt:
        present = {entry.source for entry in entries}
        unlisted = tuple(f"{e.source}/" for e in listing.entries if e.error and e.is_folder)
        gone = [name for name in known if name not in present and not name.startswith(unlisted)]
        plan.gone |= {(root, name): known[name] for name in gone}
        lost = [name for name in gone if not _has_moved(plan, root, name)]
        plan.notices += tables.unmatched(scope.prefix, present)
        plan.notices += plan.scopes.lost(root, lost, plan.source_of(root).holds)


def _renamed(
    plan: Plan, done: Sequence[Outcome]
) -> Iterator[tuple[tuple[str, str], tuple[str, str]]]:
    """The root and source of each file that has gone, and of a new one with the same bytes."""
    arrived = {
        (one.state.tenant, one.state.digest): (one.root, one.source)
        for one in done
        if one.state.status == "indexed" and one.source not in plan.files(one.root)
    }
    for place, state in plan.gone.items():
        if new := arrived.get((state.tenant, state.digest)):
            yield place, new


def _read_again(jobs: Sequence[Job]) -> Iterator[str]:
    formats = Counter(
        registry.format_name(job.entry.source)
        for job in jobs
        if job.has_better_reader and job.before and job.before.status == "indexed"
    )
    if formats:
        counts = ", ".join(f"{count} {name}" for name, count in sorted(formats.items()))
        yield (
            f"Some files are read again, as their readers have improved: "
            f"{counts}. Only text that differs is embedded."
        )


def _missing_drive(
    plan: Plan, scope: Scope, entries: Sequence[Entry], known: dict[str, FileState]
) -> str | None:
    """A known folder that is missing or empty is more often a drive than a decision."""
    read = [name for name, state in known.items() if state.status != "skipped"]
    if all(_has_moved(plan, scope.root, name) for name in read):
        return None
    # An excluded file still shows that the drive is there; a stray hidden one does not.
    if any(not e.skip or any(map(Scope("", e.source).covers, read)) for e in entries):
        return None
    if scope.prefix in known and plan.holds(scope.root, scope.prefix.rpartition("/")[0]):
        return None  # a file that was ingested alone, and whose folder is still there
    like, step = (
        ("a folder that rclone may no longer read", "Check it")
        if scope.is_remote
        else ("an unmounted drive", "Mount it")
    )
    return (
        f"{scope.path} is missing or empty, as {like} would be, so nothing was removed. {step}, "
        f"or run `postilla remove {shlex.quote(str(scope.path))}`."
    )


def _left_out(job: Job, reason: str, context: str = "", has_failed: bool = False) -> Outcome:
    """It keeps its audience, for the day that it is read again."""
    tenant, groups = job.folder
    unread = FileState("", "", "", "", tenant=tenant or DEFAULT_TENANT, groups=groups or ())
    status = "failed" if has_failed else "skipped"
    state = replace(
        job.before or unread, stat="", context=context, status=status, reason=reason, warnings=()
    )
    return Outcome(job.root, job.entry.source, state, ())


def _has_moved(plan: Plan, root: str, source: str) -> bool:
    return any(old.root == root and old.covers(source) for old in plan.moved.values())


def _before_the_move(plan: Plan, root: str, source: str) -> Iterator[Past]:
    for place, old in plan.moved.items():
        if place.root == root and place.covers(source):
            name = old.joined(place.within(source))
            if state := plan.files(old.root).get(name):
                yield Past("folder", old.root, name, state)


def _digest(plan: Plan, root: str, entry: Entry, settings: Settings) -> str:
    """For recognising a file before it is read. What is stored is the digest of what was read."""
    with suppress(UnreadableFileError):
        if not entry.error and entry.size <= settings.max_file_mb * MEGABYTE:
            return digest_of(plan.source_of(root).fetch(entry))
    return ""
