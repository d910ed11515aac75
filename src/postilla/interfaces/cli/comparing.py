"""The commands that compare documents: with their earlier versions, and with each other."""

import datetime as dt
from typing import TYPE_CHECKING, Annotated

import typer

from postilla.errors import UsageError
from postilla.interfaces.cli.common import emit, say_line, warn_line
from postilla.interfaces.cli.options import CommonOptions

if TYPE_CHECKING:
    from postilla.service.changes import Change
    from postilla.service.conflicts import Conflict

_LISTED = 12  # differences of one change, apart from its figures


def changes(
    source: Annotated[
        str | None, typer.Argument(help="A file or folder. Default: all that you may see.")
    ] = None,
    since: Annotated[
        dt.datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Only from this day on.")
    ] = None,
    limit: Annotated[int, typer.Option(help="The most versions to show.")] = 20,
    *,
    options: CommonOptions,
) -> None:
    """Show what changed between versions of the documents, newest first."""
    asker = options.asker
    with options.open() as app:
        found = app.changes(source, since=since.date() if since else None, limit=limit, asker=asker)
    if options.as_json:
        emit({"changes": [change.to_dict() for change in found]})
        return
    for change in found:
        _show_change(change, is_whole=source is not None)
    if not found:
        say_line(
            "No changes. They are listed once an edited or superseding file has been ingested."
        )
    elif len(found) == limit:
        say_line("There may be older changes; raise --limit to see them.")


def conflicts(
    dismiss: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Stop listing this one; repeatable.")
    ] = None,
    restore: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="List a dismissed one again.")
    ] = None,
    dismissed: Annotated[
        bool, typer.Option("--dismissed", help="List the dismissed ones too.")
    ] = False,
    *,
    options: CommonOptions,
) -> None:
    """Show where two documents in force may give different rules for the same thing."""
    if set(dismiss or ()) & set(restore or ()):
        raise UsageError("Give an id to --dismiss or to --restore, not to both.")
    asker = options.asker
    with options.open() as app:
        if dismiss or restore:
            marks = dict.fromkeys(dismiss or (), True) | dict.fromkeys(restore or (), False)
            tell = warn_line if options.as_json else say_line
            for id, is_dismissed in marks.items():
                app.administration(asker).dismiss_conflict(id, is_dismissed)
                tell(f"{'Dismissed' if is_dismissed else 'Restored'}: {id}")
            if options.as_json:
                emit({"dismissed": dismiss or [], "restored": restore or []})
            return
        found = app.conflicts(dismissed=dismissed, asker=asker)
    if options.as_json:
        emit({"conflicts": [conflict.to_dict() for conflict in found]})
        return
    for conflict in found:
        _show_conflict(conflict)
    if found:
        say_line(f"Found: {len(found)}. If one is no conflict: `postilla conflicts --dismiss ID`.")
    else:
        say_line("No conflict was found among the documents that you may see.")


def _show_change(change: "Change", is_whole: bool) -> None:
    what = f"supersedes {change.supersedes}" if change.supersedes else f"changed {change.day}"
    start = f", in force from {change.effective}" if change.effective else ""
    say_line(f"{change.title} ({change.source}): {what}{start}")
    figures = sum(one.kind == "figure" for one in change.differences)
    shown = change.differences if is_whole else change.differences[: max(_LISTED, figures)]
    for one in shown:
        values = "; ".join(f"{old or 'none'} → {new or 'none'}" for old, new in one.figures)
        say_line(f"  {values or one.kind.capitalize()}{f' · {one.section}' if one.section else ''}")
        for sign, text in (("-", one.old), ("+", one.new)):
            if text:
                say_line(f"    {sign} {' '.join(text.split())}")
    if rest := len(change.differences) - len(shown):
        say_line(f"  and {rest} more; name the file to see them all.")
    for answer in change.taught:
        say_line(f"  Touches the taught answer {answer.id} ({answer.state}): {answer.question}")
    say_line("")


def _show_conflict(conflict: "Conflict") -> None:
    what = " against ".join(conflict.figures) or "Opposite rules"
    say_line(f"{conflict.id}  {what}{' (dismissed)' if conflict.dismissed else ''}")
    for side in conflict.sides:
        say_line(f"  {' · '.join(filter(None, (side.source, side.section)))}")
        say_line(f"    {' '.join(side.quote.split())}")
    say_line("")
