"""Who may read a stored answer: those who may read its documents today.

Whatever reads a turn or a log record asks `Clearance.allows` before it shows the answer.
"""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol

from postilla.store.conversations import ConversationRows
from postilla.store.database import Database, Row
from postilla.types import Answer, Asker, Document, Notice

# The documents that a text drew on, by id, each with the groups that it had at the time.
Audiences = Mapping[str, Sequence[str]]
WITHHELD = Notice(
    "This drew on a document that has been removed, or that you may not see, so it is not shown.",
    "withheld",
)


class Corpus(Protocol):
    """The documents as they are today."""

    def visible(self, asker: Asker, ids: Collection[str] | None = None) -> Sequence[Document]: ...

    def holds(self, asker: Asker, quote: str) -> bool:
        """Whether a document that the asker may see has these very words."""

    def uses(self, asker: Asker, words: Collection[str]) -> set[str]:
        """Those of the words that stand, in some form, in a document that the asker may see."""


def audiences_of(answer: Answer, asker: Asker, shown: Audiences) -> Audiences:
    """`shown` is all that the answer's writer was given: search hits and earlier turns."""
    ids = {one.document for one in answer.citations} | {one.document for one in answer.nearest}
    # A model's sentence that no citation vouches for may repeat anything that the model read.
    if answer.mode == "llm" and any(claim.kind != "stated" for claim in answer.claims):
        ids |= shown.keys()
    return {id: shown.get(id, asker.groups) for id in sorted(ids)}


class Clearance:
    """What one reader may see now. It caches its findings, so make one for each request."""

    def __init__(self, asker: Asker, corpus: Corpus | None, *, is_own: bool = True) -> None:
        """`is_own` is false for a reader of other people's answers."""
        self._asker, self._corpus, self._is_own = asker, corpus, is_own
        self._visible: dict[str, bool] = {}
        self._held: dict[str, bool] = {}
        self._sources: set[str] | None = None

    def allows(self, audiences: str, named: Iterable[Mapping[str, Any]]) -> bool:
        """Whether the reader may see a stored text.

        `audiences` is the row's column, and `named` its citations. The reader must see each
        document today, and have a group that it had then, since the text may have changed too.
        A quote from a document that fails this, say after a rename, is enough if the same words
        stand in a document that they do see. For someone else's answer they need the group even
        then, as the question, the heading and a model's words tell more than the quote does.
        """
        recorded, quotes = json.loads(audiences), dict[str, list[str]]()
        for one in named:
            quotes.setdefault(one["document"], []).append(one.get("quote", ""))
        if isinstance(recorded, list):  # format 1 kept the groups without their documents
            if not all(map(self._belongs, recorded)):
                return False
            recorded = {}
        if not (self._is_own or all(map(self._belongs, recorded.values()))):
            return False
        ids = recorded.keys() | quotes.keys()
        self._look_up(ids)
        return all(
            (self._visible[id] and self._belongs(recorded.get(id, ())))
            or all(map(self._holds, quotes.get(id, [""])))
            for id in ids
        )

    def allows_turn(self, turn: Row) -> bool:
        answer = json.loads(turn["answer"])
        return self.allows(turn["audiences"], [*answer["citations"], *answer["nearest"]])

    def allows_history(self, database: Database, record: Row) -> bool:
        """Whether the reader may see every turn before a log record's.

        A model that rewrites a follow-up, or calls a tool, may repeat what those turns quoted.
        """
        rows = ConversationRows(database, record["tenant"], record["user"])
        for turn in rows.turns(record["conversation"]):
            if json.loads(turn["answer"])["id"] == record["answer"]:
                break
            if not self.allows_turn(turn):
                return False
        return True

    def hits(self, audiences: str, found: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Those of a search's logged hits that the reader may see."""
        recorded = json.loads(audiences)
        if isinstance(recorded, dict):
            self._look_up(recorded.keys())
            seen = {id for id in recorded if self._visible[id] and self._belongs(recorded[id])}
            return [hit for hit in found if hit["document"] in seen]
        if self._sources is None:  # format 1 named a hit by its path alone
            documents = self._corpus.visible(self._asker) if self._corpus else ()
            self._sources = {document.source for document in documents}
        belongs = all(map(self._belongs, recorded))
        return [hit for hit in found if belongs and hit["source"] in self._sources]

    def _belongs(self, groups: Sequence[str]) -> bool:
        return not groups or not set(groups).isdisjoint(self._asker.groups)

    def _look_up(self, ids: Collection[str]) -> None:
        if new := [id for id in ids if id not in self._visible]:
            found = self._corpus.visible(self._asker, new) if self._corpus else ()
            self._visible |= dict.fromkeys(new, False) | {document.id: True for document in found}

    def _holds(self, quote: str) -> bool:
        if quote not in self._held:
            corpus = self._corpus
            self._held[quote] = bool(quote and corpus and corpus.holds(self._asker, quote))
        return self._held[quote]
