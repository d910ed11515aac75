"""The files of a tenant as its administrators see them, and what they may set for each."""

import datetime as dt
import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from postilla.errors import NotFoundError, UsageError
from postilla.ingest import sync
from postilla.ingest.audience import EVERYONE, said
from postilla.ingest.preparation import Outcome
from postilla.ingest.scopes import REMOVED, ROW, Scope, Scopes
from postilla.memory.values import checked_name
from postilla.service.ingesting import file_report, only_writer, report, writer_for
from postilla.service.originals import share_originals
from postilla.service.parts import Parts
from postilla.store.records import PREVIOUS, Audience, FileState
from postilla.store.versions import Current, Versions
from postilla.text.markers import one_line
from postilla.types import Asker, FileReport, IngestReport, Notice

_CHOSEN = "chosen"  # in a file's options: the groups that an administrator last gave it
_OWNER_CHARS = 200


@dataclass(frozen=True)
class FiledDocument(FileReport):
    """A file with its document's details. An archive has those of its first document."""

    title: str | None = None  # with the owner, not if the file was kept from the admin
    owner: str | None = None
    effective: str | None = None
    expires: str | None = None
    superseded: str | None = None  # the day on which another document takes over
    state: str | None = None  # in_force, upcoming, expired or superseded
    has_previous: bool = False  # an earlier version is in force until `effective`
    set_here: tuple[str, ...] = ()  # the fields in which an admin has overruled the file


def described(parts: Parts, admin: Asker, files: Sequence[FileReport]) -> list[FiledDocument]:
    today, scopes = dt.date.today().isoformat(), Scopes(parts.catalogue.scopes())
    by_file: dict[tuple[str, str], list[Current]] = defaultdict(list)
    for one in Versions(parts.catalogue).current(admin.tenant):
        by_file[one.document.root, one.file].append(one)

    def details(file: FileReport) -> dict[str, Any]:
        if not (found := by_file.get((file.root, file.source))):
            return {}
        first, document = found[0], found[0].document
        values = {"effective": document.effective, "expires": document.expires}
        options = scopes.own_options(file.root, file.source)
        if _is_theirs(parts, admin, file.root, options, [Audience.of(document)]):
            title = document.title if document.source == file.source else None
            values |= {"title": title, "owner": document.owner}
        state = first.state(today)
        return values | {
            "superseded": first.superseded,
            "state": state,
            "has_previous": state == "upcoming"
            and document.source + PREVIOUS in document.supersedes,
            "set_here": tuple(options.get(ROW, ())),
        }

    return [FiledDocument(**asdict(file), **details(file)) for file in files]


def removed(parts: Parts, tenant: str) -> list[Scope]:
    """The files that stay out of the index though they are in a folder."""
    options = Scopes(parts.catalogue.scopes()).options
    return [scope for scope, own in options.items() if own.get(REMOVED) == tenant]


def remove_for_good(parts: Parts, tenant: str, root: str, source: str) -> IngestReport:
    """Take a folder's file out of the index, and keep later ingests from reading it."""
    catalogue = parts.catalogue
    with only_writer(parts):
        with catalogue.database.transaction():
            state, scopes = _state_of(parts, tenant, root, source), Scopes(catalogue.scopes())
            scope = scopes.of_file(root, source)
            catalogue.set_scope(root, scope.only, scopes.options.get(scope, {}) | {REMOVED: tenant})
            catalogue.drop_file(root, source)
            catalogue.settle()
        parts.index.catch_up()
    return IngestReport((file_report(root, source, state, 0, "removed"),))


def bring_back(parts: Parts, tenant: str, root: str, source: str) -> IngestReport:
    """It returns with the limits that it had. One that has left its folder is only forgotten."""
    with only_writer(parts):
        plan = sync.empty_plan(parts.catalogue, parts.settings)
        scope = plan.scopes.of_file(root, source)
        if plan.scopes.options.get(scope, {}).pop(REMOVED, None) != tenant:
            raise NotFoundError("No such file was removed. It may have been brought back.")
        return _commit(parts, plan, _read(parts, plan, scope), tenant)


def describe(
    parts: Parts,
    admin: Asker,
    root: str,
    source: str,
    fields: Mapping[str, str | None],
    groups: Sequence[str] | None,
) -> IngestReport:
    """Read the file again under what the admin has set. If that fails, nothing changes."""
    asked = said(None, None if groups is None else checked_groups(groups))
    with only_writer(parts):
        before = _state_of(parts, admin.tenant, root, source)
        plan = sync.empty_plan(parts.catalogue, parts.settings)
        scope = plan.scopes.of_file(root, source)
        options = plan.scopes.options.setdefault(scope, {})
        options[ROW] = row_with(options.get(ROW, {}), fields)
        may_widen = _is_theirs(parts, admin, root, options, before.limits)
        if asked.groups is not None:
            plan.scopes.state(scope, asked, is_file=True, is_first=False)
            if may_widen:
                options[_CHOSEN] = list(asked.groups)
        outcomes = _read(parts, plan, scope)
        outcome = _checked([*outcomes, *plan.settled], source, admin.tenant)
        if asked.groups is not None:
            # New bytes may bring another file's limit, of which this admin has seen nothing.
            is_same_text = outcome.state.digest == before.digest
            _check_audience(outcome, asked.groups, may_widen and is_same_text)
        return _commit(parts, plan, outcomes, admin.tenant)


