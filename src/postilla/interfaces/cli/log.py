"""`postilla log`: what was done, and why an answer was given."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from postilla.errors import UsageError
from postilla.interfaces.cli.common import emit, say
from postilla.interfaces.cli.options import CommonOptions, JsonOptions, Until

if TYPE_CHECKING:
    from postilla.memory.log import Log, Record

_SHOWN_HITS = 5


def log(
    conversation: Annotated[str | None, typer.Option(help="Only this conversation.")] = None,
    action: Annotated[
        str | None,
        typer.Option(help="Only question, recall, search, tool, model, memory, answer or error."),
    ] = None,
    since: Annotated[str | None, typer.Option(help="From this day, as YYYY-MM-DD.")] = None,
    until: Until = None,
    text: Annotated[str | None, typer.Option(help="Only inputs that hold this text.")] = None,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=1, help="The latest N. Default: 50.")
    ] = None,
    why: Annotated[
        str | None,
        typer.Option("--why", "--explain", metavar="ID", help="Explain an answer, or `last`."),
    ] = None,
    export: Annotated[
        bool, typer.Option("--export", help="Write all that match as JSON Lines.")
    ] = False,
    gaps: Annotated[
        bool, typer.Option("--gaps", help="Group the tenant's refused and voted-down questions.")
    ] = False,
    voted_up: Annotated[
        bool, typer.Option("--voted-up", help="Write the voted-up answers as an evaluation set.")
    ] = False,
    *,
    options: CommonOptions,
) -> None:
    """Show what was done for you, and why an answer was given."""
    filtered = any(value is not None for value in (conversation, action, since, until, text, limit))
    if sum((filtered, why is not None, gaps, voted_up)) > 1:
        raise UsageError("Filters, --why, --gaps and --voted-up do not combine. Give one of them.")
    asker = options.asker
    with options.open() as service:
        records = service.log(asker)
        if gaps:
            _show_gaps(records, options)
            return
        if voted_up:
            for line in records.voted_up():
                emit(line)
            return
        if why is not None:
            found = records.explain(None if why == "last" else why)
        else:
            found = records.filter(
                conversation=conversation,
                action=action,
                since=since,
                until=until,
                text=text,
                limit=limit or (None if export else 50),
            )
        if export:
            for record in found:
                emit(record.to_dict())
        elif options.as_json:
            emit({"records": [record.to_dict() for record in found]})
        elif why is not None:
            notes = service.memory(asker).contents(id for step in found for id in step.memories)
            say("\n".join(explanation(found, notes)))
        else:
            say("\n".join(map(_line, found)) or f"The log of {asker.user} has no such records.")


def explanation(steps: list["Record"], notes: Mapping[str, str]) -> Iterator[str]:
    """`notes` holds the content of the memories that still exist, by id."""
    for step in steps:
        told = " ".join(step.output.split())
        if step.action == "question":
            told = step.input
        elif step.action in ("search", "model") and step.input:
            told = f"{step.input} -> {told}" if told else step.input
        tokens = f" ({sum(step.tokens.values())} tokens)" if step.tokens else ""
        yield f"{step.step}. {_action(step)}: {told}{tokens}"
        for source in step.sources[: _SHOWN_HITS if step.action == "search" else None]:
            page = f"page {source['page']}" if source["page"] else ""
            place = ", ".join(filter(None, (source["source"], source["section"], page)))
            if "quote" in source:
                yield f'     [{source["label"]}] {place}: "{" ".join(source["quote"].split())}"'
            else:
                ranks = "".join(f", {stage} #{rank}" for stage, rank in source["ranks"].items())
                yield f"     {place} (score {source['score']}{ranks})"
        for id in step.memories:
            yield f"     memory {id}: {notes.get(id, '(since erased)')}"


def _action(record: "Record") -> str:
    return f"{record.action} ({record.tool})" if record.tool else record.action


def _line(record: "Record") -> str:
    from postilla.memory.values import clip

    told = record.input if record.action in ("question", "search") else record.output
    told = clip(" ".join((told or " ".join(record.memories)).split()), 70)
    when = record.time[:19].replace("T", " ")
    return f"{when}Z  {record.answer or '':12}  {_action(record):19}  {told}"


def _show_gaps(records: "Log", options: JsonOptions) -> None:
    gaps = records.gaps()
    if options.as_json:
        emit({"gaps": [gap.to_dict() for gap in gaps]})
        return
    for gap in gaps:
        say(f"{gap.count:4}  {gap.question}  ({gap.refused} refused, {gap.voted_down} voted down)")
        for wording in gap.questions[1:4]:
            say(f"      {wording}")
    if not gaps:
        say("No question has been refused or voted down.")
