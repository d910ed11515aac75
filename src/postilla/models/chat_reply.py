"""Reads a chat completion from the wire, streamed or whole.

The openai package's own reader hides `[DONE]`, without which a finished stream and a broken one
can look alike, and it yields nothing when a server ignores the request to stream.
"""

import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from postilla.models.chat_errors import ChatError, EmptyReplyError, cut_short, reported, timed_out

_MAX_REPLY_CHARS = 20_000  # a small model may repeat itself for ever
_MAX_TIMEOUTS = 10  # the whole reply, reasoning included, may take this many time-outs
_CHARS_PER_TOKEN = 3.5  # between English and Italian


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON, unless the model erred


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    # "prompt" and "completion"; estimated when the endpoint reports none.
    tokens: Mapping[str, int] = field(default_factory=dict)
    tool_calls: tuple[ToolCall, ...] = ()
    truncated: bool = False  # it stopped at a length limit


def estimate_tokens(text: str) -> int:
    return round(len(text) / _CHARS_PER_TOKEN)


def estimated_usage(messages: Sequence[Mapping[str, Any]], reply: str) -> dict[str, int]:
    prompt = "".join(str(message.get("content") or "") for message in messages)
    return {"prompt": estimate_tokens(prompt), "completion": estimate_tokens(reply)}


def read_reply(
    body: Iterable[bytes], messages: Sequence[Mapping[str, Any]], timeout: float
) -> Iterator[str | Reply]:
    """The text piece by piece, then the whole reply."""
    text, finish = "", None
    usage: Mapping[str, Any] = {}
    calls: list[dict[str, Any]] = []
    for event in _events(body, timeout):
        if event.get("error"):
            raise reported(event)
        usage = event.get("usage") or usage
        for choice in (event.get("choices") or [])[:1]:
            delta = choice.get("delta") or choice.get("message") or {}
            finish = finish or choice.get("finish_reason")
            for part in delta.get("tool_calls") or ():
                _add_call(calls, part)
            piece = _text(delta.get("content"))
            text += piece
            if piece and text.strip():
                yield piece
        if len(text) + sum(len(call["arguments"]) for call in calls) > _MAX_REPLY_CHARS:
            finish = "length"
            break
    if finish is None:
        raise cut_short()
    if finish == "content_filter":
        raise ChatError("The language model's content filter stopped the reply.")
    guess = estimated_usage(messages, text)
    tokens = {name: int(usage.get(f"{name}_tokens") or count) for name, count in guess.items()}
    tool_calls = tuple(
        ToolCall(call["id"] or f"call_{number}", call["name"], call["arguments"])
        for number, call in enumerate(calls, 1)
    )
    if not text.strip() and not tool_calls:
        raise EmptyReplyError("The language model sent an empty reply.")
    yield Reply(text, tokens, tool_calls, truncated=finish == "length")


def _events(body: Iterable[bytes], timeout: float) -> Iterator[Mapping[str, Any]]:
    """Each JSON object of the body, then a closing one if the body is known to be complete."""
    closing = {"choices": [{"finish_reason": "stop"}]}
    started = heard = time.monotonic()
    pending, whole, streamed = b"", b"", False
    for block in chain(body, [b"\n"]):
        *lines, pending = (pending + block).split(b"\n")
        for line in lines:
            if not line.startswith(b"data:"):
                whole += line
                continue
            if (data := line[5:].strip()) == b"[DONE]":
                yield closing
                return
            if data:
                streamed = True
                yield _parsed(data, cut_short())
                heard = time.monotonic()
        # Keep-alive comments satisfy the socket's time-out without the model saying anything.
        if time.monotonic() > min(heard + timeout, started + timeout * _MAX_TIMEOUTS):
            raise timed_out(timeout)
    if not streamed:
        foreign = ChatError("The endpoint did not send a chat completion. Check OPENAI_BASE_URL.")
        yield _parsed(whole, foreign) if whole.strip() else {}
        yield closing


def _parsed(data: bytes, failure: ChatError) -> Mapping[str, Any]:
    try:
        event = json.loads(data)
    except ValueError:
        raise failure from None
    if not isinstance(event, dict):
        raise failure
    return event


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else ""


def _add_call(calls: list[dict[str, Any]], part: Mapping[str, Any]) -> None:
    """Join the fragments of a call. Some servers give every call the same index, or none."""
    index, identity, function = part.get("index"), part.get("id"), part.get("function") or {}
    call = next((known for known in reversed(calls) if known["index"] == index), None)
    if call is None or (identity and identity != call["id"]):
        call = {"index": index, "id": identity, "name": "", "arguments": ""}
        calls.append(call)
    arguments = function.get("arguments") or ""
    call["name"] = call["name"] or function.get("name") or ""
    call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)
