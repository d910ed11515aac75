"""What a tenant's answers say about its policies, as an administrator may see it.

Every question and comment that leaves this module is masked, and none carries a user's name.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from postilla.errors import NotFoundError
from postilla.memory.audiences import Clearance, Corpus
from postilla.memory.log import wording
from postilla.memory.masking import Masker, without_gaps
from postilla.memory.values import clip, storable
from postilla.store.database import Database, Row
from postilla.store.log import LoggedAnswers, Review
from postilla.text.terms import words
from postilla.types import Asker, Notice

if TYPE_CHECKING:
    from postilla.models.suite import Models

LATEST = 500  # answers that are grouped; each distinct question costs a few embeddings
_SAME_MATTER = 0.72
_SHOWN_CHARS = 1000
_MOST_KEPT = 5000  # masked texts and their vectors
_SHOWN_COMMENTS = 10


@dataclass(frozen=True, slots=True)
class Gap:
    question: str  # the commonest wording
    count: int
    refused: int
    voted_down: int
    questions: tuple[str, ...]
    last_asked: str  # the day alone, since a time could tell who asked

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Quote:
    document: str
    source: str
    section: str
    page: int | None
    quote: str


@dataclass(frozen=True, slots=True)
class Given:
    """What a question was answered."""

    outcome: str  # "sure", "taught", "unsure" or "refused"
    quotes: tuple[Quote, ...]
    written: str | None  # a language model's words, unless they drew on the asker's memory


@dataclass(frozen=True, slots=True)
class Item:
    """Questions of like meaning that were refused, unsure or voted down."""

    id: str
    question: str  # the commonest wording
    wording: str  # that question as it would be taught: without sentences that are all mask
    people: int
    times: int
    refused: int
    unsure: int
    voted_down: int
    last_asked: str  # the day alone
    others: tuple[str, ...]  # every other wording, since a review settles them too
    comments: tuple[str, ...]
    given: Given  # to `question`: the last answer that was voted down, else the last


class Group(dict[str, list[Row]]):
    """Log rows by their masked question, the commonest first."""

    @property
    def rows(self) -> list[Row]:
        return sorted((row for own in self.values() for row in own), key=lambda row: -row["seq"])

    @property
    def people(self) -> int:
        return _people(self.rows)


class Feedback:
    """It caches what the admin may see, so make one for each request.

    `kept` outlives it, and holds the work of the models.
    """

    def __init__(
        self,
        database: Database,
        admin: Asker,
        corpus: Corpus | None,
        models: Callable[[], "Models"],
        kept: dict[object, Any],
    ) -> None:
        self._database, self._admin, self._corpus = database, admin, corpus
        self._models, self._kept = models, kept
        self.answers = LoggedAnswers(database, admin.tenant)
        self.clearance = Clearance(admin, corpus, is_own=False)

    def gaps(self) -> list[Gap]:
        found = []
        for group in self.grouped(self.answers.latest("gaps", LATEST)):
            item = self.item(group)
            counts = (item.times, item.refused, item.voted_down)
            found.append(Gap(item.question, *counts, tuple(group), item.last_asked))
        return sorted(found, key=lambda gap: -gap.count)

    def voted_up(self) -> list[dict[str, Any]]:
        lines = {}
        for row in reversed(self.answers.latest("voted_up")):
            cited = json.loads(row["sources"]) if row["answered"] else []
            if self.clearance.allows(row["audiences"], cited) and self._question(row):
                lines[row["input"]] = {
                    "id": row["answer"],
                    "question": self._question(row),
                    "answerable": bool(row["answered"]),
                    "evidence": [{"source": one["source"], "quote": one["quote"]} for one in cited],
                }
        return list(lines.values())

    def waiting(self) -> list[Row]:
        """The rows of the inbox. To refuse what is known not to be covered is no fault."""
        known = {tuple(words(row["input"])) for row in self.answers.not_covered()}
        return [
            row
            for row in self.answers.latest("open", LATEST)
            if row["answered"] or row["vote"] == 0 or tuple(words(row["input"])) not in known
        ]

    def settled(self, review: Review) -> list[Group]:
        """Each as it was when it was settled."""
        by_item: dict[str, list[Row]] = {}
        for row in self.answers.latest(review, LATEST):
            by_item.setdefault(row["review_item"], []).append(row)
        return _largest_first(filter(None, map(self._by_question, by_item.values())))

    def grouped(self, rows: Iterable[Row]) -> list[Group]:
        """Those that the admin may see, by meaning. Those that most people asked come first."""
        from postilla.memory.meaning import group

        if not (asked := self._by_question(rows)):
            return []
        questions = list(asked)
        vectors = np.array([self._vector(question) for question in questions])
        return _largest_first(
            Group({questions[index]: asked[questions[index]] for index in members})
            for members in group(questions, vectors, self._models().embedder, _SAME_MATTER)
        )

    def find(self, id: str) -> Group:
        """An open item, without what was asked after the admin was given its id."""
        for group in self.grouped(self.waiting()):
            if last := next((row["seq"] for row in group.rows if _id_of(row) == id), None):
                return self._by_question(row for row in group.rows if row["seq"] <= last)
        message = "The inbox has no such item. It may have been dealt with; list the inbox again."
        raise NotFoundError(Notice(message, "not_found"))

    def reopen(self, id: str) -> None:
        if not self.answers.reopen(storable(id)):
            message = "Nothing was settled under that id. See `postilla inbox --state dismissed`."
            raise NotFoundError(Notice(message, "not_found"))

    def item(self, group: Group) -> Item:
        rows, (question, *others) = group.rows, group
        comments = dict.fromkeys(row["comment"] for row in rows if row["comment"])
        return Item(
            rows[0]["review_item"] or _id_of(rows[0]),
            question,
            without_gaps(question),
            group.people,
            len(rows),
            sum(row["result"] == "refused" for row in rows),
            sum(row["result"] == "unsure" for row in rows),
            sum(row["vote"] == 0 for row in rows),
            max(row["time"] for row in rows)[:10],
            tuple(others),
            tuple(map(self._masked, list(comments)[:_SHOWN_COMMENTS])),
            self._given(max(group[question], key=lambda row: (row["vote"] == 0, row["seq"]))),
        )

    def _given(self, row: Row) -> Given:
        if not row["answered"]:  # its text names the nearest documents, which may be restricted
            return Given("refused", (), None)
        quotes = tuple(
            Quote(*(one[name] for name in ("document", "source", "section", "page", "quote")))
            for one in json.loads(row["sources"])
        )
        written = None
        if row["tool"] == "llm" and not json.loads(row["memories"]):
            text = row["output"]
            written = self._masked(text.partition(") ")[2] if text[:11] == "(confidence" else text)
        return Given(row["result"], quotes, written)

    def _by_question(self, rows: Iterable[Row]) -> Group:
        asked: dict[str, list[Row]] = {}
        for row in rows:
            # A question about a restricted document gives away some of what it says.
            is_shown = not row["answered"] or self.clearance.allows(
                row["audiences"], json.loads(row["sources"])
            )
            if is_shown and (question := self._question(row)):
                asked.setdefault(question, []).append(row)
        return Group(sorted(asked.items(), key=lambda pair: (-_people(pair[1]), -len(pair[1]))))

    def _question(self, row: Row) -> str | None:
        question = wording(self._database, row, self.clearance)
        return question and self._masked(question)

    def _masked(self, text: str) -> str:
        text = clip(" ".join(text.split()), _SHOWN_CHARS)
        key = (self._admin.tenant, self._admin.groups, hashlib.sha256(text.encode()).digest())
        return str(self._once(key, lambda: self._masker.masked(text)))

    def _vector(self, question: str) -> np.ndarray:
        models = self._models()
        key = (models.names.embedder, question)
        return np.asarray(self._once(key, lambda: models.embedder.embed_queries([question])[0]))

    def _once(self, key: object, work: Callable[[], object]) -> object:
        if len(self._kept) > _MOST_KEPT:
            self._kept.clear()
        if (value := self._kept.get(key)) is None:
            value = self._kept[key] = work()
        return value

    @cached_property
    def _masker(self) -> Masker:
        corpus, admin = self._corpus, self._admin
        return Masker(
            self._models,
            lambda found: corpus.uses(admin, found) if corpus else set(),
            self.answers.users(),
        )


def _id_of(row: Row) -> str:
    """Not the answer's own id, which its asker knows and may have passed on."""
    return hashlib.sha256(f"{row['seq']} {row['answer']}".encode()).hexdigest()[:10]


def _people(rows: Sequence[Row]) -> int:
    return len({row["user"] for row in rows})


def _largest_first(groups: Iterable[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: (-group.people, -len(group.rows)))
