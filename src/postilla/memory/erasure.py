"""Removing a person's text: on request, and when its time is up."""

import datetime as dt
import json
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from postilla.memory.values import now, stamp
from postilla.store import erasure as stored
from postilla.store.database import Database, Row
from postilla.types import Asker

_EXPIRED_DAYS = 30  # an expired record stays visible to its owner for this long
CONSENT_DAYS = 7
# A clock that leaps further than the first is believed once it has run on for the second.
_LEAP_DAYS, _PROBATION_DAYS = 7, 3
_FORGOTTEN = "[forgotten]"


def purge(database: Database, asker: Asker) -> dict[str, int]:
    """Erase all that the user wrote in this tenant, shared notes included; count it by kind."""
    with database.transaction():
        counts = stored.delete_user(database, asker.tenant, asker.user)
        stored.note(database, asker.tenant, asker.user, None, now())
    database.scrub()
    return counts


def blank_out(database: Database, asker: Asker, contents: Sequence[str]) -> None:
    """Take forgotten sentences out of the asker's conversations and log.

    Otherwise history would hand the fact to the next answer. A policy's own words stay.
    """
    phrases = [words for text in contents if len(words := text.strip(" .!").split()) > 1]
    if not phrases:
        return
    phrases.sort(key=len, reverse=True)
    either = "|".join(r"\s+".join(map(re.escape, words)) for words in phrases)
    pattern = re.compile(rf"(?<!\w)(?:{either})(?!\w)", re.IGNORECASE)
    rewrite = partial(stored.rewrite, database, asker.tenant, asker.user)
    touched: set[int] = set()  # conversations

    def blanked(row: Row, *columns: str) -> dict[str, Any]:
        return {name: row[name] and pattern.sub(_FORGOTTEN, row[name]) for name in columns}

    def in_turn(row: Row) -> dict[str, Any]:
        if pattern.search(row["question"]):
            touched.add(row["conversation"])
        answer, changes = json.loads(row["answer"]), blanked(row, "question")
        reply = _blank_reply(pattern, answer["answer"], answer["mode"], answer["citations"])
        if reply != answer["answer"]:
            changes["answer"] = json.dumps(answer | {"answer": reply, "claims": []})
        return changes

    def in_conversation(row: Row) -> dict[str, Any]:
        # A summary may say it in other words. It is made again from the turns.
        is_stale = row["key"] in touched or pattern.search(row["summary"])
        return blanked(row, "unanswered") | ({"summary": "", "summarised": 0} if is_stale else {})

    def in_log(row: Row) -> dict[str, Any]:
        output = _blank_reply(pattern, row["output"], row["tool"], json.loads(row["sources"]))
        return blanked(row, "input", "comment") | {"output": output}

    with database.transaction():
        rewrite("turns", in_turn)
        rewrite("conversations", in_conversation)
        rewrite("offloads", lambda row: blanked(row, "content"))
        rewrite("log", in_log)


def _blank_reply(
    pattern: re.Pattern[str], text: str, mode: str | None, citations: Sequence[Mapping[str, Any]]
) -> str:
    """The text without the pattern, except where it quotes the citations."""
    if not pattern.search(text):
        return text
    written = [one.get(part) or "" for one in citations for part in ("quote", "section", "title")]
    in_policy = {found.casefold() for words in written for found in pattern.findall(words)}
    quotes = [re.escape(one["quote"]) for one in citations if one.get("quote")]
    spans = [found.span() for quote in quotes for found in re.finditer(quote, text)]

    def blank(found: re.Match[str]) -> str:
        # A language model may also have used the same words about the asker.
        is_quoted = mode == "extractive" and found[0].casefold() in in_policy
        is_quoted |= any(start <= found.start() and found.end() <= end for start, end in spans)
        return found[0] if is_quoted else _FORGOTTEN

    return pattern.sub(blank, text)


def sweep(database: Database, log_days: int) -> None:
    """Erase what has outlived its time. With nothing to erase, it seldom takes a write lock."""
    today = _believed_time(database)
    stored.delete_older(
        database,
        expired=_after(today, -_EXPIRED_DAYS),
        unconsented=_after(today, -CONSENT_DAYS),
        offloads=_after(today, -1),
        erasures=_after(today, -1),
        log=_after(today, -log_days),
    )


def _believed_time(database: Database) -> str:
    """The time by which to erase: now, unless the clock has leapt ahead and may come back."""
    moment, before = now(), stored.clock(database)
    believed, doubted = before
    if doubted and _after(doubted, _PROBATION_DAYS) <= moment:
        believed, doubted = doubted, None
    if believed is None or moment <= _after(believed, _LEAP_DAYS):
        believed, doubted = moment, None
    else:
        doubted = min(doubted or moment, moment)
    if (believed[:10], doubted) != ((before[0] or "")[:10], before[1]):
        stored.set_clock(database, believed, doubted)
    return believed


def _after(moment: str, days: int) -> str:
    return stamp(dt.datetime.fromisoformat(moment) + dt.timedelta(days=days))
