"""Takes one file from its bytes to the chunks and passages that will be stored."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from postilla.errors import UnreadableFileError
from postilla.ingest.access import with_access
from postilla.ingest.layout import lay_out
from postilla.ingest.metadata import Described, describe
from postilla.ingest.reader_process import ReaderProcess
from postilla.ingest.survey import Job
from postilla.settings import Settings
from postilla.store.catalogue import Catalogue
from postilla.store.records import FileState, Manifest, Prepared
from postilla.text.language import detect_language
from postilla.text.passages import in_context
from postilla.types import Block, Document, Reading

_LANGUAGE_SAMPLE_BLOCKS = 300


@dataclass(frozen=True)
class Content:
    document: Document
    blocks: Sequence[Block]
    heading: str  # its title, unless that is only the file's name: a rename then re-embeds nothing


@dataclass(frozen=True)
class Outcome:
    """What reading a file came to. A failure has content if its last good version must change."""

    job: Job
    state: FileState
    content: Content | None = None


def read_job(job: Job, reader: ReaderProcess, catalogue: Catalogue, settings: Settings) -> Outcome:
    if job.state.status == "failed":
        return _failure(job, job.state.reason or "", catalogue, settings)
    source, order = job.found.source, settings.date_order or None
    try:
        reading = reader.read(job.found.path)
        stated = describe(reading, source, job.row, order)
        warnings = (*reading.warnings, *stated.warnings)
        state = replace(job.state, warnings=warnings, undated=stated.undated)
        state = with_access(state, stated, job.options, job.before)
    except UnreadableFileError as error:
        return _failure(job, str(error), catalogue, settings)
    if not any(block.text.strip() for block in reading.blocks):
        return Outcome(job, replace(state, status="skipped", reason="It holds no text."))
    step = len(reading.blocks) // _LANGUAGE_SAMPLE_BLOCKS + 1
    sample = "\n".join(block.text for block in reading.blocks[::step])
    document = Document(
        id=hashlib.sha256(json.dumps([job.root, source]).encode()).hexdigest()[:16],
        root=job.root,
        source=source,
        title=stated.title,
        language=stated.language or detect_language(sample),
        date=stated.date,
        effective=stated.effective,
        expires=stated.expires,
        supersedes=stated.supersedes,
        tenant=state.tenant,
        groups=state.groups,
    )
    heading = describe(reading, "", job.row, order).title
    return Outcome(job, state, Content(document, reading.blocks, heading))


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
    prepared = Prepared(content.document, content.blocks, content.heading, chunks, keys)
    return prepared, dict(zip(keys, texts, strict=True))


def _failure(job: Job, reason: str, catalogue: Catalogue, settings: Settings) -> Outcome:
    """The last good version stays, but a change in who may see the file still applies to it."""
    state = replace(job.state, status="failed", reason=reason)
    try:
        stated = describe(Reading(()), job.found.source, job.row, settings.date_order or None)
        state = with_access(state, stated, job.options, job.before)
    except UnreadableFileError:
        state = with_access(state, Described(""), job.options, job.before)
    state = replace(state, warnings=())
    if (kept := catalogue.reading(job.root, job.found.source)) is None:
        return Outcome(job, state)
    document = replace(kept[0], tenant=state.tenant, groups=state.groups)
    return Outcome(job, state, None if document == kept[0] else Content(document, *kept[1:]))
