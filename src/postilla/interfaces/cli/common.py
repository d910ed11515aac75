"""What the commands share for reading input and writing output."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from postilla.errors import PostillaError, UnreadableFileError, UsageError
from postilla.text.markers import one_line, printable


def say(text: str = "", end: str = "\n") -> None:
    print(printable(text), end=end, flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def say_line(line: str) -> None:
    """For a line that may hold a file's name, which must not pass for a line of its own."""
    say(one_line(line))


def warn_line(line: str) -> None:
    warn(one_line(line))


def emit(value: Any) -> None:
    print(json.dumps(value), flush=True)


def run_batch(path: Path, handle: Callable[[dict[str, Any]], Mapping[str, Any]]) -> None:
    """Write one reply for each line. A line that is refused gets an `error`, and status 1."""
    failed = False
    for number, line in enumerate(_read(path, "a JSON Lines file").split("\n"), 1):
        if not line.strip():
            continue
        row = _parsed(line)
        try:
            if not isinstance(row, dict):
                row = {}
                raise UsageError("It is not a JSON object. Write one on each line.")
            reply = handle(row)
        except UsageError as error:
            warn(f"{path}, line {number}: {error}")
            reply, failed = {"error": str(error)}, True
        emit({**reply, "id": row.get("id", number)})
    if failed:
        raise typer.Exit(1)


def read_rows(file: Path) -> list[Any]:
    """The records of an export or of JSON Lines. A line that is not JSON gives None."""
    text = _read(file, "an export")
    whole = _parsed(text)
    if isinstance(whole, dict):
        whole = whole.get("memories", [whole])
    if isinstance(whole, list):
        return whole
    return [_parsed(line) for line in text.split("\n") if line.strip()]


def _read(path: Path, wanted: str) -> str:
    from postilla.text.decoding import decode

    try:
        return decode(sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes())
    except (OSError, UnreadableFileError) as error:
        reason = getattr(error, "strerror", None) or error
        raise PostillaError(f"Cannot read {path}: {reason}. Name {wanted}.") from None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


@contextmanager
def progress(
    first: str = "", *, every_seconds: int = 15, unit: str = ""
) -> Iterator[Callable[[str, float, int], None]]:
    """A bar on a terminal; elsewhere, a line now and then. A total of 0 hides the bar.

    `first` names a step to show until the first report comes. With a `unit`, the bar counts too.
    """
    due = time.monotonic() + every_seconds

    def write_line(step: str, done: float, total: int) -> None:
        nonlocal due
        if total and time.monotonic() > due:
            warn(f"{step.capitalize()}: {int(done)} of {total} {unit}".rstrip())
            due = time.monotonic() + every_seconds

    if not sys.stderr.isatty():
        yield write_line
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = [*Progress.get_default_columns(), *([MofNCompleteColumn()] if unit else [])]
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(first, total=None)

    def move_bar(step: str, done: float, total: int) -> None:
        bar.update(task, description=step.capitalize(), completed=done, total=total)
        bar.start() if total else bar.stop()

    try:
        if first:
            bar.start()
        yield move_bar
    finally:
        bar.stop()
