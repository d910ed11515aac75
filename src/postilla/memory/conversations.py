"""Stored conversations. An id means something only together with its owner."""

import builtins
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import starmap, zip_longest
from typing import Any

from postilla.errors import NotFoundError
from postilla.memory.audiences import WITHHELD, Audiences, Clearance, Corpus
from postilla.memory.history import Thread, plain_summary
from postilla.memory.log import vote_name
from postilla.memory.records import Memory
from postilla.memory.secrets import masked
from postilla.memory.values import clip, now, storable
from postilla.store import erasure
from postilla.store.conversations import ConversationRows
from postilla.store.database import Database, Row
from postilla.types import Answer, Asker, Citation, Claim, Fact, Link, Message, Nearby, Notice

_SUMMARY_CHARS = 1600


@dataclass(frozen=True, slots=True)
class Turn:
    question: str
    answer: dict[str, Any]  # as Answer.to_dict() gives it
    created_at: str
    vote: str | None

    def as_answer(self) -> Answer:
        stored = dict(self.answer)
        notices = zip_longest(stored["notices"], stored.pop("notice_codes", ()))
        values: dict[str, Any] = {
            "citations": tuple(
                Citation(**one | {"links": tuple(Link(**link) for link in one["links"])})
                for one in stored["citations"]
            ),
            "claims": tuple(_claim(**one) for one in stored["claims"]),
            "nearest": tuple(Nearby(**one) for one in stored["nearest"]),
            "memories": tuple(Fact(**one) for one in stored["memories"]),
            "notices": tuple(starmap(Notice.restored, notices)),
            "key_words": tuple(stored["key_words"]),
        }
        return Answer(**stored | values)


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    title: str
    created_at: str
    updated_at: str
    length: int  # in turns
    summary: str = ""
    turns: tuple[Turn, ...] = ()  # empty in a list of conversations
    unanswered: str | None = None  # a last question that is being answered, or was interrupted

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Conversations:
    def __init__(self, database: Database, asker: Asker, corpus: Corpus | None) -> None:
        self._database = database
        self._corpus = corpus
        self._asker = asker
        self._rows = ConversationRows(database, asker.tenant, asker.user)

    def list(self) -> builtins.list[Conversation]:
        """The latest first."""
        return [_conversation(row) for row in self._rows.all()]

    def get(self, id: str) -> Conversation:
        if (row := self._rows.find(storable(id))) is None:
            raise _not_found(id)
        stored, votes = self._rows.turns(row["id"]), self._rows.votes(row["id"])
        withheld = self._withheld(stored)
        answers = [_answer(turn, withheld) for turn in stored]
        known = self._memories([name for answer in answers for name in answer["memories"]])
        for answer in answers:
            used = (known[name] for name in answer["memories"] if name in known)
            answer["memories"] = [asdict(record.fact()) for record in used]
        turns = tuple(
            Turn(turn["question"], answer, turn["created_at"], vote_name(votes.get(answer["id"])))
            for turn, answer in zip(stored, answers, strict=True)
        )
        return _conversation(row, self._summary(row, stored, withheld), turns)

    def delete(self, id: str) -> None:
        """Erase the conversation with its summary, its long inputs and its log records."""
        with self._database.transaction():
            if not self._rows.delete(storable(id)):
                raise _not_found(id)
            erasure.note(self._database, self._asker.tenant, self._asker.user, id, now())
        self._database.scrub()

    def thread(self, id: str) -> Thread:
        """Empty for a new id."""
        if (row := self._rows.find(id)) is None:
            return Thread()
        stored = self._rows.turns(id)
        withheld = self._withheld(stored)
        numbered = [
            (turn["seq"], message)
            for turn in stored
            if turn["seq"] > row["summarised"]
            for message in self._messages(turn, withheld)
        ]
        turns, messages = zip(*numbered, strict=True) if numbered else ((), ())
        audiences: dict[str, Sequence[str]] = {}
        for turn in stored:
            if turn["seq"] not in withheld:
                audiences |= _audiences(turn)
        summary = self._summary(row, stored, withheld)
        return Thread(summary, row["summarised"], messages, turns, audiences)

    def begin(self, id: str, question: str) -> None:
        """Keep a question until `append` stores it with its answer, or the next one replaces it."""
        self._rows.begin(id, masked(storable(question)), now())

    def append(
        self,
        id: str,
        question: str,
        answer: Answer,
        tools: Sequence[Mapping[str, Any]],
        audiences: Audiences,
    ) -> None:
        """Memories are stored by id, and the question once, so that forgetting reaches them."""
        stored = answer.to_dict() | {"memories": [fact.id for fact in answer.memories]}
        del stored["question"]
        texts = json.dumps(stored), json.dumps(tools), json.dumps(audiences)
        self._rows.append(id, masked(storable(question)), *texts, now())

    def keep_summary(self, id: str, earlier: Thread, summary: str, last_turn: int) -> None:
        """It is dropped if another turn, or a `forget`, changed the summary meanwhile."""
        self._rows.set_summary(id, storable(summary), last_turn, earlier.summarised)

    def _withheld(self, turns: Sequence[Row]) -> set[int]:
        clearance = Clearance(self._asker, self._corpus)
        return {turn["seq"] for turn in turns if not clearance.allows_turn(turn)}

    def _summary(self, row: Row, turns: Sequence[Row], withheld: set[int]) -> str:
        """The stored one; or, if it covers a withheld answer, one made without that answer."""
        covered = [turn for turn in turns if turn["seq"] <= row["summarised"]]
        if withheld.isdisjoint(turn["seq"] for turn in covered):
            return str(row["summary"])
        messages = [message for turn in covered for message in self._messages(turn, withheld)]
        return plain_summary("", messages, _SUMMARY_CHARS)

    def _messages(self, turn: Row, withheld: set[int]) -> builtins.list[Message]:
        messages = [Message("user", turn["question"])]
        for call in json.loads(turn["tools"]):
            known = self._memories(call["memories"]).values()
            facts = "; ".join(record.content for record in known if record.status == "active")
            messages.append(Message("tool", f"{call['name']}: {facts or call['result']}"))
        return [*messages, Message("assistant", _answer(turn, withheld)["answer"])]

    def _memories(self, ids: Sequence[str]) -> dict[str, Memory]:
        if not ids:
            return {}
        from postilla.memory.vault import Vault

        return Vault(self._database, self._asker, "").named(ids)


