"""One question's way through history, memory and the log.

None of the three may cost the asker an answer: when one fails, the answer carries a notice.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from postilla.errors import ModelError, PostillaError, StoreError
from postilla.memory import history, prompts
from postilla.memory.audiences import Audiences, audiences_of
from postilla.memory.log import Event
from postilla.memory.values import checked_name, clip, new_id
from postilla.service.people import People, check_memory_settings
from postilla.service.request import Request
from postilla.store.erasure import Fence
from postilla.types import Answer, Hits, Notice

if TYPE_CHECKING:
    from postilla.service.turn_memory import TurnMemory

_CITED = ("label", "source", "document", "section", "page", "quote")
_LOSSES = {
    "memory_unread": "Memory could not be read",
    "memory_not_saved": "Memory was not changed",
    "history_unread": "The earlier turns could not be read",
    "turn_not_saved": "This turn was not saved",
    "not_logged": "This answer is not in the log",
}


class Turn:
    def __init__(
        self, people: People, request: Request, conversation: str | None, *, is_trial: bool = False
    ) -> None:
        """A trial is not logged, and neither reads nor changes the asker's memory."""
        check_memory_settings(people.settings)
        if conversation is not None:
            checked_name(conversation, "conversation id")
        self._people = people
        self._settings = people.settings
        if is_trial:
            self._settings = replace(people.settings, log=False, memory=False, offload_input=False)
        chat = people.chat()
        self.chat = chat.for_one_question() if chat else None
        self._asked = self._request = request
        self._conversation = conversation if self._settings.history else None
        self._id = new_id()
        self._events = [Event("question", input=request.question)]
        self._notices: list[str] = []
        self._groups: dict[str, Sequence[str]] = {}  # of each document found, or in the history
        self._timings: dict[str, float] = {}
        self._memory: TurnMemory | None = None
        self._restricted = False
        self._fence = Fence(request.asker.tenant, request.asker.user, self._conversation)
        settings = self._settings
        if self._conversation or settings.log or settings.memory or settings.offload_input:
            with suppress(StoreError):  # each write that fails will say so
                self._fence.begin(people.database())

    def context(self) -> Request:
        """The question, with the earlier turns and the memories that bear on it."""
        self._request = self._with_memory(self._with_history(self._asked))
        return self._request

    def reply(self) -> Answer | None:
        """The reply to a message that only tells or withdraws facts, and so needs no search."""
        if self._memory:
            with self._timed("memory"), self._despite("memory_not_saved"):
                return self._memory.reply()
        return None

    def searched(self, hits: Hits) -> None:
        self._events.append(Event.of_search(hits))
        self._groups |= {hit.document.id: hit.document.groups for hit in hits}

    def is_not_covered(self, passages: Sequence[str], taught: bool) -> bool:
        """Whether an admin found that the passages do not answer this question."""
        if self._people.settings.log:
            with suppress(StoreError):  # the answer will say that the log failed
                log = self._people.log(self._asked.asker)
                question = self._request.standalone or self._asked.question
                return log.is_not_covered(question, passages, taught)
        return False

    @contextmanager
    def logging_failure(self) -> Iterator[None]:
        try:
            yield
        except (PostillaError, GeneratorExit) as error:
            self._events.append(Event("error", output=str(error) or "Stopped before the end."))
            self._write_log()
            raise

    def record(self, answer: Answer) -> Answer:
        """Learn, store and log. The answer comes back with its ids and notices."""
        request = self._request
        if answer.mode == "llm" or answer.tokens:
            self._events.append(Event("model", "answer", self._settings.llm, tokens=answer.tokens))
        if memory := self._memory:
            with self._timed("memory"), self._despite("memory_not_saved"):
                memory.learn()
            answer = replace(answer, memories=memory.used(request, answer))
        answer = replace(
            answer,
            question=self._asked.question,
            conversation=self._conversation,
            id=self._id if self._settings.log else None,
        )
        if answer.mode == "llm" and self._settings.whole_corpus and self._people.corpus:
            self._groups |= {
                one.id: one.groups for one in self._people.corpus.visible(request.asker)
            }
        audiences = audiences_of(answer, request.asker, self._groups)
        if self._conversation:
            with self._despite("turn_not_saved"):
                self._store(self._conversation, answer, audiences)
        self._events.append(self._answer_event(request, answer, audiences))
        logged = self._write_log()
        # So that the forgotten words leave the database's files too.
        if memory and memory.forgotten:
            with self._despite("memory_not_saved"):
                self._people.database().scrub()
        return replace(
            answer,
            id=answer.id if logged else None,
            notices=(*answer.notices, *(memory.notices if memory else ()), *self._notices),
            timings_ms={**answer.timings_ms, **self._timings},
        )

    def _with_history(self, request: Request) -> Request:
        if not self._settings.history:
            return replace(request, history=())
        thread = history.Thread(messages=request.history)
        if self._conversation and not request.history:
            with self._despite("history_unread"):
                thread = self._people.conversations(request.asker).thread(self._conversation)
        self._groups |= thread.audiences
        # History that the caller sent counts as restricted, since it may quote any document.
        self._restricted = bool(request.history) or any(thread.audiences.values())
        summary = clip(thread.summary, history.summary_chars(self._settings))
        kept = tuple(history.window(thread.messages, self._settings, summary).values())
        request = replace(request, history=kept)
        if summary:
            instructions = f"{request.instructions}\n\n{prompts.earlier(summary)}".strip()
            request = replace(request, instructions=instructions)
        if (kept or summary) and not request.standalone:
            task = prompts.rewrite(clip(request.question, 2000), kept, summary)
            rewritten = self._complete("rewrite", task, request.question)
            # A model that answers at length, instead of rewriting, would mislead the search.
            if rewritten and len(rewritten) <= len(request.question) + 400:
                request = replace(request, standalone=rewritten)
        return request

    def _with_memory(self, request: Request) -> Request:
        if not (self._settings.memory or self._settings.offload_input):
            return request
        from postilla.service.turn_memory import TurnMemory

        source = f"conversation:{self._conversation}" if self._conversation else f"ask:{self._id}"
        with self._timed("memory"), self._despite("memory_unread"):
            memory = TurnMemory(self._people, request, source, self._events, self._fence)
            self._memory = memory
            with self._despite("memory_not_saved"):
                memory.forget()
            return memory.recalled(memory.offloaded(request, self._conversation))
        return request

    def _store(self, conversation: str, answer: Answer, audiences: Audiences) -> None:
        conversations = self._people.conversations(self._asked.asker, self._fence)
        memory = self._memory
        question = memory.without_forgotten(memory.question) if memory else answer.question
        calls = memory.calls if memory else []
        conversations.append(conversation, question, answer, calls, audiences)

        thread = conversations.thread(conversation)
        chars = history.summary_chars(self._settings)
        kept = history.window(thread.messages, self._settings, " " * chars)
        first_kept = thread.turns[min(kept)] if kept else thread.turns[-1] + 1
        leaving = [turn for turn in thread.turns if turn < first_kept]
        if leaving:
            kinds = set(self._settings.history_kinds) - {"tool"}
            old = [message for message in thread.messages[: len(leaving)] if message.role in kinds]
            summary = self._complete("summary", prompts.summarise(thread.summary, old[-40:], chars))
            summary = clip(summary, chars) or history.plain_summary(thread.summary, old, chars)
            conversations.keep_summary(conversation, thread, summary, leaving[-1])

    def _complete(self, task: str, messages: list[dict[str, str]], question: str = "") -> str:
        """The language model's reply. Empty without one, or when it fails."""
        try:
            if self.chat is None:
                return ""
            with self._timed(task):
                reply = self.chat.complete(messages)
        except ModelError as error:
            self._events.append(Event("model", task, question, f"Failed: {error}"))
            return ""
        text = history.without_markers(reply.text).strip()
        shown = text if question else f"{len(text)} characters"
        self._events.append(Event("model", task, question, shown, tokens=reply.tokens))
        return text

    def _answer_event(self, request: Request, answer: Answer, audiences: Audiences) -> Event:
        sources = [{name: getattr(one, name) for name in _CITED} for one in answer.citations]
        reason = ""
        if answer.confidence is not None:
            threshold = self._settings.refusal_threshold
            reason = f"(confidence {answer.confidence:.2f}, threshold {threshold:.2f}) "
        # Administrators see this wording. A rewritten question may repeat what earlier answers
        # quoted, so after restricted ones the question is logged as it was typed.
        wording = answer.question if self._restricted else request.standalone or answer.question
        return Event(
            "answer",
            answer.mode,
            wording,
            reason + answer.answer,
            tuple(sources),
            memories=tuple(fact.id for fact in answer.memories),
            audiences=audiences,
            answered=None if answer.outcome == "chat" else answer.answered,
            outcome="taught" if answer.taught and answer.outcome == "sure" else answer.outcome,
        )

    def _write_log(self) -> bool:
        if self._settings.log:
            with self._despite("not_logged"):
                log = self._people.log(self._asked.asker, self._fence)
                log.write(list(map(self._kept, self._events)), self._conversation, self._id)
                return True
        return False

    def _kept(self, event: Event) -> Event:
        if not (self._memory and self._memory.forgotten):
            return event
        blank = self._memory.without_forgotten
        output = blank(event.output) if event.action == "model" else event.output
        return replace(event, input=blank(event.input), output=output)

    @contextmanager
    def _despite(self, loss: str) -> Iterator[None]:
        try:
            yield
        except (StoreError, ModelError) as error:
            self._notices.append(Notice(f"{_LOSSES[loss]}. {error}", loss))

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            spent = (time.perf_counter() - start) * 1000
            self._timings[stage] = round(self._timings.get(stage, 0) + spent, 1)
