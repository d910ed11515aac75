"""The one rule for who sees a document. docs/access.md says it in words.

A file gets the audience that is stated for it, narrowed by every limit that it or its text had
before, unless someone has said since that the limit no longer holds.
"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from postilla.errors import UnreadableFileError
from postilla.settings import DEFAULT_TENANT
from postilla.store.records import Audience, FileState, Said

EVERYONE = "everyone"

# How a file is tied to an earlier one, from the surest to the least sure.
Link = Literal["path", "folder", "bytes", "text", "guess"]


@dataclass(frozen=True)
class Past:
    """An earlier file that this one is, or may be."""

    link: Link
    root: str
    source: str
    state: FileState


@dataclass(frozen=True)
class Statements:
    """All that is said today about one file."""

    root: str
    source: str
    row: Said  # by metadata.csv
    text: Said | None  # by its front matter; None if the file could not be read
    folder: Said  # by the options of the nearest folder that has some
    command: Said  # by the running command, as far as that may lift a limit
    is_upload: bool = False

    @property
    def own(self) -> Said:
        return self.row.over(self.text or Said())

    @property
    def stated(self) -> Audience:
        tenant, groups = self.own.over(self.folder)
        return Audience(tenant or DEFAULT_TENANT, groups or ())


def said(tenant: str | None, groups: Sequence[str] | None) -> Said:
    """A statement as people write it, where a group named "everyone" means no limit."""
    return Said(tenant, None if groups is None else () if EVERYONE in groups else tuple(groups))


def decide(state: FileState, today: Statements, pasts: Sequence[Past]) -> FileState:
    """The state with its audience. If nobody may see the file, it has failed and is `held`."""
    here = next((past.state for past in pasts if past.link == "path"), None)
    if today.text is None:
        state = replace(state, row=here.row, text=here.text) if here else state
        today = _as_last_read(today, here)
    elif today.own.tenant and today.folder.tenant not in (None, today.own.tenant):
        raise UnreadableFileError(
            f"It names the tenant {today.own.tenant!r}, but its folder was ingested for "
            f"{today.folder.tenant!r}. Make them agree."
        )
    else:
        # The last row is remembered, so that a row which is deleted and put back cannot lift a
        # limit as a new one would.
        state = replace(state, row=today.row.over((here and here.row) or Said()), text=today.text)
    stated = today.stated
    limits = [
        (past, _what_still_holds(limit, past, today, here, state))
        for past in pasts
        for limit in past.state.limits
    ]
    audience: Audience | None = _starting_point(today, limits)
    for _, limit in limits:
        audience = audience and audience.shared_with(limit)

    is_kept = audience is None or not audience.is_same(stated)
    shown = audience if audience and is_kept else stated
    state = replace(
        state,
        tenant=shown.tenant,
        groups=shown.groups,
        own_tenant=today.own.tenant is not None or shown.tenant != stated.tenant,
        own_groups=today.own.groups is not None or shown.groups != stated.groups,
        kept=is_kept or bool(today.text is None and here and here.kept),
        held=() if audience else tuple(dict.fromkeys(limit for _, limit in limits)),
    )
    if not is_kept:
        return state
    # Another tenant's limit comes first, as the command must then name the tenant too.
    binding = [pair for pair in limits if not stated.within(pair[1])]
    past, limit = min(binding, key=lambda pair: pair[1].tenant == stated.tenant)
    message = _explanation(today, audience, past, limit)
    if audience is None:
        return replace(state, status="failed", reason=message)
    return replace(state, warnings=(*state.warnings, message))


def widens(state: FileState, pasts: Sequence[Past]) -> bool:
    """Whether someone may see the file who could not see it, or its text, before."""
    limits = [limit for past in pasts if past.link != "guess" for limit in past.state.limits]
    return not state.held and not all(state.audience.within(limit) for limit in limits)


def _as_last_read(today: Statements, here: FileState | None) -> Statements:
    """The statements for an unreadable file: its last audience, which its row may only narrow."""
    tenant = here.tenant if here and here.own_tenant and not today.folder.tenant else None
    groups = here.groups if here and here.own_groups else None
    row = Said(None if today.folder.tenant else today.row.tenant, today.row.groups)
    return replace(today, row=row.over(Said(tenant, groups)))


def _what_still_holds(
    limit: Audience, past: Past, today: Statements, here: FileState | None, state: FileState
) -> Audience:
    """The limit, without its tenant or its groups if someone has overruled them."""

    def is_overruled(field: str, was_own: bool) -> bool:
        row, folder, command = (getattr(s, field) for s in (today.row, today.folder, today.command))
        if command is not None and not _differs(command, getattr(today.stated, field)):
            return True
        is_same_place = (past.root, past.source) == (today.root, today.source)
        # The file had its folder's audience. That changes only by a command, so the file may follow
        # it.
        follows = is_same_place and not (was_own or past.state.held) and folder is not None
        if today.text is None:
            return follows and row is None
        if row is not None:
            # Only a row that was written for this file lifts a limit, not one that was there before
            # the file came.
            is_new = here is not None and bool(here.digest) and _is_new(row, here.row, field)
            is_new = is_new and _is_new(row, past.state.row or Said(), field)
            return follows or is_new or past.link == "guess"
        text = getattr(today.text, field)
        is_edited = past.state.digest != state.digest
        return follows or (text is not None and is_edited and _is_new(text, past.state.text, field))

    return Audience(
        (today.stated if is_overruled("tenant", past.state.own_tenant) else limit).tenant,
        (today.stated if is_overruled("groups", past.state.own_groups) else limit).groups,
    )


def _is_new(value: Any, earlier: Said | None, field: str) -> bool:
    return earlier is not None and _differs(value, getattr(earlier, field))


def _differs(one: Any, other: Any) -> bool:
    both_groups = isinstance(one, tuple) and isinstance(other, tuple)
    return bool(set(one) != set(other) if both_groups else one != other)


def _starting_point(today: Statements, limits: Sequence[tuple[Past, Audience]]) -> Audience:
    """The stated audience; but where a statement has only gone missing, the file's earlier one."""
    tenant, groups = today.stated
    for past, limit in limits:
        is_sure = past.link in ("path", "folder", "bytes") and not past.state.held
        if is_sure and tenant == DEFAULT_TENANT and not (today.own.tenant or today.folder.tenant):
            tenant = limit.tenant
        was_its_own = is_sure and past.link != "bytes" and past.state.own_groups
        is_narrower = Audience(limit.tenant, groups).within(limit)
        if was_its_own and today.own.groups is None and not is_narrower:
            groups = limit.groups
    return Audience(tenant, groups)


