"""The files that a tenant's administrators have sent, kept in the home or in a shared database.

The catalogue says which files there are, and what their bytes must be. In a home, an upload waits
as a draft until its document is committed, so a kill or a failure before that publishes nothing.
"""

import hashlib
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from postilla.errors import UnreadableFileError
from postilla.ingest.sources import Entry, IsExcluded, Listing
from postilla.ingest.sources.folder import Folder
from postilla.store.catalogue import Catalogue
from postilla.store.originals import Originals
from postilla.store.records import FileState, digest_of

_DRAFT = ".draft-"
_LOST = "Its stored copy is missing or has changed. Upload it again, or remove it."


def folder_of(uploads: Path, tenant: str) -> Path:
    # The digest keeps apart tenants whose names differ only in case or punctuation.
    digest = hashlib.sha256(tenant.encode()).hexdigest()[:12]
    readable = re.sub(r"[^a-z0-9]+", "-", tenant.lower())[:40].strip("-") or "tenant"
    return uploads / f"{readable}-{digest}"


class Uploads:
    def __init__(self, catalogue: Catalogue, root: str, known: Mapping[str, FileState]) -> None:
        self._folder, self._known = Folder(Path(root)), known
        self._shared = Originals(catalogue, root) if catalogue.is_shared else None

    def listing(self, only: str, is_excluded: IsExcluded) -> Listing:
        if self._shared:
            stored = self._shared.listing().items()
            found = {name: Entry(name, name, size, digest) for name, (digest, size) in stored}
        else:
            on_disk = self._folder.listing(only, lambda source: False).entries
            found = {entry.source: replace(entry, skip=None) for entry in on_disk}
        names = [name for name in self._known if only in ("", name)]
        return Listing([found.get(name) or Entry(name, "", error=_LOST) for name in names])

    def fetch(self, entry: Entry) -> bytes:
        data = self._shared.read(entry.source) if self._shared else self._folder.fetch(entry)
        if data is None or digest_of(data) != self._known[entry.source].digest:
            raise UnreadableFileError(_LOST)
        return data

    def holds(self, source: str) -> bool:
        return True  # an upload goes only when it is removed


def lost_uploads(catalogue: Catalogue) -> list[Path]:
    """Those whose bytes are neither in place nor in a draft that a kill left behind."""
    return [
        Path(root, name)
        for root in filter(catalogue.is_upload, catalogue.roots())
        for name, state in catalogue.files(root).items()
        if not any(
            copy.is_file() and digest_of(copy.read_bytes()) == state.digest
            for copy in (Path(root, name), Path(root, f"{_DRAFT}{name}"))
        )
    ]


def save(catalogue: Catalogue, folder: Path, name: str, data: bytes) -> None:
    """Call it in the transaction that stores the file's state, and `settle_drafts` after that."""
    if catalogue.is_shared:
        Originals(catalogue, str(folder)).put(name, data)
    else:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{_DRAFT}{name}").write_bytes(data)


def settle_drafts(home: Path, catalogue: Catalogue) -> None:
    """Put in place each draft whose document was committed, and delete the others."""
    for draft in catalogue.uploads.glob(f"*/{_DRAFT}*"):
        name = draft.name.removeprefix(_DRAFT)
        state = catalogue.file(str(draft.parent), name)
        with suppress(OSError):  # the next command that writes tries again
            if state and state.digest == digest_of(draft.read_bytes()):
                draft.replace(draft.with_name(name))
            else:
                draft.unlink()
    for drafts in home.glob(".upload-*"):  # where format 1 kept them
        shutil.rmtree(drafts, ignore_errors=True)
