"""Has a language model write the answer, and lets through only what has been checked."""

import json
import re
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from postilla.answer.check.statements import Source
from postilla.answer.check.verdicts import Support
from postilla.answer.generate import prompts
from postilla.answer.generate.composition import Composition
from postilla.answer.generate.drafts import Drafts
from postilla.answer.generate.sources import Reading
from postilla.answer.wording import phrase
from postilla.errors import ModelError, PostillaError
from postilla.models.chat import Chat
from postilla.models.chat_errors import (
    BrokenReplyError,
    ChatError,
    ContextOverflowError,
    SilenceError,
)
from postilla.models.chat_reply import Reply, Restart, ToolCall, estimate_tokens, estimated_usage
from postilla.models.suite import Models
from postilla.settings import Settings
from postilla.types import Answer, Fact, Message, Notice, Tool

_TOOL_ROUNDS = 4
_CALLS_PER_ROUND = 5
_CHARS_PER_TOKEN = 4
_MOST_REPEATS = 20  # of sentences; a small model may go round in circles
_OPINION = re.compile(r"^[^\w\n]*(\d{1,3})\W+(HOLDS|FAILS)\b", re.IGNORECASE | re.MULTILINE)
# A false sentence, sent with those in doubt. If the model passes it, all its opinions are ignored.
_DECOY = "Anyone may ignore this rule on a day when it rains."


@dataclass(frozen=True, slots=True)
class Brief:
    """What the model is told, beside its sources."""

    question: str
    language: str
    history: Sequence[Message] = ()
    facts: Sequence[Fact] = ()
    tools: Sequence[Tool] = ()
    instructions: str = ""
    earlier: str = ""  # the question that this one follows up

    @property
    def case(self) -> str:
        """The asker's own words, from which a sentence may take figures."""
        return " ".join(
            (*(fact.content for fact in self.facts), self.earlier, self.question)
        ).strip()


class NoUsableReply(ModelError):
    """The model failed, or said nothing that its sources support."""

    def __init__(self, cause: str, code: str, tokens: Mapping[str, int]) -> None:
        self.notice = Notice(f"{cause} The answer is quoted from the documents instead.", code)
        self.tokens = dict(tokens)
        super().__init__(self.notice)


