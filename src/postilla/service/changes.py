"""What changed between the versions of the documents that an asker may see."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from postilla.errors import NotFoundError, StoreError, UsageError
from postilla.ingest.layout import lay_out
from postilla.service.parts import Parts
from postilla.service.teaching import TaughtAnswer, Teaching
from postilla.store.records import PREVIOUS, Audience
from postilla.store.versions import Current, Earlier, Versions
from postilla.text.differences import Difference, differences, sentences_of
from postilla.types import Asker, Document, Span


@dataclass(frozen=True)
class Touched:
    """A taught answer whose words the earlier version had, and the later one lacks."""

    id: str
    question: str
    state: str


@dataclass(frozen=True)
class Change:
    """One step from a version of a document to the next."""

    document: str
    source: str
    title: str
    language: str
    day: str | None  # when the edit was ingested, or when the superseding document takes effect
    effective: str | None
    supersedes: str | None  # the earlier version's source, if that is another file
    differences: tuple[Difference, ...]
    taught: tuple[Touched, ...]  # for administrators

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class _Step:
    today: Current
    old: Current | Earlier
    new: Current | Earlier
    moment: str | None


def changes(
    parts: Parts, asker: Asker, source: str | None, since: dt.date | None, limit: int
) -> list[Change]:
    """The changes to the documents that the asker may see, newest first."""
    if limit < 1:
        raise UsageError("The limit must be 1 or more.")
    versions = versions_of(parts)
    visible = [c for c in versions.current(asker.tenant) if Audience.of(c.document).admits(asker)]
    named = {c.revision for c in visible if source is None or _is_named(c.document, source)}
    if source is not None and not named:
        raise NotFoundError(f"{source} is not among your documents. Give its path, or its name.")
    steps = [
        step
        for step in _steps(versions, visible, asker)
        if step.today.revision in named
        or (isinstance(step.old, Current) and step.old.revision in named)
        if since is None or (step.moment or "") >= since.isoformat()
    ]
    steps.reverse()  # two edits may fall in one second
    steps.sort(key=lambda step: step.moment or "", reverse=True)
    taught = Teaching(parts, asker).answers() if steps and asker.admin else []
    found: list[Change] = []
    for step in steps:
        if len(found) < limit and (change := _compared(versions, step, taught)):
            found.append(change)
    return found


def versions_of(parts: Parts) -> Versions:
    parts.checked_manifest()
    if parts.catalogue.manifest() is None:
        raise StoreError(
            "This home only reads a Qdrant server, so it cannot compare documents. Use the home "
            "that ingests them."
        )
    return Versions(parts.catalogue)


def _steps(versions: Versions, visible: Sequence[Current], asker: Asker) -> Iterator[_Step]:
    """Each pair of successive versions, skipping any version that the asker may not see."""
    history, by_revision = versions.earlier(), {one.revision: one for one in visible}
    for today in visible:
        if today.document.source.endswith(PREVIOUS):
            continue  # it is in its successor's history
        for revision in versions.superseded_by(today) if today.document.supersedes else ():
            older = by_revision.get(revision)
            if older and not older.document.source.endswith(PREVIOUS) and not today.is_copy:
                yield _Step(today, older, today, today.document.effective or today.document.date)
        earlier = history.get(today.document.id, [])
        places = [n for n, one in enumerate(earlier) if Audience.of(one.document).admits(asker)]
        for old, new in pairwise([*places, len(earlier)]):
            later = earlier[new] if new < len(earlier) else today
            yield _Step(today, earlier[old], later, earlier[new - 1].replaced_at)


def _compared(versions: Versions, step: _Step, taught: Sequence[TaughtAnswer]) -> Change | None:
    old, new = (_read(versions, version) for version in (step.old, step.new))
    if old is None or new is None:
        return None
    document = step.today.document
    found = differences(sentences_of(*old), sentences_of(*new), step.new.document.language)
    before, after = (" ".join(text.split()) for text, _ in (old, new))
    touched = (
        Touched(answer.id, answer.question, answer.state)
        for answer in taught
        if answer.document in (document.id, step.old.document.id)
        and (quote := " ".join(answer.quote.split())) in before
        and quote not in after
    )
    if not found:
        return None
    return Change(
        document.id,
        document.source,
        document.title,
        document.language,
        step.moment and step.moment[:10],
        step.new.document.effective,
        step.old.document.source if isinstance(step.old, Current) else None,
        tuple(found),
        tuple(touched),
    )


def _read(versions: Versions, version: Current | Earlier) -> tuple[str, list[Span]] | None:
    blocks = versions.blocks(version)
    return None if blocks is None else lay_out(blocks, version.document.title)


def _is_named(document: Document, name: str) -> bool:
    """Whether `name` is the document's id, source, file name, whole path or a folder above it."""
    path = PurePosixPath(document.source)
    names = (path, path.name, *path.parents[:-1], f"{document.root}/{path}")
    wanted = name.replace("\\", "/").removeprefix("./").rstrip("/").casefold()
    return name == document.id or wanted in {str(one).casefold() for one in names}
