"""The commands that make a wrong answer right."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from postilla.interfaces.cli.common import emit, read_rows, warn
from postilla.interfaces.cli.options import Commands, CommonOptions
from postilla.text.markers import one_line

if TYPE_CHECKING:
    from postilla.service.teaching import TaughtAnswer, Teaching
    from postilla.store.lessons import Term

app = Commands(
    no_args_is_help=True, help="Tie questions to sentences, and staff's words to the documents'."
)

_STATES = {
    "waiting": "Not served yet: its document is not in force.",
    "expired": "Not served: its document is out of force.",
    "changed": "Not served: its words have changed.",
    "gone": "Not served: its words have gone.",
}


@app.command()
def answer(
    question: Annotated[str, typer.Argument(help="As staff would ask it.")],
    source: Annotated[str, typer.Option("--source", help="The file that answers it.")],
    quote: Annotated[str, typer.Option("--quote", help="The words that answer it.")],
    options: CommonOptions,
) -> None:
    """Answer this question, and others that mean the same, with these sentences."""
    with _teaching(options) as teaching:
        taught = teaching.answer(question, quote, source=source)
    options.show(taught.to_dict(), _answer_lines(taught))


@app.command()
def term(
    word: Annotated[str, typer.Argument(help="What staff say.")],
    meaning: Annotated[str, typer.Argument(help="What the documents call it.")],
    options: CommonOptions,
) -> None:
    """Read staff's word in a question as the documents' word."""
    with _teaching(options) as teaching:
        taught = teaching.term(word, meaning)
    options.show(asdict(taught), _term_line(taught))


@app.command("list")
def list_taught(options: CommonOptions) -> None:
    """Show what was taught, and which answers have lost their words."""
    with _teaching(options) as teaching:
        answers, terms = teaching.answers(), teaching.terms()
        hidden = teaching.count() - len(answers)
    listed = {"answers": [one.to_dict() for one in answers], "terms": list(map(asdict, terms))}
    options.show(
        listed | {"hidden": hidden},
        [*map(_answer_lines, answers), *map(_term_line, terms)],
        "Nothing is taught. See `postilla teach answer --help`.",
    )
    _mention(hidden)


@app.command()
def forget(
    id: Annotated[str, typer.Argument(help="From `teach list`.")], options: CommonOptions
) -> None:
    """Drop a taught answer or term."""
    with _teaching(options) as teaching:
        teaching.forget(id)
    options.show({"forgotten": id}, f"Forgot {id}.")


@app.command()
def export(options: CommonOptions) -> None:
    """Print all that was taught, as JSON Lines for `teach import` and for `eval`."""
    with _teaching(options) as teaching:
        lines = teaching.export()
        hidden = teaching.count() - sum("question" in line for line in lines)
    for value in [lines] if options.as_json else lines:
        emit(value)
    _mention(hidden)


@app.command("import")
def import_taught(
    file: Annotated[Path, typer.Argument(help="An export, or - for stdin.")], options: CommonOptions
) -> None:
    """Teach each line of an export."""
    lines = read_rows(file)
    with _teaching(options) as teaching:
        done = teaching.restore(lines)
    options.show(
        asdict(done),
        f"Answers taught: {done.answers}. Terms: {done.terms}. Left out: {len(done.failed)}.",
    )
    for reason in done.failed:
        warn(reason)
    if done.failed:
        raise typer.Exit(1)


@contextmanager
def _teaching(options: CommonOptions) -> Iterator["Teaching"]:
    with options.open() as service:
        yield service.administration(options.asker).teaching


def _answer_lines(taught: "TaughtAnswer") -> str:
    lines = [_quoted(taught.quote, taught.source, taught.section)]
    lines += [_STATES[taught.state]] if taught.state in _STATES else []
    if after := taught.successor:
        lines.append(f"Likely successor: {_quoted(after.quote, after.source, after.section)}")
    return "\n    ".join([f"{taught.id}  {taught.question}", *lines])


def _quoted(quote: str, *place: str) -> str:
    return f"“{' '.join(quote.split())}” ({one_line(' · '.join(filter(None, place)))})"


def _term_line(taught: "Term") -> str:
    return f"{taught.id}  “{taught.word}” means “{taught.meaning}”"


def _mention(hidden: int) -> None:
    if hidden:
        warn(f"Answers left out: {hidden}. Their documents are limited to groups; add --group.")
