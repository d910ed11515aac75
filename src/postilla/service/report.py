"""How a tenant's questions fared, counted from the log. It names no one."""

import datetime as dt
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from postilla.errors import UsageError
from postilla.memory.feedback import LATEST, Feedback
from postilla.memory.values import now, read_time
from postilla.service.parts import Parts
from postilla.service.people import People
from postilla.store.database import Row
from postilla.text.delimited import spreadsheet
from postilla.types import Asker, Filters

Step = Literal["day", "week", "month"]
_USUAL_DAYS, _MOST_PERIODS, _TOP = 30, 1000, 20
_COUNTS = ("questions", "sure", "taught", "unsure", "refused", "voted_up", "voted_down")
_HEADINGS = {
    "en": ("table", "name", "source", *_COUNTS, "people"),
    "it": (
        "tabella", "nome", "fonte", "domande", "sicure", "insegnate", "incerte", "senza risposta",
        "utili", "non utili", "persone",
    ),
}  # fmt: skip
_TABLES = {
    "en": ("total", "period", "subject", "gap", "not covered", "cited", "never cited"),
    "it": ("totale", "periodo", "argomento", "lacuna", "non previsto", "citato", "mai citato"),
}


@dataclass(frozen=True, slots=True)
class Tally:
    start: str
    questions: int
    sure: int
    taught: int  # of the sure ones
    unsure: int
    refused: int
    voted_up: int
    voted_down: int


@dataclass(frozen=True, slots=True)
class Cited:
    """A document, or one section of it."""

    document: str
    source: str
    title: str
    section: str = ""
    questions: int = 0


@dataclass(frozen=True, slots=True)
class OpenQuestion:
    question: str
    people: int
    questions: int
    not_covered: bool  # an administrator has confirmed it


@dataclass(frozen=True, slots=True)
class Report:
    since: str
    until: str
    by: Step
    log_days: int  # how far back the log goes; 0 if it is switched off
    total: Tally
    periods: tuple[Tally, ...]
    subjects: tuple[Cited, ...]  # the sections that gave most sure answers
    gaps: tuple[OpenQuestion, ...]
    most_cited: tuple[Cited, ...]
    never_cited: tuple[Cited, ...]  # of the documents in force

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_csv(self, language: Literal["en", "it"] = "en") -> bytes:
        """One table, whose first column tells the parts apart. Italian Excel wants semicolons."""
        width = len(_HEADINGS[language])
        rows = ([*row, *[""] * (width - len(row))] for row in self._rows(_TABLES[language]))
        return spreadsheet([_HEADINGS[language], *rows], ";" if language == "it" else ",")

    def _rows(self, tables: Sequence[str]) -> Iterator[Sequence[object]]:
        total, period, subject, gap, not_covered, cited, never = tables
        yield total, f"{self.since} – {self.until}", "", *(getattr(self.total, n) for n in _COUNTS)
        for tally in self.periods:
            yield period, tally.start, "", *(getattr(tally, name) for name in _COUNTS)
        for one in self.gaps:
            table = not_covered if one.not_covered else gap
            yield table, one.question, "", one.questions, *[""] * (len(_COUNTS) - 1), one.people
        places = {subject: self.subjects, cited: self.most_cited, never: self.never_cited}
        for table, own in places.items():
            yield from ((table, at.section or at.title, at.source, at.questions) for at in own)


def report(
    parts: Parts, people: People, admin: Asker, since: object, until: object, by: Step | None
) -> Report:
    """Days are in UTC. The counts cover the tenant; names come only from the admin's documents."""
    last = _day(until or now(), "until")
    first = _day(since, "since") if since else _before(last, _USUAL_DAYS - 1)
    if first > last:
        raise UsageError(f"since is {first}, which is after {last}. Give an earlier day.")
    days = (last - first).days
    by = by or ("day" if days <= 45 else "week" if days <= 300 else "month")
    starts = _starts(first, last, by)

    parts.checked_manifest()
    feedback = people.log(admin).feedback()
    span = read_time(first, "since"), read_time(last, "until", end_of_day=True)
    rows = feedback.answers.between(*span)
    periods: dict[dt.date, list[Row]] = {start: [] for start in starts}
    for row in rows:
        periods[max(first, _start_of(dt.date.fromisoformat(row["time"][:10]), by))].append(row)

    with parts.index.browsing(admin) as view:
        visible = {document.id: document for document in view.documents()}
    with parts.index.searching(admin, Filters()) as view:
        in_force = sorted(view.documents(), key=lambda document: document.source)
    documents, sections = Counter[str](), Counter[tuple[str, str]]()
    for row in rows:
        cited = json.loads(row["sources"])
        if cited and feedback.clearance.allows(row["audiences"], cited):
            documents.update({one["document"] for one in cited} & visible.keys())
            if row["result"] != "unsure" and cited[0]["document"] in visible:
                sections[cited[0]["document"], cited[0]["section"]] += 1

    def place(id: str, section: str, count: int) -> Cited:
        return Cited(id, visible[id].source, visible[id].title, section, count)

    return Report(
        str(first),
        str(last),
        by,
        parts.settings.log_days if parts.settings.log else 0,
        _tally(first, rows),
        tuple(_tally(start, own) for start, own in periods.items()),
        tuple(place(*where, count) for where, count in sections.most_common(_TOP)),
        _gaps(feedback, *span),
        tuple(place(id, "", count) for id, count in documents.most_common(_TOP)),
        tuple(Cited(d.id, d.source, d.title) for d in in_force if d.id not in documents),
    )


def _gaps(feedback: Feedback, since: str, until: str) -> tuple[OpenQuestion, ...]:
    """What was refused or found not to be covered, and has not been taught or dismissed."""
    return tuple(
        OpenQuestion(
            next(iter(group)),
            group.people,
            len(group.rows),
            any(row["review"] for row in group.rows),
        )
        for group in feedback.grouped(feedback.answers.unanswered(since, until, LATEST))[:_TOP]
    )


def _tally(start: dt.date, rows: Sequence[Row]) -> Tally:
    results, votes = Counter(row["result"] for row in rows), Counter(row["vote"] for row in rows)
    return Tally(
        str(start), len(rows), results["sure"] + results["taught"], results["taught"],
        results["unsure"], results["refused"], votes[1], votes[0],
    )  # fmt: skip


def _day(value: object, name: str) -> dt.date:
    return dt.date.fromisoformat(read_time(value, name)[:10])


def _before(day: dt.date, days: int) -> dt.date:
    return dt.date.fromordinal(max(day.toordinal() - days, 1))


def _start_of(day: dt.date, by: Step) -> dt.date:
    return _before(day, {"day": 0, "week": day.weekday(), "month": day.day - 1}[by])


def _starts(first: dt.date, last: dt.date, by: Step) -> list[dt.date]:
    """The first period begins on the first day, even in the middle of a week."""
    if by not in ("day", "week", "month"):
        raise UsageError("A report counts by day, week or month. Give one of them.")
    starts = [_start_of(last, by)]
    while starts[-1] > first:
        if len(starts) == _MOST_PERIODS:
            raise UsageError(f"That is over {_MOST_PERIODS:,} {by}s. Give a shorter time.")
        starts.append(_start_of(_before(starts[-1], 1), by))
    return [first, *starts[-2::-1]]
