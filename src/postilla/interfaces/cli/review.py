"""`postilla inbox` and `postilla report`: what went badly, and how the questions fared."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from postilla.errors import UsageError
from postilla.interfaces.cli.common import emit, say
from postilla.interfaces.cli.display import show_answer
from postilla.interfaces.cli.options import Commands, CommonOptions, JsonOptions, Until
from postilla.text.markers import one_line
from postilla.types import Quoted

if TYPE_CHECKING:
    from postilla.memory.feedback import Item
    from postilla.service.administration import Administration
    from postilla.service.inbox import Listing
    from postilla.service.report import Cited, Report
    from postilla.service.teaching import TaughtAnswer

inbox = Commands(help="Review refused, unsure and down-voted questions, and mend them.")

Id = Annotated[str, typer.Argument(help="An id from `postilla inbox`.")]
_BAR, _LISTED = 30, 20


@contextmanager
def _admin(options: CommonOptions) -> Iterator["Administration"]:
    with options.open() as service:
        yield service.administration(options.asker)


@inbox.callback(invoke_without_command=True)
def list_items(
    context: typer.Context,
    state: Annotated[
        Literal["open", "not_covered", "dismissed"], typer.Option(help="Which items to list.")
    ] = "open",
    *,
    options: CommonOptions,
) -> None:
    """List the items."""
    if context.invoked_subcommand:
        if state != "open" or options.any_given():
            raise UsageError(f"Put the options after `{context.invoked_subcommand}`.")
        return
    with _admin(options) as admin:
        listing = admin.inbox.list(state)
    options.show(listing.to_dict(), _listing_lines(listing, state))


@inbox.command()
def show(id: Id, options: CommonOptions) -> None:
    """Show what was answered, the comments, and the likeliest passages."""
    with _admin(options) as admin:
        if taught := next((one for one in admin.teaching.answers() if one.id == id), None):
            shown, question, lines = asdict(taught), taught.question, _changed_lines(taught)
        else:
            item = admin.inbox.item(id)
            shown, question, lines = asdict(item), item.wording, _item_lines(item)
        passages = admin.inbox.passages(question)
    if options.as_json:
        emit({"item": shown, "passages": [asdict(one) for one in passages]})
        return
    say("\n".join(lines))
    for number, one in enumerate(passages, 1):
        say(f"\n{number}. {_place(one.source, one.section)}\n   {_flat(one.quote)}")
    say(f"\nTeach one with: postilla inbox teach {id} --passage N")


@inbox.command()
def teach(
    id: Id,
    passage: Annotated[int | None, typer.Option(min=1, help="Its number in `inbox show`.")] = None,
    source: Annotated[str | None, typer.Option(help="The file that has the quote.")] = None,
    quote: Annotated[str | None, typer.Option(help="The words that answer.")] = None,
    question: Annotated[str | None, typer.Option(help="A better wording to teach.")] = None,
    *,
    options: CommonOptions,
) -> None:
    """Give an item its answer. One that has changed gets its successor by default."""
    if (passage and (quote or source)) or bool(quote) != bool(source):
        raise UsageError("Give --passage, or else both --source and --quote.")
    with _admin(options) as admin:
        review, document, start = admin.inbox, None, None
        if not quote:
            chosen = review.choice(id, passage)
            quote, document, start = chosen.quote, chosen.document, chosen.start
        mended = review.teach(
            id, quote, source=source, document=document, start=start, question=question
        )
    if options.as_json:
        emit(asdict(mended))
        return
    taught = mended.taught
    say(f"Taught {taught.id}: {taught.question}")
    say(f"  {_place(taught.source, taught.section)}: {_flat(taught.quote)}")
    if "[name]" in taught.question or "[personal]" in taught.question:
        say("Part of it is masked, so the real question may not be recognised. Try one with")
        say("`postilla inbox try`, or teach a general wording with `postilla teach answer`.")
    if mended.left:
        say(f"Other wordings that it does not reach stay in the inbox: {mended.left}.")


@inbox.command("not-covered")
def not_covered(id: Id, options: CommonOptions) -> None:
    """Say that the documents do not answer an item. Its wordings are then refused."""
    with _admin(options) as admin:
        admin.inbox.not_covered(id)
    _settled(id, "not_covered", options)


@inbox.command()
def dismiss(id: Id, options: CommonOptions) -> None:
    """Take an item off the list, until someone asks it again."""
    with _admin(options) as admin:
        admin.inbox.dismiss(id)
    _settled(id, "dismissed", options)


@inbox.command()
def reopen(id: Id, options: CommonOptions) -> None:
    """Put an item back on the list."""
    with _admin(options) as admin:
        admin.inbox.reopen(id)
    _settled(id, "open", options)


@inbox.command("try")
def try_question(question: str, options: CommonOptions) -> None:
    """Ask without adding to the log, the inbox or the report."""
    with _admin(options) as admin:
        answer = admin.inbox.trial(question)
    if options.as_json:
        emit(answer.to_dict())
    else:
        show_answer([Quoted(answer.answer), answer])


def report(
    since: Annotated[
        str | None, typer.Option(help="From this day, as YYYY-MM-DD. Default: the last 30 days.")
    ] = None,
    until: Until = None,
    by: Annotated[
        Literal["day", "week", "month"] | None, typer.Option(help="The length of a period.")
    ] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Write CSV for a spreadsheet.")] = False,
    language: Annotated[
        Literal["en", "it"], typer.Option(help="Of the CSV's headings. Italian has semicolons.")
    ] = "en",
    *,
    options: CommonOptions,
) -> None:
    """Count the questions by outcome, with votes, subjects, gaps and the documents cited."""
    if csv and options.as_json:
        raise UsageError("--csv and --json do not combine. Give one of them.")
    with _admin(options) as admin:
        found = admin.report(since, until, by)
    if csv:
        sys.stdout.buffer.write(found.to_csv(language))
    elif options.as_json:
        emit(found.to_dict())
    else:
        say("\n".join(_report_lines(found)))


def _settled(id: str, state: str, options: JsonOptions) -> None:
    marked = f"Marked as {state.replace('_', ' ')}. To undo: postilla inbox reopen {id}"
    options.show(
        {"id": id, "state": state}, "It is back in the inbox." if state == "open" else marked
    )


def _listing_lines(listing: "Listing", state: str) -> Iterator[str]:
    for taught in listing.changed:
        yield from _changed_lines(taught)
    for item in listing.items:
        yield f"{item.id}  {item.question}\n{'':12}{_counts(item)}"
    if not (listing.items or listing.changed):
        yield "Nothing is waiting." if state == "open" else "There are no such items."
    elif listing.items and state == "open":
        yield "\nSee one with: postilla inbox show ID"
    if listing.hidden:
        yield f"Questions about documents outside your groups (see --group): {listing.hidden}."
    if listing.older:
        yield f"Older questions, which come up as these are dealt with: {listing.older}."


def _changed_lines(taught: "TaughtAnswer") -> Iterator[str]:
    yield f"{taught.id}  {taught.question}"
    yield f"{'':14}Taught answer in {one_line(taught.source)}: {taught.state}"
    yield f"{'':14}Was: {_flat(taught.quote)}"
    if taught.successor:
        yield f"{'':14}Now: {_flat(taught.successor.quote)}"
        yield f"{'':14}Accept it with: postilla inbox teach {taught.id}\n"
    else:
        yield f"{'':14}Choose a passage from `inbox show`, or `teach forget {taught.id}`.\n"


def _item_lines(item: "Item") -> Iterator[str]:
    yield f"{item.question}\n{_counts(item)}"
    yield from (f"Also asked: {one}" for one in item.others)
    yield from (f"Comment: {one}" for one in item.comments)
    yield f"\nThe answer was: {item.given.outcome}"
    if item.given.written:
        yield f"   {item.given.written}"
    for one in item.given.quotes:
        yield f"   {_place(one.source, one.section)}: {_flat(one.quote)}"


def _counts(item: "Item") -> str:
    reasons = {"refused": item.refused, "unsure": item.unsure, "voted down": item.voted_down}
    people = f"{item.people} {'person' if item.people == 1 else 'people'}"
    told = (f"{count} {reason}" for reason, count in reasons.items() if count)
    return ", ".join([people, *told, f"last on {item.last_asked}"])


def _report_lines(report: "Report") -> Iterator[str]:
    total = report.total
    yield f"Questions from {report.since} to {report.until}: {total.questions}"
    if not report.log_days:
        yield "The log is switched off, so new questions are not counted."
    if total.questions:
        yield f"Votes: {total.voted_up} up, {total.voted_down} down"
        yield f"Taught answers: {total.taught}"
        yield f"\n{report.by.title():10}   Sure  Unsure  Refused"
        most = max(one.questions for one in report.periods)
        for one in (one for one in report.periods if one.questions):
            parts = zip("█▒░", (one.sure, one.unsure, one.refused), strict=True)
            bar = "".join(mark * round(_BAR * count / max(most, _BAR)) for mark, count in parts)
            yield f"{one.start} {one.sure:6} {one.unsure:7} {one.refused:8}  {bar}"
        yield f"{'All':10} {total.sure:6} {total.unsure:7} {total.refused:8}"
    yield from _cited_lines("Commonest subjects", report.subjects)
    if report.gaps:
        yield "\nGaps, by the people who asked"
    for gap in report.gaps:
        yield f"{gap.people:6}  {gap.question}{'  (not covered)' * gap.not_covered}"
    yield from _cited_lines("Most cited", report.most_cited)
    yield from _cited_lines("Never cited", report.never_cited)


def _cited_lines(heading: str, places: Sequence["Cited"]) -> Iterator[str]:
    if places:
        yield f"\n{heading}"
    for one in places[:_LISTED]:
        yield f"{one.questions or '':6}  {_place(one.source, one.section)}"
    if len(places) > _LISTED:
        yield f"{'':8}and {len(places) - _LISTED} more, which --csv lists"


def _place(source: str, section: str) -> str:
    return one_line(", ".join(filter(None, (source, section))))


def _flat(text: str) -> str:
    return " ".join(text.split())
