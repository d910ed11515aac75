"""`postilla memory`: see, correct, move and erase what is remembered."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from postilla.errors import PostillaError, UsageError
from postilla.interfaces.cli.common import emit, read_rows, run_batch, say, warn
from postilla.interfaces.cli.options import Batch, Commands, CommonOptions, JsonOptions, asker_of

if TYPE_CHECKING:
    from postilla.memory.owned import OwnedMemory
    from postilla.memory.records import Memory

app = Commands(help="See, correct and erase what is remembered about you.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(help="A record's id, from `memory list`.")]
Text = Annotated[str, typer.Argument(help="One fact, such as 'I work in Lyon'.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]


class NoteOptions(CommonOptions):
    category: Annotated[str, typer.Option(help="The set of notes to use.")] = "default"


@app.command()
def add(
    text: Text,
    project: Annotated[str | None, typer.Option(help="Share it with this group of yours.")] = None,
    organisation: Annotated[
        bool, typer.Option("--organisation", help="Share it with the whole tenant.")
    ] = False,
    expires: Annotated[str | None, typer.Option(help="Its last day, as YYYY-MM-DD.")] = None,
    importance: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    source: Annotated[str, typer.Option(help="Where the fact comes from.")] = "user",
    consent: Annotated[
        bool, typer.Option("--consent", help="Use it even if it is sensitive.")
    ] = False,
    *,
    options: NoteOptions,
) -> None:
    """Remember a fact."""
    from postilla.memory.policy import describe

    with _memory(options) as memory:
        record = memory.add(
            text,
            source=source,
            scope="organisation" if organisation else None,
            project=project,
            expires_at=expires,
            importance=importance,
            consent=consent,
        )
        _show_record(record, options)
        if record.status != "active":
            warn(describe(record))
        for old in () if options.as_json else memory.replaced_by(record.id):
            say(f"It replaces: {old.content} (undo {record.id})")


@app.command("list")
def list_records(
    everything: Annotated[
        bool, typer.Option("--all", help="Include superseded and expired records.")
    ] = False,
    *,
    options: NoteOptions,
) -> None:
    """List the current records."""
    with _memory(options) as memory:
        _show_records(memory.list(everything=everything), memory, options.as_json)


@app.command()
def search(
    question: Annotated[str | None, typer.Argument(help="What to look for.")] = None,
    k: Annotated[int, typer.Option("-k", min=1, help="How many records.")] = 5,
    batch: Batch = None,
    *,
    options: NoteOptions,
) -> None:
    """Show the records nearest to a question."""
    from postilla.memory.values import checked_name

    if (question is None) == (batch is None):
        raise UsageError("Give a question or --batch FILE, and not both.")
    with options.open() as service:

        def one_line(row: dict[str, Any]) -> dict[str, Any]:
            name = checked_name(row["user"], "user") if "user" in row else options.user
            memory = service.memory(
                asker_of(name, options.tenant, options.groups), options.category
            )
            return _as_json_list(memory.search(row.get("question", ""), k))

        if batch:
            run_batch(batch, one_line)
        else:
            memory = service.memory(options.asker, options.category)
            _show_records(memory.search(question or "", k), memory, options.as_json)


@app.command()
def correct(id: Id, text: Text, options: NoteOptions) -> None:
    """Replace a record with a new version."""
    with _memory(options) as memory:
        _show_record(memory.correct(id, text), options)


@app.command()
def confirm(
    id: Id,
    keep_others: Annotated[
        bool, typer.Option("--keep-others", help="What it disagrees with holds too.")
    ] = False,
    *,
    options: NoteOptions,
) -> None:
    """Vouch for an inference, or consent to a sensitive fact."""
    with _memory(options) as memory:
        _show_record(memory.confirm(id, keep_others=keep_others), options)
        for old in () if options.as_json else memory.replaced_by(id):
            say(f"It replaces: {old.content} (undo {id})")


@app.command()
def undo(id: Id, options: NoteOptions) -> None:
    """Drop a record, and bring back what it replaced."""
    with _memory(options) as memory:
        _show_records(memory.undo(id), memory, options.as_json)


@app.command()
def forget(id: Id, options: NoteOptions) -> None:
    """Erase a record and its earlier versions."""
    with _memory(options) as memory:
        gone = memory.forget(id)
    options.show(
        {"forgotten": [record.id for record in gone]},
        (f"Forgotten: {record.content}" for record in gone),
    )


@app.command()
def export(
    every: Annotated[bool, typer.Option("--all", help="Export every category.")] = False,
    *,
    options: NoteOptions,
) -> None:
    """Write all that is kept about a user as JSON: memories, conversations, log and votes."""
    asker = options.asker
    with options.open() as service:
        emit(service.export(asker, None if every else options.category))
        if not every:
            _mention_others(service.memory(asker, options.category), "--all exports them too")


@app.command("import")
def import_records(
    file: Annotated[Path, typer.Argument(help="An export, or JSON Lines; - reads stdin.")],
    options: NoteOptions,
) -> None:
    """Restore memories as given, but no conversations or log. Options fill in what is left out."""
    rows = read_rows(file)
    with _memory(options) as memory:
        try:
            added = len(memory.import_records(rows, trusted=True))
        except UsageError as error:  # the file is at fault, not the command
            raise PostillaError(f"{file}: {error}") from None
    options.show(
        {"imported": added, "already_there": len(rows) - added},
        f"Imported: {added}. Already there: {len(rows) - added}.",
    )


@app.command()
def purge(yes: Yes = False, *, options: CommonOptions) -> None:
    """Erase a user's memories, conversations and log, in every category."""
    asker = options.asker
    _make_sure(f"This erases all that is held about {asker.user}.", yes)
    with options.open() as service:
        counts = service.purge(asker)
    options.show(
        {"erased": counts},
        f"Erased all about {asker.user}. Memories: {counts['memories']}. "
        f"Conversations: {counts['conversations']}. Log records: {counts['log']}.",
    )


