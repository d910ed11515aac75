"""The commands that change or describe the index."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from postilla.errors import UsageError
from postilla.interfaces.cli.common import emit, progress, say_line, warn_line
from postilla.interfaces.cli.options import (
    Family,
    Groups,
    JsonOptions,
    Options,
    User,
    asker_of,
)
from postilla.settings import DEFAULT_TENANT, RANGES
from postilla.types import FileReport, IngestReport, Progress

_LISTED = 20  # files of one kind, before the rest are only counted


class IndexOptions(Options):
    """How the index is built. One that exists keeps its own, unless these are given."""

    models: Family = None
    embedder: Annotated[
        str | None, typer.Option(help="A sentence-transformers or OpenAI model.")
    ] = None
    chunk_words: Annotated[
        int | None,
        typer.Option(help="The wanted chunk size, {} to {} words.".format(*RANGES["chunk_words"])),
    ] = None
    chunk_overlap: Annotated[
        float | None,
        typer.Option(help="The shared part, {} to {}.".format(*RANGES["chunk_overlap"])),
    ] = None


def ingest(
    paths: Annotated[
        list[str] | None,
        typer.Argument(help="Folders, files or rclone's REMOTE:PATH. Default: those given before."),
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep following changes.")] = False,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Only show what would change, and who would see each file."),
    ] = False,
    exclude: Annotated[
        list[str] | None, typer.Option(help="A gitignore-style pattern; may be repeated.")
    ] = None,
    tenant: Annotated[str | None, typer.Option(help="The tenant that owns the files.")] = None,
    groups: Annotated[
        list[str] | None, typer.Option("--group", help="Only this group sees them; repeatable.")
    ] = None,
    everyone: Annotated[
        bool, typer.Option("--everyone", help="Lift the limits that earlier runs set.")
    ] = False,
    date_order: Annotated[str | None, typer.Option(help="dmy or mdy, for 03/04/2026.")] = None,
    *,
    index: IndexOptions,
    options: JsonOptions,
) -> None:
    """Index documents, or bring the index in step with them."""
    if (watch and dry_run) or (everyone and groups):
        pair = "--watch or --dry-run" if watch and dry_run else "--everyone or --group"
        raise UsageError(f"Give {pair}, not both.")
    scope: dict[str, Any] = {
        "tenant": tenant,
        "groups": [] if everyone else groups,
        "exclude": exclude,
    }
    with options.open(date_order=date_order, **vars(index)) as app:
        if not watch:
            with _indexing() as advance:
                report = app.ingest(*paths or (), dry_run=dry_run, progress=advance, **scope)
            _finish(report, options.as_json)
            return
        with suppress(KeyboardInterrupt), _indexing() as advance:
            for report in app.watch(*paths or (), progress=advance, **scope):
                advance(0, 0)
                _show(report, options.as_json)
                warn_line("Watching for changes. Press Ctrl-C to stop.")


def remove(
    sources: Annotated[list[str], typer.Argument(help="Sources, or paths of files or folders.")],
    options: JsonOptions,
) -> None:
    """Take documents out of the index. The files are not touched."""
    with options.open() as app:
        report = app.remove(*sources)
    _finish(report, options.as_json)
    if any(Path(file.root, file.source).exists() for file in report.files):
        warn_line("Ingesting their folder again brings them back, unless --exclude names them.")


def reindex(index: IndexOptions, options: JsonOptions) -> None:
    """Rebuild the index from the stored text, with the current models and chunk settings."""
    with options.open(**vars(index)) as app, _indexing() as advance:
        report = app.reindex(progress=advance)
    _show(report, options.as_json)


def status(
    files: Annotated[bool, typer.Option("--files", help="List each file and who sees it.")] = False,
    user: User = None,
    tenant: Annotated[str | None, typer.Option(help="Show only what this asker may see.")] = None,
    groups: Groups = None,
    *,
    options: JsonOptions,
) -> None:
    """Show the documents, models and store in use, and the files that failed."""
    asker = None
    if user or tenant or groups:
        asker = replace(asker_of(user, tenant or DEFAULT_TENANT, groups), admin=False)
    with options.open() as app:
        state = app.status(asker)
    if options.as_json:
        emit(state)
        return
    say_line(f"Home: {app.settings.home} ({state['store']})")
    say_line(f"{_count(state['documents'], 'document')} in {_count(state['chunks'], 'chunk')}.")
    if not state["documents"]:
        say_line("Add some with `postilla ingest FOLDER`.")
    for role in ("embedder", "reranker") if state["models"] else ():
        say_line(f"{role.capitalize()}: {state['models'][role]}")
    reports = [FileReport(**file) for file in state["files"]]
    for file in reports if files else ():
        say_line(
            f"  {file.status:8} {Path(file.root, file.source)} · {file.reason or _audience(file)}"
        )
    _show_problems(reports)
    _show_audiences(reports)


def _finish(report: IngestReport, as_json: bool) -> None:
    _show(report, as_json)
    if report.failed:
        raise typer.Exit(1)


def _show(report: IngestReport, as_json: bool) -> None:
    for notice in report.notices:
        warn_line(notice)
    if as_json:
        emit(report.to_dict())
        for file in report.failed:
            warn_line(f"Failed: {file.source}: {file.reason}")
        return
    changed = [file for file in report.files if file.status in ("indexed", "removed")]
    if report.dry_run:
        _show_plan(report.files)
    elif len(changed) <= _LISTED // 2:
        for file in changed:
            say_line(f"{file.status.capitalize()}: {file.source}")
    widened = [file for file in report.files if file.widens]
    if not report.dry_run:
        _list(f"Widened: {file.source} is now visible to {_audience(file)}." for file in widened)
    _list(f"Skipped: {f.source}: {f.reason}" for f in report.files if f.status == "skipped")
    _show_problems(report.files)
    counts = Counter(file.status for file in report.files)
    summary = ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
    chunks = sum(file.chunks for file in report.files)
    if report.dry_run:
        wider = f" {_count(len(widened), 'file')} would widen." if widened else ""
        say_line(
            f"A dry run, so nothing was changed. It would give: {summary or 'no files'}.{wider}"
        )
    elif not report.files:
        say_line("No files were found there.")
    elif chunks:
        embedded = _count(report.embedded, "passage")
        say_line(f"Files: {summary}. {_count(chunks, 'chunk')}; {embedded} embedded.")
        _show_audiences(report.files)
    else:
        say_line(f"Files: {summary}.")


def _show_plan(files: Iterable[FileReport]) -> None:
    for file in files:
        if file.status == "removed":
            say_line(f"Would remove: {file.source}")
        elif file.status in ("indexed", "unchanged") or file.stale:
            action = "Would index" if file.status == "indexed" else "Would keep"
            mark = " · WIDENS" if file.widens else " · held back" if file.held_back else ""
            say_line(f"{action}: {file.source} · {_audience(file)}{mark}")


def _show_problems(files: Iterable[FileReport]) -> None:
    files = list(files)
    _list(f"Warning: {file.source}: {text}" for file in files for text in file.warnings)
    for file in files:
        if file.status == "failed":
            kept = " Its last good version is still used." if file.stale else ""
            say_line(f"Failed: {file.source}: {file.reason}{kept}")


def _show_audiences(files: Iterable[FileReport]) -> None:
    sources: dict[str, list[str]] = {}
    for file in files:
        if file.chunks:
            sources.setdefault(_audience(file), []).append(file.source)
    for audience, names in sorted(sources.items()):
        which = ", ".join(names) if len(names) <= 3 else _count(len(names), "file")
        say_line(f"Visible to {audience}: {which}.")
    if sources:
        say_line(
            "The drive's own permissions are not read; `postilla status --files` lists each file."
        )


def _audience(file: FileReport) -> str:
    who = f"the group{'s' * (len(file.groups) > 1)} {', '.join(file.groups)}"
    return f"{who if file.groups else 'everyone'} in the tenant {file.tenant!r}"


def _list(lines: Iterable[str]) -> None:
    listed = list(lines)
    for line in listed[:_LISTED]:
        say_line(line)
    if len(listed) > _LISTED:
        say_line(f"  and {len(listed) - _LISTED} more; --json lists them all.")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def _indexing() -> Iterator[Progress]:
    with progress(every_seconds=10, unit="files") as steps:
        yield partial(steps, "indexing")