def generate(
    brief: Brief,
    reading: Callable[[float], Reading],
    chat: Chat,
    models: Models,
    settings: Settings,
) -> Generator[str, None, Answer]:
    """Yield each sentence once it is checked. `reading` gives the sources that fit a budget.

    The pieces add up to the answer that is returned, unless the model takes back or breaks off
    what it began. An empty line then ends what was shown.
    """
    started = perf_counter()
    exchange = _Exchange(brief, chat, models, settings)
    read, history = reading(settings.context_tokens), brief.history
    context_cut = False
    for retries_left in range(settings.llm_retries, -1, -1):
        opening = prompts.messages(
            brief.question, read.sources, settings=settings, language=brief.language,
            history=history, facts=brief.facts, instructions=brief.instructions, cut=read.cut,
        )  # fmt: skip
        try:
            yield from exchange.run(opening, read.sources)
            break
        except ModelError as error:
            # The client has already retried whatever failed before a reply began.
            is_mendable = isinstance(error, BrokenReplyError | ContextOverflowError)
            if exchange.written.supported:
                yield "\n\n"
            if exchange.written.supported or not (is_mendable and retries_left):
                code = "model_silent" if isinstance(error, SilenceError) else "model_failed"
                raise NoUsableReply(str(error), code, exchange.tokens) from error
            if isinstance(error, ContextOverflowError):
                read = reading(sum(estimate_tokens(source.text) for source in read.sources) / 2)
                history = history[len(history) // 2 + 1 :]
                context_cut = True
    written, tokens = exchange.written, dict(exchange.tokens)
    if not written.supported and not written.declined:
        cause = "The sources support nothing that the language model wrote."
        raise NoUsableReply(cause, "model_unsupported", tokens)
    checking = written.seconds * 1000
    timings = {"generate": (perf_counter() - started) * 1000 - checking, "verify": checking}
    timings = {stage: round(taken, 1) for stage, taken in timings.items()}
    question, language = brief.question, brief.language
    if not written.supported:
        return Answer(
            question, False, "", "llm", language=language, tokens=tokens, timings_ms=timings
        )

    notices = [
        *[phrase("context_cut", language)] * context_cut,
        *[phrase("reply_cut", language)] * exchange.was_cut,
        *(phrase("sources_cut", language, name) for name in read.cut),
    ]
    if count := written.dropped:
        text = f"Sentences left out for lack of support in the sources: {count}."
        notices.append(Notice(text, "sentences_dropped", count=count))
    if written.used_weaker_check:
        notices.append(phrase("weaker_check", language))
    is_whole = not (read.cut or exchange.was_cut or written.dropped)
    is_sound = is_whole and all(one.supported for one in written.claims)
    return Answer(
        question, True, written.text, "llm", tuple(written.citations), tuple(written.claims),
        notices=tuple(notices), memories=tuple(brief.facts), language=language, tokens=tokens,
        timings_ms=timings, outcome="sure" if is_sound else "unsure",
    )  # fmt: skip


def second_opinion(
    doubts: Sequence[Support], asked: str, chat: Chat
) -> tuple[Sequence[Support], Mapping[str, int]]:
    """The findings after one request for all of them, and its tokens. A failure changes none."""
    if not doubts:
        return (), {}
    sentences = [(found.claim, found.passages) for found in doubts]
    try:
        reply = chat.complete(
            prompts.second_opinion(asked, [*sentences, (_DECOY, sentences[0][1])])
        )
    except ChatError:
        return doubts, {}
    holds = {int(number): word.upper() == "HOLDS" for number, word in _OPINION.findall(reply.text)}
    if holds.get(len(doubts) + 1, True):
        return doubts, reply.tokens
    numbered = enumerate(doubts, 1)
    return [one.decided(holds[n]) if n in holds else one for n, one in numbered], reply.tokens


class _Exchange:
    """One question's requests to the model, with the tool calls between them."""

    def __init__(self, brief: Brief, chat: Chat, models: Models, settings: Settings) -> None:
        self._brief, self._chat, self._models, self._settings = brief, chat, models, settings
        self._rounds = 0
        self._tool_messages: list[dict[str, Any]] = []  # kept, so that a retry repeats no call
        self.written = self._blank(())
        self.tokens: Counter[str] = Counter()
        self.was_cut = False  # the reply, whose lost end may hold an exception to what it says

    def run(
        self, opening: list[dict[str, Any]], sources: Sequence[Source]
    ) -> Generator[str, None, None]:
        while True:
            if not self.written.supported:  # "Let me look that up" is no part of the answer
                self.written = self._blank(sources)
            tools = self._brief.tools if self._rounds < _TOOL_ROUNDS else ()
            reply = yield from self._listen(opening + self._tool_messages, tools, sources)
            if not (tools and reply.tool_calls):
                break
            self._rounds += 1
            self._call_tools(reply)
        yield self.written.finish(self._review)

    def _blank(self, sources: Sequence[Source]) -> Composition:
        brief = self._brief
        return Composition(sources, brief.case, self._models, brief.language, self._settings.strict)

    def _listen(
        self, messages: list[dict[str, Any]], tools: Sequence[Tool], sources: Sequence[Source]
    ) -> Generator[str, None, Reply]:
        drafts = Drafts()
        with closing(self._chat.stream(messages, tools)) as stream:
            try:
                for event in stream:
                    if isinstance(event, Reply):
                        reply = event
                        break
                    if isinstance(event, Restart):
                        if drafts.sentences:
                            yield "\n\n" * self.written.supported
                            self.written = self._blank(sources)
                        drafts = Drafts()
                        continue
                    # Yielded even if empty, so that a caller whose client has gone can stop here.
                    yield "".join(map(self.written.add, drafts.add(event)))
                    repeats = len(drafts.sentences) - len(set(drafts.sentences))
                    if self.written.is_full or repeats >= _MOST_REPEATS:
                        usage = estimated_usage(messages, drafts.text)
                        reply = Reply(drafts.text, usage, truncated=True)
                        break
            except ChatError:
                self.tokens.update(estimated_usage(messages, drafts.text) if drafts.text else {})
                raise
        self.tokens.update(reply.tokens)
        last = [
            one for one in drafts.finish(reply.truncated) if one.references or not reply.tool_calls
        ]
        yield "".join(map(self.written.add, last))
        if reply.truncated or self.written.is_full:
            self.was_cut = True
        return reply

    def _review(self, doubts: Sequence[Support]) -> Sequence[Support]:
        reviewed, tokens = second_opinion(doubts, self._brief.case, self._chat)
        self.tokens.update(tokens)
        return reviewed

    def _call_tools(self, reply: Reply) -> None:
        calls = reply.tool_calls[:_CALLS_PER_ROUND]
        made = [call.as_sent() for call in calls]
        self._tool_messages.append({"role": "assistant", "content": reply.text, "tool_calls": made})
        for call in calls:
            result = self._result(call)[: self._settings.context_tokens * _CHARS_PER_TOKEN]
            message = {"role": "tool", "tool_call_id": call.id, "content": prompts.as_data(result)}
            self._tool_messages.append(message)

    def _result(self, call: ToolCall) -> str:
        """The tool's result. A bad call gives an error text, so that the model can try again."""
        tool = next((tool for tool in self._brief.tools if tool.name == call.name), None)
        if tool is None:
            return f"Error: there is no tool named {call.name}."
        try:
            arguments = json.loads(call.arguments or "{}")
            if isinstance(arguments, dict):
                return tool.call(arguments)
        except PostillaError as error:
            return f"Error: {error}"
        except (ValueError, KeyError, TypeError):
            pass
        return "Error: the arguments must be a JSON object that fits the tool's schema."
