"""Labelled questions, and the checks on one as a file gives it."""

import difflib
import json
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from postilla.errors import UsageError
from postilla.service.request import checked_history
from postilla.types import Message

FIELDS = ("id", "question", "answerable", "history", "answers", "evidence", "source", "quote")
_YES = ("true", "yes", "y", "1", "1.0", "t", "x", "vero", "sì", "si")
_NO = ("false", "no", "n", "0", "0.0", "f", "falso")


@dataclass(frozen=True, slots=True)
class Evidence:
    """A file, and words in it, that answer a question. With no quote, any part of it counts."""

    source: str
    quote: str | None = None
    grade: int = 1  # BEIR's degrees of relevance


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    text: str
    evidence: tuple[Evidence, ...] = ()  # empty: the documents do not answer it
    history: tuple[Message, ...] = ()

    @property
    def answerable(self) -> bool:
        return bool(self.evidence)


def question_of(row: Mapping[str, Any], default_id: str) -> Question:
    """Raises ValueError with the cause and the next step."""
    check_spelling(row)
    text = row.get("question")
    if not isinstance(text, str) or not any(char.isalnum() for char in text):
        raise ValueError('the "question" is missing or empty. Write it in words.')
    answerable, evidence = _switch(row.get("answerable")), _evidence(row)
    if answerable and not evidence:
        raise ValueError(
            "the question has no evidence. Name the source file that answers it, "
            "or set answerable to false."
        )
    try:
        history = checked_history(_unpacked(row.get("history"), "history"))
    except UsageError as error:
        raise ValueError(f"the history cannot be read. {error}") from None
    name = "" if row.get("id") is None else _clean(str(row["id"]))
    return Question(name or default_id, _clean(text), evidence if answerable else (), history)


def check_spelling(names: Iterable[str]) -> None:
    """Rejects a near miss of a field's name. Other unknown fields are the user's own notes.

    A mistyped `quote` would otherwise let any part of the file count as the answer.
    """
    given = set(names)
    for name in given.difference(FIELDS):
        near = difflib.get_close_matches(name.lower(), FIELDS, 1, 0.8)
        if near and near[0] not in (*given, "answers"):
            raise ValueError(f"{name!r} is not a known field. Did you mean {near[0]!r}?")


def _switch(value: object) -> bool:
    word = "" if value is None else str(value).strip().lower()
    if word and word not in (*_YES, *_NO):
        raise ValueError(f"answerable is {value!r}. Write true or false.")
    return word not in _NO


def _evidence(row: Mapping[str, Any]) -> tuple[Evidence, ...]:
    labels = _unpacked(row.get("evidence"), "evidence") or []
    labels = list(labels) if isinstance(labels, list) else [labels]
    if row.get("source") or row.get("quote"):
        labels.append({"source": row.get("source"), "quote": row.get("quote")})
    return tuple(map(_label, labels))


def _label(label: object) -> Evidence:
    problem = ValueError(
        'the evidence names no file. Give its "source", and the "quote" if there is one.'
    )
    if not isinstance(label, dict):
        raise problem
    check_spelling(label)
    source, quote = label.get("source"), label.get("quote")
    if not isinstance(source, str) or not source.strip() or not isinstance(quote, str | None):
        raise problem
    return Evidence(_clean(source), _clean(quote or "") or None)


def _unpacked(value: Any, field: str) -> Any:
    """The value, parsed as JSON if it is text, which is how a CSV cell holds a list."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value) if value.strip() else None
    except (ValueError, RecursionError):
        plain = " Or use the fields source and quote." if field == "evidence" else ""
        raise ValueError(f"the {field} is not a JSON list. Write it as one.{plain}") from None


def _clean(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.replace("\u200b", "").split()))
