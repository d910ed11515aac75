"""An answer's text with the bold and the colours of a terminal."""

import os
import re
import sys
from collections.abc import Iterator

from postilla.text.markers import printable
from postilla.types import Answer

_HEADING = "### "
_MARKER = re.compile(r"(?<!\\)\[doc-\d")
_BOLD = "\x1b[1m{}\x1b[22m"
_RED, _YELLOW, _MAGENTA = (f"\x1b[{code}m{{}}\x1b[39m" for code in (31, 33, 35))


def styled(text: str, answer: Answer) -> str:
    """The answer's text, or its last lines, made safe to print."""
    is_plain = not sys.stdout.isatty() or bool(os.environ.get("NO_COLOR"))
    shown = []
    for heading, lines in _sections(printable(text), answer):
        if heading is not None:
            shown.append(heading if is_plain else _BOLD.format(heading))
        shown += lines if is_plain else _painted(lines, answer, is_headed=heading is not None)
    return "\n".join(shown)


def _sections(text: str, answer: Answer) -> Iterator[tuple[str | None, list[str]]]:
    quoted = {line for citation in answer.citations for line in citation.quote.split("\n")}
    heading: str | None = None
    lines: list[str] = []
    for line in text.split("\n"):
        # A document's own line may begin like a heading.
        if line.startswith(_HEADING) and line not in quoted and not _MARKER.search(line):
            yield heading, lines
            heading, lines = line.removeprefix(_HEADING), []
        else:
            lines.append(line)
    yield heading, lines


def _painted(lines: list[str], answer: Answer, is_headed: bool) -> list[str]:
    """Postilla's own remark opens the answer, or stands under a heading where nothing is cited."""
    colour = _colour(answer)
    first = next((number for number, line in enumerate(lines) if line), 0)
    painted = [_emphasised(line, answer) for line in lines]
    cited = lines if is_headed else lines[first : first + 1]
    if colour and any(lines) and not any(map(_MARKER.search, cited)):
        painted[first] = colour.format(lines[first])
    return painted


def _colour(answer: Answer) -> str | None:
    if answer.conflict:
        return _MAGENTA
    return {"unsure": _YELLOW, "refused": _RED}.get(answer.outcome)


def _emphasised(line: str, answer: Answer) -> str:
    if not answer.key_words:
        return line
    choices = "|".join(map(re.escape, sorted(answer.key_words, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?<!doc-)({choices})(?!\w)", _BOLD.format(r"\1"), line)
