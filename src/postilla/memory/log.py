"""A record of every question, search, tool call, model call and memory write."""

import builtins
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from postilla.errors import NotFoundError, StoreError, UsageError
from postilla.memory.audiences import WITHHELD, Audiences, Clearance, Corpus
from postilla.memory.secrets import masked
from postilla.memory.values import clip, now, read_time, storable
from postilla.store.database import Database, Row
from postilla.store.log import LoggedAnswers, LogRows, typed_questions
from postilla.text.terms import words
from postilla.types import Asker, Hits, Notice

if TYPE_CHECKING:
    from postilla.memory.feedback import Feedback, Gap
    from postilla.models.suite import Models

ACTIONS = ("question", "recall", "search", "tool", "model", "memory", "answer", "error")
_INPUT_CHARS, _OUTPUT_CHARS = 8000, 1000
COMMENT_CHARS = 1000


@dataclass(frozen=True, slots=True)
class Event:
    """One step, before it is stored. Memories appear by id alone, so that they can be forgotten."""

    action: str
    tool: str | None = None
    input: str = ""
    output: str = ""
    sources: tuple[Mapping[str, Any], ...] = ()
    tokens: Mapping[str, int] = field(default_factory=dict)
    memories: tuple[str, ...] = ()
    audiences: Audiences = field(default_factory=dict)
    answered: bool | None = None
    time: str = field(default_factory=now)
    outcome: str | None = None  # an answer's, or "taught"

    @classmethod
    def of_search(cls, hits: Hits) -> "Event":
        sources = tuple(
            {"source": hit.source, "section": hit.section, "page": hit.page}
            | {"score": round(float(hit.score), 3), "ranks": dict(hit.ranks)}
            | {"document": hit.document.id}
            for hit in hits[:20]
        )
        audiences = {hit.document.id: hit.document.groups for hit in hits[:20]}
        return cls("search", None, hits.question, f"{len(hits)} hits", sources, audiences=audiences)