def _explanation(today: Statements, audience: Audience | None, past: Past, limit: Audience) -> str:
    stated = today.stated
    is_foreign = limit.tenant != stated.tenant
    # An admin must not learn the names of another tenant's files.
    other = past.source if past.state.tenant == stated.tenant else "another tenant's file"
    cause = {
        "path": "it was limited before, and nobody has lifted that",
        "folder": "it was limited before its folder moved",
        "bytes": f"it is a copy of {other}, or that file under a new name",
        "text": f"it shares much of its text with {other}",
        "guess": f"it may have come from {other}",
    }[past.link]
    if audience is None:
        earlier = "another tenant" if is_foreign else _words(limit, stated)
        opening = f"It is held back from everyone, as {cause} (limited to {earlier})."
    else:
        opening = f"It stays limited to {_words(audience, stated)}, as {cause}."
    release = f"{opening} To show it to {_words(stated, limit)}"
    if today.is_upload:
        return f"{release}, upload it again with the group {', '.join(stated.groups) or EVERYONE}."
    flags = [word for group in stated.groups for word in ("--group", group)] or ["--everyone"]
    flags += ["--tenant", stated.tenant] if is_foreign else []
    command = shlex.join(["postilla", "ingest", f"{today.root}/{today.source}", *flags])
    return f"{release}: `{command}`"


def _words(audience: Audience, beside: Audience) -> str:
    who = ", ".join(audience.groups) or EVERYONE
    return who if audience.tenant == beside.tenant else f"{who} in the tenant {audience.tenant!r}"
