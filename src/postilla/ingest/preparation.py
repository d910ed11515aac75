"""Takes one file from its bytes to its audience, and to the chunks that will be stored."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from postilla.errors import UnreadableFileError
from postilla.ingest.audience import Past, Statements, decide, said, widens
from postilla.ingest.layout import lay_out
from postilla.ingest.limits import Limits
from postilla.ingest.lineage import Lineage, phrases_of, sample_of
from postilla.ingest.metadata import Described, describe
from postilla.ingest.reader_process import ReaderProcess
from postilla.ingest.readers import registry
from postilla.ingest.sources import Entry
from postilla.ingest.sources.rclone import is_remote
from postilla.settings import Settings
from postilla.store.records import Content, FileState, Manifest, Prepared, Said, Trace, digest_of
from postilla.text.dates import DateOrder
from postilla.text.language import document_language
from postilla.text.passages import in_context
from postilla.types import Block, Document, Reading

_LANGUAGE_SAMPLE_BLOCKS = 300


@dataclass(frozen=True)
class Job:
    """A file that may have changed, with all that is said about it outside itself."""

    root: str
    entry: Entry
    before: FileState | None
    row: Mapping[str, str]
    folder: Said
    command: Said
    context: str
    fetch: Callable[[], bytes]
    moved_from: tuple[Past, ...] = ()
    is_upload: bool = False

    @property
    def is_new(self) -> bool:
        return not (self.before and self.before.digest)

    @property
    def has_better_reader(self) -> bool:
        return bool(self.before and self.before.reader < registry.version(self.entry.source))

    def is_as_before(self, retry: bool) -> bool:
        """Whether the same bytes would give the same result."""
        before = self.before
        if before is None or before.context != self.context or self.entry.error:
            return False
        if self.has_better_reader:
            return False
        # A command that states an audience may lift a limit kept from before, so the file is then
        # decided again. An older release did not record whether one was kept.
        may_be_lifted = (before.kept or before.row is None) and self.command != Said()
        return not may_be_lifted and not (retry and before.status == "failed")


@dataclass(frozen=True)
class Outcome:
    """The result of reading one file: its new state, and the documents to store."""

    root: str
    source: str
    state: FileState
    contents: tuple[Content, ...] | None = None  # its documents; None leaves the stored ones
    is_unchanged: bool = False
    widens: bool = False
    sample: tuple[int, ...] | None = None  # hashes that recognise a limited file's text later
    outdated: Sequence[Trace] = ()


def limits_of(settings: Settings) -> Limits:
    return Limits(
        max_file_mb=settings.max_file_mb,
        max_pages=settings.max_pages,
        max_unpacked_mb=settings.max_unpacked_mb,
        max_seconds=settings.max_file_seconds,
    )


def read_file(job: Job, reader: ReaderProcess, lineage: Lineage, settings: Settings) -> Outcome:
    """Fetches and parses a file, and decides its audience.

    The bytes are fetched once, so the digest is that of the text that is stored.
    """
    source, before = job.entry.source, job.before
    try:
        if job.entry.error:
            raise UnreadableFileError(job.entry.error)
        limits_of(settings).check_size(job.entry.size)
        data = job.fetch()
    except UnreadableFileError as error:
        return _unread(job, FileState("", "", "", "failed", str(error)), lineage)
    version = registry.version(source)
    state = FileState(job.entry.token, digest_of(data), job.context, "indexed", reader=version)
    state = replace(state, key=job.entry.key) if is_remote(job.root) else state
    is_same = before and before.status == "indexed" and before.digest == state.digest
    if before and is_same and job.is_as_before(retry=False):
        state = replace(before, stat=state.stat, key=state.key)
        return Outcome(job.root, source, state, is_unchanged=True)
    try:
        reading = reader.read(source, data)
        if reading.members or any(block.text.strip() for block in reading.blocks):
            return _read(job, state, reading, lineage, settings)
        reason = "It holds no text."
        state = replace(state, status="skipped", reason=reason, warnings=reading.warnings)
    except UnreadableFileError as error:
        state = replace(state, status="failed", reason=str(error))
    return _unread(job, state, lineage)


def prepare(content: Content, manifest: Manifest) -> tuple[Prepared, dict[bytes, str]]:
    """The document's chunks, and the text to embed for each passage, by its key."""
    from postilla.ingest.chunking import cut  # slow to import, and an idle run never needs it

    text, spans = lay_out(content.blocks, content.heading)
    chunks = cut(text, spans, manifest.chunk_words, manifest.chunk_overlap)
    texts = [
        in_context(chunk, start, end, content.heading)
        for chunk in chunks
        for start, end in chunk.passages
    ]
    keys = [hashlib.sha256(f"{manifest.embedder}\0{text}".encode()).digest()[:16] for text in texts]
    return Prepared(content, chunks, keys), dict(zip(keys, texts, strict=True))


