"""Files that administrators send to the server. Each tenant has a folder of them."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from dataclasses import replace as changed
from pathlib import Path, PurePosixPath
from typing import IO

from postilla.errors import StoreError, UsageError
from postilla.ingest import sync
from postilla.ingest.audience import EVERYONE, said
from postilla.ingest.metadata_table import TABLE_NAME
from postilla.ingest.preparation import Outcome
from postilla.ingest.readers.registry import is_supported, unsupported_reason
from postilla.ingest.scopes import ROW, Scope
from postilla.ingest.sources import Entry
from postilla.ingest.sources.uploads import folder_of, save, settle_drafts
from postilla.service.filing import checked_groups, row_with
from postilla.service.ingesting import only_writer, report, writer_for
from postilla.service.parts import Parts
from postilla.store.records import Said, digest_of
from postilla.text.markers import one_line
from postilla.types import IngestReport, Notice

_NAME_BYTES = 200
LOCK = "uploads"  # held while the uploads and the index disagree


class NameTakenError(UsageError):
    """An upload would overwrite an earlier one."""


class DuplicateError(UsageError):
    """An upload would stand beside a folder's file of the same name or content."""


@dataclass(frozen=True)
class Terms:
    """With no groups, a new file is open to the tenant and a replacement keeps its limits."""

    groups: Sequence[str] = ()
    effective: str | None = None  # None leaves it to the file
    replace: bool = False
    duplicate: bool = True  # whether a file that a folder has too is accepted, with a warning


def upload(parts: Parts, tenant: str, name: str, content: IO[bytes], terms: Terms) -> IngestReport:
    home, name = parts.settings.home, _checked_file_name(name)
    groups = checked_groups(terms.groups)
    asked, data = said(tenant, groups or None), content.read()
    folder = folder_of(parts.storage.uploads, tenant)
    root, catalogue = str(folder), parts.catalogue
    with parts.storage.lock(LOCK), only_writer(parts):
        if parts.manifest():
            parts.checked_manifest()
        plan = sync.empty_plan(catalogue, parts.settings)
        taken = {known.casefold(): known for known in plan.files(root)}
        if name.casefold() in taken and not terms.replace:
            raise NameTakenError(f"{name} was uploaded before. Replace it, or rename the file.")
        name = taken.get(name.casefold(), name)
        double = _in_a_folder(parts, tenant, name, digest_of(data))
        if double and not terms.duplicate:
            raise DuplicateError(double)
        plan.scopes.state(Scope(root, name), asked, is_file=True, is_first=False)
        _set_dates(plan, Scope(root, name), digest_of(data), terms.effective)
        job = sync.job_for(plan, root, Entry(name, "", len(data)), {}, parts.settings)
        plan.jobs.append(changed(job, fetch=lambda: data))
        with sync.read(plan, catalogue, parts.settings) as outcomes:
            outcome = _checked(next(outcomes), asked)
        try:
            embedded = _commit(parts, plan, outcome, lambda: save(catalogue, folder, name, data))
        finally:
            settle_drafts(home, catalogue)
        warnings = [str(double)] if double else []
        # It is stored, so from here on the sender must not be told that it failed.
        try:
            parts.index.optimise()
        except StoreError as error:
            warnings.append(f"It is stored, but not yet searchable. {error}")
        state = changed(outcome.state, warnings=(*outcome.state.warnings, *warnings))
        return report(parts, plan, [changed(outcome, state=state)], embedded)


def discard(parts: Parts, path: Path) -> None:
    """Delete an uploaded file. The caller then removes its document."""
    with only_writer(parts):
        path.unlink(missing_ok=True)


def _in_a_folder(parts: Parts, tenant: str, name: str, digest: str) -> Notice | None:
    """Names a file of the tenant's folders that has these bytes, or else this name."""
    catalogue = parts.catalogue
    files = {
        source: state.digest
        for root in catalogue.roots()
        if not catalogue.is_upload(root)
        for source, state in catalogue.files(root).items()
        if state.tenant == tenant and state.status == "indexed"
        if state.digest == digest or PurePosixPath(source).name.casefold() == name.casefold()
    }
    for source in sorted(files, key=lambda source: files[source] != digest):
        if files[source] == digest:
            message = f"A folder has the same file, as {source}, so this one is a duplicate."
            return Notice(message, "same_in_folder", name=name, source=source)
        message = f"A folder has {source}. An upload does not replace it: both are searched."
        return Notice(message, "name_in_folder", name=name, source=source)
    return None


def _set_dates(plan: sync.Plan, scope: Scope, digest: str, effective: str | None) -> None:
    """The dates that an admin set for one version are not those of the next."""
    options, before = plan.scopes.options[scope], plan.files(scope.root).get(scope.only)
    is_same = before and before.digest == digest
    dates: dict[str, str | None] = {} if is_same else {"effective": None, "expires": None}
    options[ROW] = row_with(
        options.get(ROW, {}), dates | ({"effective": effective} if effective else {})
    )


def _commit(parts: Parts, plan: sync.Plan, outcome: Outcome, save_bytes: Callable[[], None]) -> int:
    """The bytes, groups and text go in one transaction. Returns the number of passages embedded."""

    def record() -> None:
        save_bytes()
        sync.save_scopes(plan, parts.catalogue)
        sync.record(outcome, parts.catalogue)

    writer = writer_for(parts, [outcome], lambda files: None)
    assert writer
    parts.index.catch_up()  # an index that cannot be reached refuses the upload
    writer.add(outcome.contents or (), record)
    writer.flush()
    return writer.embedded


def _checked_file_name(given: str) -> str:
    name = unicodedata.normalize("NFC", given).strip()
    odd = one_line(name) != name or re.search(r"[/\\:]|^[.~]", name)
    if odd or not 0 < len(name.encode()) <= _NAME_BYTES:
        rule = (
            f"Give a plain file name of up to {_NAME_BYTES} bytes, with no folder or leading dot."
        )
        raise UsageError(Notice(rule, "file_name", limit=_NAME_BYTES))
    if name.casefold().endswith(TABLE_NAME):
        raise UsageError(f"{TABLE_NAME} would set other files' access. Give it another name.")
    if not is_supported(name):
        raise UsageError(Notice(unsupported_reason(name), "file_format"))
    return name


def _checked(outcome: Outcome, asked: Said) -> Outcome:
    name, state = outcome.source, outcome.state
    if state.status == "skipped":
        raise UsageError(Notice(f"{name} holds no text. Upload a copy that does.", "file_empty"))
    if state.status == "failed":
        message = f"{name} was not added. {state.reason}"
        raise UsageError(Notice(message, "file_failed", reason=state.reason))
    if asked.groups is not None and set(state.groups) != set(asked.groups):
        own = ", ".join(state.groups) or EVERYONE
        message = f"{name} names its own groups ({own}). Choose the same, or none."
        raise UsageError(Notice(message, "own_groups", source=name, groups=own))
    return outcome
