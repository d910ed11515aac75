"""What an administrator may do, all of it within their own tenant."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from postilla.errors import NotFoundError, UsageError
from postilla.ingest.scopes import Scope, Scopes, outermost
from postilla.ingest.sources.uploads import folder_of
from postilla.service import conflicts, filing, uploads
from postilla.service.parts import Parts
from postilla.service.people import People
from postilla.service.teaching import Teaching
from postilla.service.upkeep import file_states, remove
from postilla.settings import DEFAULT_TENANT
from postilla.store.syncs import Sync, syncs
from postilla.types import Asker, FileReport, IngestReport

if TYPE_CHECKING:
    from postilla.memory.feedback import Gap
    from postilla.service.inbox import Inbox
    from postilla.service.report import Report, Step


class ForbiddenError(UsageError):
    """The asker is not an administrator."""


class Administration:
    def __init__(self, parts: Parts, people: People, admin: Asker) -> None:
        if not admin.admin:
            raise ForbiddenError("Only an administrator may do that. Ask one.")
        self._parts, self._people, self._admin = parts, people, admin

    @property
    def teaching(self) -> Teaching:
        return Teaching(self._parts, self._admin)

    @property
    def inbox(self) -> "Inbox":
        from postilla.service.inbox import Inbox

        return Inbox(self._parts, self._people, self._admin)

    def report(
        self, since: object = None, until: object = None, by: "Step | None" = None
    ) -> "Report":
        """Of the last 30 days, or between two ISO days."""
        from postilla.service.report import report

        return report(self._parts, self._people, self._admin, since, until, by)

    def files(self) -> list[FileReport]:
        """Every file of the tenant, with its state. It opens none of them to the admin."""
        if not self._parts.has_catalogue():
            return []
        return [file for file in file_states(self._parts) if file.tenant == self._admin.tenant]

    def documents(self) -> list[filing.FiledDocument]:
        """The same files, with their titles, dates and owners."""
        files = self.files()
        return filing.described(self._parts, self._admin, files) if files else []

    def groups(self, people: Iterable[Asker] = ()) -> list[str]:
        """The groups that the tenant's files are limited to, or that these people are in."""
        holders: list[FileReport | Asker] = [*self.files(), self._admin, *people]
        tenant = self._admin.tenant
        return sorted({group for one in holders if one.tenant == tenant for group in one.groups})

    def describe(
        self, root: str, source: str, *, groups: Sequence[str] | None = None, **fields: str | None
    ) -> IngestReport:
        """Set a file's `effective`, `expires`, `owner` or groups; no groups is everyone.

        An empty date means that there is none, and None hands a field back to the file.
        """
        if unknown := fields.keys() - {"effective", "expires", "owner"}:
            raise UsageError(f"{min(unknown)!r} cannot be set. Give effective, expires or owner.")
        with self._parts.storage.lock(uploads.LOCK):
            return filing.describe(self._parts, self._admin, root, source, fields, groups)

    def sources(self) -> list[dict[str, Any]]:
        """Each folder and remote of the tenant, with its last good sync and its latest error."""
        if not self._parts.has_catalogue():
            return []
        catalogue, tenant = self._parts.catalogue, self._admin.tenant
        scopes, recorded = Scopes(catalogue.scopes()), syncs(catalogue.database)
        found = []
        for scope in outermost([s for s in scopes.active() if not catalogue.is_upload(s.root)]):
            files = catalogue.files(scope.root)
            tenants = {state.tenant for name, state in files.items() if scope.covers(name)}
            tenants.add(scopes.audience_for(scope.root, scope.prefix).tenant or DEFAULT_TENANT)
            sync = recorded.get((scope.root, scope.only), Sync())
            if sync.error and len(tenants) > 1:  # it may name another tenant's folder
                sync = sync._replace(error="The sync failed. `postilla ingest` says why.")
            if tenant in tenants:
                kind = "remote" if scope.is_remote else "folder"
                found.append(
                    {"root": scope.root, "part": scope.only, "kind": kind} | sync._asdict()
                )
        return found

    def is_upload(self, file: FileReport) -> bool:
        return Path(file.root) == folder_of(self._parts.storage.uploads, self._admin.tenant)

    def upload(
        self,
        name: str,
        content: IO[bytes],
        groups: Sequence[str] = (),
        *,
        replace: bool = False,
        effective: str | None = None,
        duplicate: bool = True,
    ) -> IngestReport:
        """`duplicate=False` refuses a file whose name or content a folder has already."""
        terms = uploads.Terms(groups, effective, replace, duplicate)
        report = uploads.upload(self._parts, self._admin.tenant, name, content, terms)
        # The notices of an ingest speak of every tenant's documents.
        return IngestReport(report.files, report.embedded)

    def remove(self, root: str, source: str) -> IngestReport:
        """An upload is deleted. A folder's file stays where it is, but out of the index."""
        with self._parts.storage.lock(uploads.LOCK):
            file = next((f for f in self.files() if (f.root, f.source) == (root, source)), None)
            if file is None:
                raise NotFoundError("There is no such file. It may have been removed.")
            if not self.is_upload(file):
                return filing.remove_for_good(self._parts, self._admin.tenant, root, source)
            uploads.discard(self._parts, Path(root, source))
            return remove(self._parts, [source], root, self._admin.tenant)

    def removed(self) -> list[Scope]:
        """The folders' files that `remove` keeps out of the index."""
        has_home = self._parts.has_catalogue()
        return filing.removed(self._parts, self._admin.tenant) if has_home else []

    def conflicts(self, *, dismissed: bool = False) -> list[conflicts.Conflict]:
        """Among the documents that this admin may see."""
        return conflicts.conflicts(self._parts, self._admin, dismissed)

    def dismiss_conflict(self, id: str, dismissed: bool = True) -> None:
        conflicts.dismiss(self._parts, self._admin.tenant, id, dismissed)

    def bring_back(self, root: str, source: str) -> IngestReport:
        return filing.bring_back(self._parts, self._admin.tenant, root, source)

    def gaps(self) -> list["Gap"]:
        return self._people.log(self._admin).gaps()

    def voted_up(self) -> list[dict[str, Any]]:
        return self._people.log(self._admin).voted_up()