@app.command()
def categories(
    create: Annotated[str | None, typer.Option(help="Add or describe this category.")] = None,
    description: Annotated[str, typer.Option(help="What the new category is for.")] = "",
    rename: Annotated[
        tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Rename a category.")
    ] = None,
    delete: Annotated[str | None, typer.Option(help="Erase this category's notes.")] = None,
    yes: Yes = False,
    *,
    options: CommonOptions,
) -> None:
    """List, create, rename or delete categories."""
    with options.open() as service:
        memory = service.memory(options.asker)
        if create is not None:
            memory.create_category(create, description)
        if rename:
            memory.rename_category(*rename)
        if delete is not None:
            _make_sure(f"This erases your notes in {delete!r}.", yes)
            memory.delete_category(delete)
        found = memory.categories()
    options.show(
        {"categories": [category.to_dict() for category in found]},
        (f"{one.name}  ({one.records})  {one.description}".rstrip() for one in found),
        "There are no categories yet.",
    )


@contextmanager
def _memory(options: NoteOptions) -> Iterator["OwnedMemory"]:
    with options.open() as service:
        yield service.memory(options.asker, options.category)


def record_line(record: "Memory") -> str:
    notes = [record.source, record.created_at[:10]]
    if record.status != "active":
        notes.insert(0, "needs consent" if record.status == "pending" else record.status)
    if record.scope != "user":
        notes.append(f"shared with {record.project or 'the organisation'}")
    if record.expires_at:
        notes.append(f"until {record.expires_at[:10]}")
    return f"{record.id}  {' '.join(record.content.split())}  ({', '.join(notes)})"


def _as_json_list(records: Sequence["Memory"]) -> dict[str, Any]:
    return {"memories": [record.to_dict() for record in records]}


def _show_record(record: "Memory", options: JsonOptions) -> None:
    options.show(record.to_dict(), record_line(record))


def _show_records(records: Sequence["Memory"], memory: "OwnedMemory", as_json: bool) -> None:
    if as_json:
        emit(_as_json_list(records))
    elif records:
        say("\n".join(map(record_line, records)))
    else:
        say(f"Nothing is remembered in the category {memory.category!r}.")
        _mention_others(memory, "choose one with --category")


def _mention_others(memory: "OwnedMemory", advice: str) -> None:
    others = [
        one.name for one in memory.categories() if one.records and one.name != memory.category
    ]
    if others:
        warn(f"Other categories hold notes ({', '.join(others)}); {advice}.")


def _make_sure(warning: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise UsageError(f"{warning} Add --yes to go ahead.")
    if not typer.confirm(f"{warning} Go ahead?", err=True):
        raise PostillaError("Nothing was erased.")