def _not_found(id: str) -> NotFoundError:
    message = f"You have no conversation {id[:40]!r}. List them to see the ids."
    return NotFoundError(Notice(message, "no_conversation"))


def _answer(turn: Row, withheld: set[int]) -> dict[str, Any]:
    stored: dict[str, Any] = json.loads(turn["answer"])
    if turn["seq"] in withheld:
        names = {name: stored[name] for name in ("conversation", "id")}
        stored = Answer("", False, str(WITHHELD), notices=(WITHHELD,), **names).to_dict()
    return stored | {"question": turn["question"]}


def _audiences(turn: Row) -> Audiences:
    recorded = json.loads(turn["audiences"])
    if isinstance(recorded, dict):
        return recorded
    groups = sorted({group for audience in recorded for group in audience})  # format 1
    return {one["document"]: groups for one in json.loads(turn["answer"])["citations"]}


def _claim(reason_code: Mapping[str, Any] | None = None, **stored: Any) -> Claim:
    reason = stored.get("reason") and Notice.restored(stored["reason"], reason_code)
    stored |= {name: tuple(stored.get(name, ())) for name in ("labels", "quotes")}
    stored["reason"] = reason
    return Claim(**stored)


def _conversation(row: Row, summary: str = "", turns: tuple[Turn, ...] = ()) -> Conversation:
    title = clip(" ".join((row["title"] or row["unanswered"] or "").split()), 80)
    times = row["created_at"], row["updated_at"]
    return Conversation(row["id"], title, *times, row["length"], summary, turns, row["unanswered"])
