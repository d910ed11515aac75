"""Long-term memory during one turn: what is recalled, the model's tools, and what is learned."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from postilla.answer.wording import phrase
from postilla.errors import PostillaError, UsageError
from postilla.memory import prompts
from postilla.memory.extract import Candidate, Told, grounded, told_in
from postilla.memory.log import Event
from postilla.memory.offload import LONG_CHARS, Offloads
from postilla.memory.policy import SECRET_REFUSAL, describe
from postilla.memory.records import Memory
from postilla.memory.secrets import holds_secret
from postilla.memory.topics import has, topics_of
from postilla.memory.updates import telling_terms
from postilla.memory.values import clip, storable
from postilla.service.people import People
from postilla.service.request import Request
from postilla.store.erasure import Fence
from postilla.text.language import detect_language
from postilla.text.markers import escape_markers
from postilla.text.terms import query_terms
from postilla.types import Answer, Fact, Notice, Tool

# A tool's result: the text for the model, the text for the log, and the memories involved.
Outcome = tuple[str, str, Sequence[Memory]]
_MOST_WRITES = 8  # in one turn
_MOST_OFFERED = 5  # records, when it is unclear which to forget
_LANGUAGES = ("en", "it")
# The reply's phrase, by the code of a notice; the first that applies.
_REPLIES = {
    "forget_which": "which_to_forget",
    "forgotten": "forgotten",
    "nothing_to_forget": "nothing_forgotten",
    "secret": "secret_not_kept",
    "needs_consent": "waiting",
    "kept_both": "waiting",
    "unconfirmed": "waiting",
}
_FOLLOW_UP = r"^\W*(?:and|but|what about|how about|e|ed|ma|invece)\b"


class TurnMemory:
    def __init__(
        self, people: People, request: Request, source: str, events: list[Event], fence: Fence
    ) -> None:
        settings = people.settings
        self._people, self._fence = people, fence
        self._said = request.question
        self._earlier = [one.content for one in request.history if one.role == "user"]
        self._source = clip(source, 200)
        self._events = events
        category = settings.memory_category
        self._notes = people.memory(request.asker, category, fence) if settings.memory else None
        self._writes_left = _MOST_WRITES if self._notes and not self._notes.read_only else 0
        self._fetched: list[Fact] = []
        self._told = told_in(self._said, self._notes.classifier) if self._notes else Told()
        stated = (topics_of(fact.content) for fact in self._told.facts if not fact.inferred)
        self._stated = {topic: value for topics in stated for topic, value in topics.items()}
        self._has_learned = False
        self.forgotten: list[Memory] = []
        self.question = request.question  # as the conversation will keep it
        self.calls: list[dict[str, Any]] = []
        self.notices: list[str] = []

    def offloaded(self, request: Request, conversation: str | None) -> Request:
        if not (self._people.settings.offload_input and self._people.settings.llm):
            return request
        offloads = Offloads(self._people.database(self._fence), request.asker, conversation)

        def fetch(arguments: Mapping[str, Any]) -> Outcome:
            offset = arguments.get("offset", 0)
            start = offset if isinstance(offset, int) and offset > 0 else 0
            text = escape_markers(offloads.fetch(_text(arguments, "id"), start))
            return text, f"{len(text)} characters", ()

        if len(request.question) > LONG_CHARS:
            short, note = offloads.store(request.question)
            self.question = f"{short}\n{note}"
            request = replace(request, question=self.question, standalone=short)
        elif not any("get_offloaded_memory" in text for text in self._earlier):
            return request
        tool = self._tool(
            "get_offloaded_memory",
            "Read the whole of a long input from the user that was shortened.",
            {"id": {"type": "string"}, "offset": {"type": "integer"}},
            fetch,
        )
        return replace(request, tools=(*request.tools, tool))

    def recalled(self, request: Request) -> Request:
        if self._notes is None or self._only_tells():
            return request
        settings = self._people.settings
        # A follow-up such as "And in August?" recalls by the question before it too.
        context = self._earlier[-1:] if has(_FOLLOW_UP, request.question) else []
        question = request.standalone or " ".join([*context, request.question])
        found = self._notes.recall(storable(question), self._stated)
        ids = tuple(record.id for record in found)
        self._events.append(Event("recall", output=f"{len(ids)} recalled", memories=ids))
        facts = (*request.facts, *(record.fact() for record in found))
        request = replace(request, facts=facts, cases=tuple(self._notes.cases(found, self._stated)))
        if not settings.llm:
            return request
        text = {"type": "string"}
        tools = [self._tool("recall", "Look up notes on the user.", {"query": text}, self._recall)]
        instructions = [request.instructions, settings.memory_read_prompt or prompts.READ]
        if self._writes_left:
            purpose = "Keep a lasting fact that the user stated about themselves, in their words."
            tools.append(self._tool("remember", purpose, {"content": text}, self._remember))
            instructions.append(settings.memory_write_prompt or prompts.WRITE)
        return replace(
            request, tools=(*request.tools, *tools), instructions="\n\n".join(instructions).strip()
        )

    def forget(self) -> None:
        """Carry out each request to forget that is clear, and ask about the others."""
        for request in self._told.to_forget:
            assert self._notes is not None
            found, is_clear = self._notes.named_in(request)
            if is_clear:
                self.forgotten += self._notes.forget(found[0].id)
                content = found[0].content
                self._tell(Notice(f"Forgotten: {content}", "forgotten", content=content))
            for one in () if is_clear else found[:_MOST_OFFERED]:
                values = {"id": one.id, "content": one.content, "category": one.category}
                text = f"Is it this? {one.content} (forget {one.id})"
                self._tell(Notice(text, "forget_which", **values))
            if not found:
                self._tell(Notice("No memory matches that.", "nothing_to_forget"))

    def without_forgotten(self, text: str) -> str:
        """The text with the forgotten facts' words blanked, as a request to forget repeats them."""
        contents = " ".join(record.content for record in self.forgotten)
        gone = telling_terms(query_terms(contents, detect_language(contents), _LANGUAGES))

        def blank(word: re.Match[str]) -> str:
            return "\0" if gone.intersection(query_terms(word[0], "", _LANGUAGES)) else word[0]

        if not gone:
            return text
        return re.sub(r"\0(?:[ -]\0)*", "[forgotten]", re.sub(r"[^\W_]+", blank, text))

    def learn(self) -> None:
        if self._has_learned:
            return
        self._has_learned = True
        if self._writes_left and holds_secret(self._said):
            self._tell(SECRET_REFUSAL)
        for candidate in self._told.facts:
            if self._writes_left and not holds_secret(candidate.content):
                self._keep(candidate)

    def reply(self) -> Answer | None:
        """The reply to a message that only tells or withdraws facts. Any other gets None."""
        if not self._only_tells():
            return None
        self.learn()
        codes = {Notice.coded(notice)["code"] for notice in self.notices}
        name = next((name for code, name in _REPLIES.items() if code in codes), "noted")
        if not (self._told.facts or self._told.to_forget):
            name = "not_kept"
        language = "it" if detect_language(self._said) == "it" else "en"
        text = str(phrase(name, language))
        return Answer(self._said, False, text, language=language, outcome="chat")

    def _only_tells(self) -> bool:
        can_keep = self._notes and not self._notes.read_only
        return self._told.is_all and bool(can_keep or self._told.to_forget)

    def used(self, request: Request, answer: Answer) -> tuple[Fact, ...]:
        """The memories to list: all that a language model got, or those that chose the quote."""
        if answer.mode != "llm":
            return answer.memories
        return tuple(dict.fromkeys((*request.facts, *self._fetched)))

    def _keep(self, candidate: Candidate) -> Memory:
        assert self._notes is not None
        self._writes_left -= 1
        written = self._notes.learn(candidate, self._source)
        record = written.record
        ids = tuple(one.id for one in (record, *written.replaced))
        verb = "add" if written.new else "merge"
        self._events.append(Event("memory", verb, output=record.status, memories=ids))
        if written.new or written.replaced or record.status != "active":
            self._tell(describe(record, written.replaced, written.rivals))
        return record

    def _recall(self, arguments: Mapping[str, Any]) -> Outcome:
        assert self._notes is not None
        found = self._notes.recall(f"my {_text(arguments, 'query')}", self._stated)
        self._fetched += [record.fact() for record in found]
        notes = [{"note": escape_markers(one.content), "source": one.source} for one in found]
        reply = json.dumps(notes, ensure_ascii=False) if notes else "Nothing is known about that."
        return reply, f"{len(found)} recalled", found

    def _remember(self, arguments: Mapping[str, Any]) -> Outcome:
        content = _text(arguments, "content")
        if not (self._notes and self._writes_left):
            raise UsageError("Enough has been remembered in this turn.")
        if self._told.to_forget:
            raise UsageError("The user asked to forget something, so nothing is kept for them now.")
        # Only this message counts: an earlier one may since have been corrected or forgotten.
        if (candidate := grounded(content, self._said, self._notes.classifier)) is None:
            raise UsageError("The user did not say that. Only their own words are kept.")
        record = self._keep(candidate)
        reply = "Stored." if record.status == "active" else "It waits for the user to confirm it."
        return reply, reply, (record,)

    def _tool(
        self,
        name: str,
        description: str,
        properties: dict[str, Any],
        act: Callable[[Mapping[str, Any]], Outcome],
    ) -> Tool:
        def call(arguments: Mapping[str, Any]) -> str:
            try:
                reply, stored, records = act(arguments)
            except PostillaError as error:
                reply, stored, records = f"Refused: {error}", f"Refused: {error}", ()
            ids = tuple(record.id for record in records)
            given = "" if name == "remember" else json.dumps(dict(arguments), ensure_ascii=False)
            self._events.append(Event("tool", name, given, stored, memories=ids))
            self.calls.append({"name": name, "result": stored, "memories": ids})
            return reply

        schema = {"type": "object", "properties": properties, "required": [next(iter(properties))]}
        return Tool(name, description, schema, call)

    def _tell(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)


def _text(arguments: Mapping[str, Any], name: str) -> str:
    value = arguments.get(name)
    if not isinstance(value, str) or not value.strip():
        raise UsageError(f"Give `{name}` as text.")
    return storable(value)