@dataclass(frozen=True, slots=True)
class Record:
    conversation: str | None
    answer: str | None  # the id shared by the steps of one answer
    step: int
    time: str
    user: str
    action: str
    tool: str | None
    input: str
    output: str
    sources: list[dict[str, Any]]
    tokens: dict[str, int]
    memories: list[str]
    answered: bool | None
    vote: str | None
    comment: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Log:
    """One asker's records. Administrators also get their tenant's feedback, without names."""

    def __init__(
        self,
        database: Database,
        asker: Asker,
        models: Callable[[], "Models"],
        corpus: Corpus | None,
        *,
        enabled: bool,
        masked: dict[object, Any],
    ) -> None:
        self._masked = masked
        self._corpus = corpus
        self._database = database
        self._asker = asker
        self._rows = LogRows(database, asker.tenant, asker.user)
        self._models = models
        self._enabled = enabled

    def write(
        self, events: Sequence[Event], conversation: str | None = None, answer: str | None = None
    ) -> None:
        if not self._enabled:
            return
        self._rows.add(
            [
                {"conversation": conversation, "answer": answer, "step": step} | _columns(event)
                for step, event in enumerate(events, 1)
            ]
        )

    def note(self, event: Event) -> None:
        """Record something that is already done, and is not undone by a failure to record it."""
        with suppress(StoreError):
            self.write([event])

    def filter(
        self,
        *,
        conversation: str | None = None,
        action: str | None = None,
        since: object = None,
        until: object = None,
        text: str | None = None,
        limit: int | None = 50,
    ) -> builtins.list[Record]:
        """The latest `limit` records that match, oldest first. Dates are ISO, and inclusive."""
        if action is not None and action not in ACTIONS:
            raise UsageError(f"There is no action {action[:40]!r}. Use {', '.join(ACTIONS)}.")
        if limit is not None and not 0 < limit < 2**31:
            raise UsageError(f"The limit is {limit}. Give a number from 1 up, or leave it out.")
        filters = {
            "conversation": conversation,
            "action": action,
            "since": since and read_time(since, "since"),
            "until": until and read_time(until, "until", end_of_day=True),
            "text": text,
        }
        return self._select({name: value for name, value in filters.items() if value}, limit)

    def export(self) -> builtins.list[Record]:
        return self.filter(limit=None)

    def explain(self, answer_id: str | None = None) -> builtins.list[Record]:
        """The steps behind an answer; by default, the latest."""
        if answer_id is None:
            latest = self.filter(action="answer", limit=1)
            answer_id = latest[0].answer if latest else None
        steps = self._select({"answer": answer_id}, None) if answer_id else []
        if not steps:
            raise _no_answer()
        return steps

    def vote(self, answer_id: str, up: bool | None, comment: str | None = None) -> None:
        """Judge one's own answer, and say why. None takes the vote and its comment back."""
        if len(comment := (comment or "").strip()) > COMMENT_CHARS:
            message = f"A comment has at most {COMMENT_CHARS:,} characters. Shorten it."
            raise UsageError(Notice(message, "too_big"))
        kept = _kept(comment, COMMENT_CHARS) if comment and up is not None else None
        if not self._rows.vote(storable(answer_id), up, kept):
            raise _no_answer()

    def gaps(self) -> builtins.list["Gap"]:
        """The tenant's refused and voted-down questions, grouped by meaning, largest first."""
        return self.feedback().gaps()

    def voted_up(self) -> builtins.list[dict[str, Any]]:
        """The tenant's voted-up answers, as lines for `postilla eval`."""
        return self.feedback().voted_up()

    def feedback(self) -> "Feedback":
        from postilla.memory.feedback import Feedback

        if not self._asker.admin:
            raise UsageError("Only an administrator sees other people's feedback. Ask one.")
        return Feedback(self._database, self._asker, self._corpus, self._models, self._masked)

    def is_not_covered(self, question: str, passages: Sequence[str], taught: bool) -> bool:
        """Whether an admin found that each of the passages fails to answer this very question.

        An answer that was `taught` after the finding overrules it.
        """
        asked = words(question)
        rejected = [
            one["quote"]
            for row in LoggedAnswers(self._database, self._asker.tenant).not_covered()
            if words(row["input"]) == asked and (not taught or row["outcome"] == "taught")
            for one in json.loads(row["sources"])
        ]
        return all(any(quote in passage for quote in rejected) for passage in passages)

    def _select(self, filters: Mapping[str, object], limit: int | None) -> builtins.list[Record]:
        rows = self._rows.latest({name: storable(str(v)) for name, v in filters.items()}, limit)
        clearance = Clearance(self._asker, self._corpus)
        records = [self._record(row, clearance) for row in reversed(rows)]
        # Searching a withheld wording would tell whether it holds the words.
        return [one for one in records if not ("text" in filters and one.input == WITHHELD)]

    def _record(self, row: Row, clearance: Clearance) -> Record:
        action, given, output = row["action"], row["input"], row["output"]
        sources = json.loads(row["sources"])
        if action == "search":
            sources = clearance.hits(row["audiences"], sources)
        elif not clearance.allows(row["audiences"], sources):
            output, sources = str(WITHHELD), []
        if action == "answer":
            given = wording(self._database, row, clearance) or str(WITHHELD)
        elif row["tool"] == "rewrite" and not clearance.allows_history(self._database, row):
            output = str(WITHHELD)
        elif action == "tool" and not clearance.allows_history(self._database, row):
            given = str(WITHHELD)
        return Record(
            **{name: row[name] for name in ("conversation", "answer", "step", "time", "user")},
            action=action,
            tool=row["tool"],
            input=given,
            output=output,
            sources=sources,
            tokens=json.loads(row["tokens"]),
            memories=json.loads(row["memories"]),
            answered=None if row["answered"] is None else bool(row["answered"]),
            vote=vote_name(row["vote"]),
            comment=row["comment"],
        )


def wording(database: Database, answer: Row, clearance: Clearance) -> str | None:
    """An answer record's question. None if a model rewrote it from turns that are withheld."""
    typed = typed_questions(database, answer["answer"])
    shown = answer["input"] in typed or clearance.allows_history(database, answer)
    return str(answer["input"]) if shown else None


def vote_name(vote: int | None) -> str | None:
    return None if vote is None else "up" if vote else "down"


def _columns(event: Event) -> dict[str, Any]:
    as_given = ("time", "action", "tool", "answered", "outcome")
    return {name: getattr(event, name) for name in as_given} | {
        "input": _kept(event.input, _INPUT_CHARS),
        "output": _kept(event.output, _OUTPUT_CHARS),
        "sources": json.dumps(event.sources),
        "tokens": json.dumps(dict(event.tokens)),
        "memories": json.dumps(event.memories),
        "audiences": json.dumps(event.audiences),
    }


def _kept(text: str, chars: int) -> str:
    return clip(masked(storable(text)), chars)


def _no_answer() -> NotFoundError:
    return NotFoundError(
        "Your log has no such answer. It may be older than log_days; list the log to see the ids."
    )
