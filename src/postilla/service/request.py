"""A request on its way through the stages: what it holds, the checks on its input, and its timing.

The checks run before any model is loaded, so a mistake is reported at once.
"""

import time
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from postilla.errors import UsageError
from postilla.settings import Settings
from postilla.text.markers import printable
from postilla.types import Asker, Case, Fact, Filters, Message, Notice, Tool


@dataclass(frozen=True)
class Request:
    question: str
    asker: Asker
    filters: Filters = field(default_factory=Filters)
    history: tuple[Message, ...] = ()
    standalone: str | None = None  # the question, rewritten to need no history
    facts: tuple[Fact, ...] = ()
    cases: tuple[Case, ...] = ()  # what the judge is told of the asker
    tools: tuple[Tool, ...] = ()
    instructions: str = ""  # added to the language model's system prompt


class Stopwatch:
    """Times the stages of one request."""

    def __init__(self) -> None:
        self._started = self._last = time.perf_counter()
        self._laps: dict[str, float] = {}

    def lap(self, stage: str) -> None:
        """Count the time since the last lap towards `stage`."""
        now = time.perf_counter()
        self._laps[stage] = self._laps.get(stage, 0.0) + now - self._last
        self._last = now

    def milliseconds(self) -> dict[str, float]:
        laps = self._laps | {"total": time.perf_counter() - self._started}
        return {stage: round(1000 * seconds, 1) for stage, seconds in laps.items()}


def checked_text(text: object, noun: str, settings: Settings) -> str:
    if not isinstance(text, str) or not any(char.isalnum() for char in text):
        message = f"The {noun} is empty. Write it in words, inside quotes."
        raise UsageError(Notice(message, "question_empty"))
    if len(text) > (limit := settings.max_question_chars):
        message = (
            f"The {noun} has {len(text):,} characters, and the limit is {limit:,}. "
            "Shorten it, or raise max_question_chars."
        )
        raise UsageError(Notice(message, "question_too_long", limit=limit))
    return _clean(text).strip()


def checked_history(history: Sequence[Message | Mapping[str, Any]] | None) -> tuple[Message, ...]:
    """The history as Messages. System messages are dropped, so a caller cannot add instructions."""
    problem = UsageError('Write history as [{"role": "user" or "assistant", "content": "..."}].')
    if not isinstance(history, list | tuple | None):
        raise problem
    messages = []
    for entry in history or ():
        if isinstance(entry, Message):
            entry = {"role": entry.role, "content": entry.content}
        if not isinstance(entry, Mapping) or not isinstance(entry.get("content"), str):
            raise problem
        if entry.get("role") in ("user", "assistant", "tool"):
            messages.append(Message(entry["role"], _clean(entry["content"])))
        elif entry.get("role") not in ("system", "developer"):
            raise problem
    return tuple(messages)


def checked_filters(filters: Filters | None) -> Filters:
    filters = filters or Filters()
    if any(printable(text) != text for text in (filters.source or "", filters.section or "")):
        raise UsageError("A filter holds characters that are not text. Type it again.")
    return filters


def checked_passages(passages: object) -> list[str]:
    if not isinstance(passages, list | tuple) or not all(isinstance(p, str) for p in passages):
        raise UsageError("Give the passages as a list of texts.")
    return [_clean(passage) for passage in passages]


def _clean(text: str) -> str:
    return unicodedata.normalize("NFC", printable(text.replace("\r", " ")))