def _read(
    job: Job, state: FileState, reading: Reading, lineage: Lineage, settings: Settings
) -> Outcome:
    source, order = job.entry.source, settings.date_order or None
    documents = list(_described(job, reading, order))
    own = describe(Reading((), metadata=reading.metadata), source, {}, order)
    today = _statements(job, said(own.tenant, own.groups))
    phrases = cache(lambda: phrases_of(b for one in documents for b in one.blocks))

    pasts = [*lineage.by_path(job.root, source), *job.moved_from]
    if not (job.before and job.before.digest == state.digest):
        pasts += lineage.by_content(today, state.digest, phrases)
    if job.is_upload:
        pasts = [past for past in pasts if past.state.tenant == today.stated.tenant]
    elif job.is_new and all(past.link == "path" for past in pasts):
        pasts += lineage.by_guess(today, state.digest)
    warnings = (*reading.warnings, *(w for one in documents for w in one.stated.warnings))
    state = replace(state, warnings=warnings, undated=any(d.stated.undated for d in documents))
    state = decide(state, today, pasts)

    is_wider = widens(state, pasts)
    contents = (
        Content(_document(job, one, state, lineage), one.blocks, one.heading, source)
        for one in documents
    )
    return Outcome(
        job.root,
        source,
        state,
        () if state.held else tuple(contents),
        widens=is_wider,
        sample=sample_of(phrases()) if state.limits else None,
        outdated=lineage.outdated(today, state, phrases) if is_wider else (),
    )


def _unread(job: Job, state: FileState, lineage: Lineage) -> Outcome:
    """The outcome for a file that gave no text.

    If it failed, its last good version stays in the index, with any narrower audience applied.
    """
    source, today = job.entry.source, _statements(job, None)
    pasts = [*lineage.by_path(job.root, source), *job.moved_from]
    if job.is_new and not (job.moved_from or job.is_upload):
        pasts += lineage.by_guess(today, state.digest)
    # Keep the old digest, so that the new bytes are still compared with the limited files once they
    # can be read.
    digest, key = (job.before.digest, job.before.key) if job.before else ("", "")
    seen = replace(state, digest=digest, key=key)
    decided = decide(seen, today, pasts)
    state = replace(decided, status=state.status, reason=state.reason, warnings=state.warnings)
    if state.status == "skipped" or state.held:
        return Outcome(job.root, source, state, ())
    stored = lineage.catalogue.contents(job.root, source)
    if all((c.document.tenant, c.document.groups) == state.audience for c in stored):
        return Outcome(job.root, source, state)
    contents = tuple(
        replace(c, document=replace(c.document, tenant=state.tenant, groups=state.groups))
        for c in stored
    )
    sample = sample_of(phrases_of(block for content in stored for block in content.blocks))
    return Outcome(job.root, source, state, contents, widens=widens(state, pasts), sample=sample)


def _statements(job: Job, text: Said | None) -> Statements:
    try:
        row = describe(Reading(()), job.entry.source, job.row, None) if job.row else Described("")
    except UnreadableFileError:  # the file fails with this reason, once it can be read
        row = Described("")
    listed = said(row.tenant, row.groups)
    place = job.root, job.entry.source
    return Statements(*place, listed, text, job.folder, job.command, job.is_upload)


class _Found(NamedTuple):
    """A document in a file: the file itself, or a member of it."""

    source: str
    blocks: Sequence[Block]
    stated: Described
    heading: str  # its title, unless that is only the file's name: a rename then re-embeds nothing


def _described(job: Job, reading: Reading, order: DateOrder | None) -> Iterator[_Found]:
    """The file and each member, with metadata. Members share the file's row, except its title."""
    shared = {field: cell for field, cell in job.row.items() if field != "title"}
    for name, inner in (("", reading), *reading.members.items()):
        source, row = (
            (f"{job.entry.source}/{name}", shared) if name else (job.entry.source, job.row)
        )
        if inner.blocks:
            stated = describe(inner, source, row, order)
            if name:
                stated = replace(stated, warnings=tuple(f"In {name}: {w}" for w in stated.warnings))
            is_titled = stated.title != describe(Reading(()), source, {}, order).title
            heading = stated.title if is_titled else describe(inner, "", row, order).title
            yield _Found(source, inner.blocks, stated, heading)


def _document(job: Job, found: _Found, state: FileState, lineage: Lineage) -> Document:
    step, stated = len(found.blocks) // _LANGUAGE_SAMPLE_BLOCKS + 1, found.stated
    sample = "\n".join(block.text for block in found.blocks[::step])
    return Document(
        id=lineage.catalogue.document_id(job.root, found.source),
        root=job.root,
        source=found.source,
        title=stated.title,
        language=stated.language or document_language(sample),
        date=stated.date,
        effective=stated.effective,
        expires=stated.expires,
        supersedes=stated.supersedes,
        tenant=state.tenant,
        groups=state.groups,
        url=job.entry.url,
        owner=stated.owner,
    )
