"""The questions that went badly, and what an administrator does about each."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from postilla.answer.features import Candidate
from postilla.answer.judge import judge
from postilla.answer.quote import SURE_WORDS
from postilla.answer.units import Unit, units_in
from postilla.errors import UsageError
from postilla.memory.feedback import LATEST, Feedback, Group, Item
from postilla.memory.masking import without_gaps
from postilla.memory.values import storable
from postilla.service.ask import HITS, ask
from postilla.service.parts import Parts
from postilla.service.people import People
from postilla.service.request import Request, Stopwatch, checked_text
from postilla.service.searching import Searcher
from postilla.service.taught import Taught
from postilla.service.teaching import TaughtAnswer, Teaching
from postilla.service.turn import Turn
from postilla.store.lessons import Lessons
from postilla.text.terms import words
from postilla.types import Answer, Asker, Citation, Excerpt

State = Literal["open", "not_covered", "dismissed"]
_PASSAGES = 5
_TRIED = 20  # wordings of one item; each costs a search


@dataclass(frozen=True, slots=True)
class Listing:
    items: tuple[Item, ...]  # those that most people asked come first
    changed: tuple[TaughtAnswer, ...] = ()  # taught answers whose words are not served
    hidden: int = 0  # questions about documents that this administrator may not see
    older: int = 0  # questions that come up once these are dealt with

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Passage:
    """A passage that an administrator may teach. It is short enough to be an answer whole."""

    document: str
    source: str
    title: str
    section: str
    page: int | None
    quote: str
    start: int
    sentences: tuple[Excerpt, ...]
    lead: str | None  # the table header or list lead-in that it stands under


@dataclass(frozen=True, slots=True)
class Mended:
    taught: TaughtAnswer
    left: int  # other wordings that the taught answer does not reach, which stay in the inbox


class Inbox:
    def __init__(self, parts: Parts, people: People, admin: Asker) -> None:
        self._parts, self._people, self._admin = parts, people, admin
        self._teaching = Teaching(parts, admin)

    def list(self, state: State = "open") -> Listing:
        if state not in ("open", "not_covered", "dismissed"):
            raise UsageError("The state is open, not_covered or dismissed. Give one of them.")
        feedback = self._feedback()
        if state != "open":
            return Listing(tuple(map(feedback.item, feedback.settled(state))))
        rows = feedback.waiting()
        items = [feedback.item(group) for group in feedback.grouped(rows)]
        changed = [a for a in self._teaching.answers() if a.state not in ("active", "waiting")]
        # Mending a changed answer settles its question too, so that is listed once.
        listed = {tuple(words(one.question)) for one in changed}
        return Listing(
            tuple(one for one in items if one.others or tuple(words(one.wording)) not in listed),
            tuple(changed),
            len(rows) - sum(item.times for item in items),
            max(feedback.answers.count("open") - LATEST, 0),
        )

    def item(self, id: str) -> Item:
        feedback = self._feedback()
        return feedback.item(feedback.find(id))

    def passages(self, question: str) -> tuple[Passage, ...]:
        """The likeliest answers in the admin's documents, best first. Nothing is logged."""
        question = self._request(question).question
        searcher = self._searcher(question)
        search = searcher.for_judge(searcher.without_chatter(searcher.search(question)))
        judgement = judge(search, searcher.models, searcher.family, self._parts.settings)
        found = {one.quote: one for one in filter(None, map(_passage, judgement.candidates))}
        return tuple(found.values())[:_PASSAGES]

    def teach(
        self,
        id: str,
        quote: str,
        *,
        source: str | None = None,
        document: str | None = None,
        start: int | None = None,
        question: str | None = None,
    ) -> Mended:
        """Teach an item's `wording`, or the admin's own `question`, and take it off the list.

        The id may also be that of a taught answer, which is then replaced.
        """
        feedback = self._feedback()
        if old := self._taught(id):
            wording, groups = old.question, feedback.grouped(feedback.waiting())
            group = next((g for g in groups if any(_is_same(one, wording) for one in g)), Group())
        else:
            group = feedback.find(id)
            wording = feedback.item(group).wording
        taught = self._teaching.answer(
            wording if question is None else question,
            quote,
            source=source,
            document=document,
            start=start,
            replaces=old.id if old else None,
        )
        # A group may hold a question that only looks alike, and that one still needs its answer.
        reached = [
            one
            for number, one in enumerate(group)
            if _is_same(one, wording) or (number < _TRIED and self._reaches(one, taught))
        ]
        feedback.answers.settle((row for one in reached for row in group[one]), "taught", id)
        return Mended(taught, len(group) - len(reached))

    def choice(self, id: str, number: int | None) -> Passage | Citation:
        """One of an item's passages, counted from 1; or else a changed answer's successor."""
        old = self._taught(id)
        if number is None and old and old.successor:
            return old.successor
        passages = self.passages(old.question if old else self.item(id).wording)
        if number is None or not 0 < number <= len(passages):
            raise UsageError(
                f"Choose one of the {len(passages)} passages of `postilla inbox show` with "
                "--passage, or give --source and --quote."
            )
        return passages[number - 1]

    def not_covered(self, id: str) -> None:
        """Refuses the item's wordings from now on, until a new passage fits them better."""
        feedback = self._feedback()
        feedback.answers.settle(feedback.find(id).rows, "not_covered", id)

    def dismiss(self, id: str) -> None:
        """Takes the item off the list, until someone asks it again."""
        feedback = self._feedback()
        feedback.answers.settle(feedback.find(id).rows, "dismissed", id)

    def reopen(self, id: str) -> None:
        """Put back what was settled under this id. An answer that was taught for it stays."""
        self._feedback().reopen(id)

    def trial(self, question: str) -> Answer:
        """The answer that someone in the admin's groups gets. It is not logged or remembered."""
        turn = Turn(self._people, self._request(question), None, is_trial=True)
        *_, answer = ask(self._parts, turn)
        assert isinstance(answer, Answer)
        return answer

    def _taught(self, id: str) -> TaughtAnswer | None:
        self._parts.checked_manifest()
        if not Lessons(self._parts.catalogue, self._admin.tenant).get(storable(id)):
            return None  # spares looking up where every taught answer stands
        return next((one for one in self._teaching.answers() if one.id == id), None)

    def _reaches(self, question: str, taught: TaughtAnswer) -> bool:
        searcher = self._searcher(question)
        search = searcher.search(question)
        found = Taught(self._parts, searcher).judgement(search, searcher.without_chatter(search))
        return found is not None and found.candidates[0].match.passage.text == taught.quote

    def _searcher(self, question: str) -> Searcher:
        request = self._request(question)
        return Searcher(self._parts, request, HITS, "reranked", Stopwatch(), for_answer=True)

    def _request(self, question: str) -> Request:
        return Request(checked_text(question, "question", self._parts.settings), self._admin)

    def _feedback(self) -> Feedback:
        self._parts.checked_manifest()  # before the log makes a home out of a mistyped path
        return self._people.log(self._admin).feedback()


def _is_same(masked: str, wording: str) -> bool:
    return words(without_gaps(masked)) == words(wording)


def _passage(candidate: Candidate) -> Passage | None:
    hit = candidate.hit
    units = units_in(hit, candidate.match)
    if not units:
        return None
    units = _around(units, max(units, key=lambda unit: candidate.sentences.get(unit, 0)))
    whole, lead = _whole(units), units[0].lead
    return Passage(
        hit.document.id, hit.source, hit.title, whole.section, whole.page, whole.text, whole.start,
        tuple(replace(unit.excerpt, links=()) for unit in units), lead.text if lead else None,
    )  # fmt: skip


def _whole(units: Sequence[Unit]) -> Excerpt:
    return units[0].hit.chunk.excerpt(units[0].excerpt.start, units[-1].excerpt.end)


def _around(units: Sequence[Unit], best: Unit) -> list[Unit]:
    """The best unit, with as many neighbours from its section as an answer has room for."""
    own = [unit for unit in units if unit.excerpt.section == best.excerpt.section]
    while len(own) > 1 and len(_whole(own).text.split()) > SURE_WORDS:
        own.pop(0 if 2 * own.index(best) >= len(own) else -1)
    return own