def row_with(row: Mapping[str, str], fields: Mapping[str, str | None]) -> dict[str, str]:
    """None hands a field back to the file. An empty date means that there is none."""
    cells = {name: _cell(name, value) for name, value in fields.items()}
    return {name: cell for name, cell in (dict(row) | cells).items() if cell}


def checked_groups(groups: Iterable[str]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(checked_name(group, "group").strip() for group in groups))
    if EVERYONE in names and len(names) > 1:
        raise UsageError(f"Give either {EVERYONE!r} or some groups, not both.")
    return names


def _is_theirs(
    parts: Parts, admin: Asker, root: str, options: Mapping[str, Any], limits: Sequence[Audience]
) -> bool:
    """Whether the admin may see the file, or it was administrators who limited it."""
    chosen = Audience(admin.tenant, tuple(options.get(_CHOSEN, ())))
    return parts.catalogue.is_upload(root) or all(
        limit.admits(admin) or limit.is_same(chosen) for limit in limits
    )


def _cell(name: str, value: str | None) -> str | None:
    if value is None:
        return None
    value = value.strip()
    if name == "owner":
        if one_line(value) != value or len(value) > _OWNER_CHARS:
            raise UsageError(f"Give the owner on one line of up to {_OWNER_CHARS} characters.")
        return value
    try:
        return dt.date.fromisoformat(value).isoformat() if value else "none"
    except ValueError:
        raise UsageError(f"Give {name!r} as a date such as 2027-03-01.") from None


def _state_of(parts: Parts, tenant: str, root: str, source: str) -> FileState:
    state = parts.manifest() and parts.catalogue.files(root).get(source)
    if not state or state.tenant != tenant:
        raise NotFoundError("There is no such file. It may have been removed.")
    return state


def _read(parts: Parts, plan: sync.Plan, scope: Scope) -> list[Outcome]:
    parts.checked_manifest()
    sync.compare_file(plan, scope, parts.storage.agreed(parts.settings))
    with sync.read(plan, parts.catalogue, parts.settings) as outcomes:
        return list(outcomes)


def _commit(
    parts: Parts, plan: sync.Plan, outcomes: Sequence[Outcome], tenant: str
) -> IngestReport:
    plan.listed.clear()  # reading one file is no sync of its folder
    writer = writer_for(parts, outcomes, lambda files: None)
    done = sync.commit(plan, outcomes, writer, parts.catalogue, lambda files: None)
    share_originals(parts.catalogue)
    parts.index.optimise()
    files = report(parts, plan, done).files
    return IngestReport(tuple(file for file in files if file.tenant == tenant))


def _checked(outcomes: Sequence[Outcome], source: str, tenant: str) -> Outcome:
    outcome = next((one for one in outcomes if one.source == source), None)
    if outcome is None or outcome.state.tenant != tenant or outcome.state.status != "indexed":
        is_ours = outcome and outcome.state.tenant == tenant
        reason = outcome.state.reason if outcome and is_ours else "It is missing from its folder."
        message = f"Nothing was changed, as {source} cannot be read. {reason}"
        raise UsageError(Notice(message, "file_unreadable", source=source))
    for document in (content.document for content in outcome.contents or ()):
        if (document.expires or "9999") < (document.effective or ""):
            message = "It would expire before it takes effect. Correct one of the dates."
            raise UsageError(Notice(message, "dates_reversed"))
    return outcome


def _check_audience(outcome: Outcome, groups: Sequence[str], may_widen: bool) -> None:
    source, state = outcome.source, outcome.state
    if set(state.groups) != set(groups):
        own = ", ".join(state.groups) or EVERYONE
        message = (
            f"{source} has its own groups ({own}), from its front matter or metadata.csv. "
            "Change them there."
        )
        raise UsageError(Notice(message, "own_groups", source=source, groups=own))
    if outcome.widens and not may_widen:
        flags = [word for group in groups for word in ("--group", group)] or ["--everyone"]
        command = shlex.join(["postilla", "ingest", f"{outcome.root}/{source}", *flags])
        message = f"Only someone who may see {source} can show it to more people. Or: `{command}`"
        raise UsageError(Notice(message, "may_not_widen", source=source, command=command))
