"""Tries a language model's endpoint with a made-up policy, and says in plain words what works."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from postilla.answer.check.evidence import by_quote
from postilla.answer.check.statements import Source, statements
from postilla.answer.generate import prompts
from postilla.answer.generate.drafts import read_markers
from postilla.models.chat import Chat
from postilla.models.chat_errors import ChatError
from postilla.models.chat_reply import Reply
from postilla.settings import Settings
from postilla.types import Chunk, Document, Span, Tool

_PATIENCE = 45  # seconds, so that a slow model can be told from a dead one
_RULE = "Taxis are refunded up to 60 euros a journey. A receipt is required."
_SOURCE = Source(
    Document("trial", "", "travel.md", "Travel policy"),
    Chunk(_RULE, 0, (Span("paragraph", 0, len(_RULE), 0, None, "Taxis"),), ((0, len(_RULE)),)),
)
_TOOL = Tool(
    "recall",
    "Looks up what the asker has said about themselves.",
    {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
    lambda _: "The asker works in Lyon.",
)
# What a reply shows to work, in the order in which a server checks them.
_STEPS = {
    "address": ("Reach", "The endpoint answers."),
    "key": ("Key", "It is accepted, or none is needed."),
    "model": ("Model name", "It is accepted."),
}


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    works: bool
    detail: str
    is_needed: bool = True  # answers cannot be written without it


def try_endpoint(settings: Settings) -> Iterator[Finding]:
    """No document of the home is sent. It stops at a fault that the later steps depend on."""
    chat = Chat(replace(settings, llm_timeout=max(settings.llm_timeout, _PATIENCE), llm_retries=0))
    messages = prompts.messages(
        "How much do I get back for a taxi?", [_SOURCE], settings=settings, language="en",
        history=(), facts=(), instructions="",
    )  # fmt: skip
    try:
        chat.prepare()
        silence, heard = 0.0, time.monotonic()
        for event in chat.stream(messages):
            silence, heard = max(silence, time.monotonic() - heard), time.monotonic()
            reply = event
    except ChatError as error:
        for fault, (subject, detail) in _STEPS.items() if error.fault else ():
            if fault == error.fault:
                yield Finding(subject, False, str(error))
                return
            yield Finding(subject, True, detail)
        yield Finding("Reply", False, str(error))
        return
    assert isinstance(reply, Reply)
    yield from (Finding(subject, True, detail) for subject, detail in _STEPS.values())
    yield _speed(silence, settings.llm_timeout)
    if reply.chunks > 1:
        yield Finding("Streaming", True, "The reply comes piece by piece.", False)
    else:
        yield Finding("Streaming", False, "The reply comes whole, so answers appear later.", False)
    yield _tools(chat)
    yield from _citations(reply.text)


def _speed(silence: float, limit: float) -> Finding:
    detail = f"Its longest silence was {silence:.1f} s, and llm_timeout is {limit:g}."
    if silence > limit / 5:  # a real question's prompt is about ten times as long
        detail += " Real questions take longer to read: raise llm_timeout."
    return Finding("Speed", silence <= limit / 5, detail, silence > limit)


def _tools(chat: Chat) -> Finding:
    """Tests that the model calls a tool, and that it replies to the tool's result."""
    ask = [{"role": "user", "content": "Use the recall tool to find which office I work in."}]
    loss = "Memory still works, but the model cannot manage it."
    try:
        reply = chat.complete(ask, [_TOOL])
        if "tools" in chat.rejected:
            return Finding("Tools", False, f"The endpoint refuses them. {loss}", False)
        if not reply.tool_calls:
            return Finding("Tools", False, f"The model did not call one. {loss}", False)
        call = reply.tool_calls[0]
        made = {"role": "assistant", "content": reply.text, "tool_calls": [call.as_sent()]}
        result = {"role": "tool", "tool_call_id": call.id, "content": _TOOL.call({})}
        chat.complete([*ask, made, result], [_TOOL])
    except ChatError as error:
        return Finding("Tools", False, str(error), False)
    return Finding("Tools", True, "The model calls them, and takes their results.", False)


def _citations(text: str) -> Iterator[Finding]:
    references = [one for one in read_markers(text)[1] if 1 in one.numbers]
    if not references:
        said = " ".join(prompts.as_data(text).split())[:120]
        detail = f"The model did not cite its source; it wrote “{said}”. Try a larger one."
        yield Finding("Citations", False, detail)
        return
    yield Finding("Citations", True, "The model cites its source as [doc-1].")
    passages = [_SOURCE.passage]
    quotes = (quote for one in references for quote in one.quotes)
    if any(by_quote(quote, passages, statements(passages)) for quote in quotes):
        yield Finding("Quotes", True, "It quotes the source word for word.", False)
    else:
        detail = "It gives no exact quote, so Postilla must look for each sentence's evidence."
        yield Finding("Quotes", False, detail, False)
