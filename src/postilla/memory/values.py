"""Times, ids and names, as they are stored."""

import datetime as dt
import os

from postilla.errors import UsageError
from postilla.text.markers import printable

_NAME_CHARS = 200


def stamp(moment: dt.datetime) -> str:
    """One width and one zone, so that comparing the strings compares the times."""
    return moment.astimezone(dt.UTC).isoformat(timespec="seconds")


def now(days: float = 0) -> str:
    return stamp(dt.datetime.now(dt.UTC) + dt.timedelta(days=days))


def read_time(value: object, name: str, *, end_of_day: bool = False) -> str:
    """An ISO date or time. Without a zone it is UTC."""
    try:
        moment = dt.datetime.fromisoformat(str(value))
        if end_of_day and len(str(value)) <= len("YYYY-MM-DD"):
            moment = moment.replace(hour=23, minute=59, second=59)
        return stamp(moment if moment.tzinfo else moment.replace(tzinfo=dt.UTC))
    except (ValueError, OverflowError):
        raise UsageError(f"{name} is {str(value)[:40]!r}. Write it as YYYY-MM-DD.") from None


def new_id() -> str:
    return os.urandom(6).hex()


def checked_name(name: object, kind: str) -> str:
    if not isinstance(name, str) or not name.strip() or len(name) > _NAME_CHARS:
        raise UsageError(f"Give the {kind} as text of 1 to {_NAME_CHARS} characters.")
    if printable(name) != name or "\n" in name:
        raise UsageError(f"The {kind} holds control characters. Leave them out.")
    return name


def storable(text: str) -> str:
    """The text without lone surrogates, which no database stores."""
    return text.encode("utf-8", "replace").decode()


def clip(text: str, chars: int) -> str:
    return text if len(text) <= chars else text[: chars - 1].rstrip() + "…"
