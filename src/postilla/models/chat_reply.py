"""Puts a reply together from its chunks, without the model's reasoning.

The openai package can accumulate chunks too, but not Gemini's tool calls, which have no index.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from postilla.models.chat_errors import BrokenReplyError, ChatError, cut_short, reported

_MAX_REPLY_CHARS = 50_000  # a small model may repeat itself for ever
_CHARS_PER_TOKEN = 3.5  # between English and Italian
_TAG = re.compile(r"<(?P<closes>/?)(?:think|thinking|thought)>")
_LONGEST_TAG = len("</thinking>")
_FINISHED = re.compile(r"[.!?\]]\s*\Z")


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON, unless the model erred
    extras: Mapping[str, Any] = field(default_factory=dict)  # such as Gemini's thought signature

    def as_sent(self) -> dict[str, Any]:
        function = {"name": self.name, "arguments": self.arguments}
        return {**self.extras, "id": self.id, "type": "function", "function": function}


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    # "prompt" and "completion"; estimated when the endpoint reports none.
    tokens: Mapping[str, int] = field(default_factory=dict)
    tool_calls: tuple[ToolCall, ...] = ()
    truncated: bool = False  # it stopped at a length limit
    chunks: int = 0  # how many pieces the text came in


class Restart:
    """Some of the text so far was reasoning. Drop it all: what counts is sent again."""


def estimate_tokens(text: str) -> int:
    return round(len(text) / _CHARS_PER_TOKEN)


def estimated_usage(messages: Sequence[Mapping[str, Any]], reply: str) -> dict[str, int]:
    prompt = "".join(str(message.get("content") or "") for message in messages)
    return {"prompt": estimate_tokens(prompt), "completion": estimate_tokens(reply)}


def read_reply(
    events: Iterable[Mapping[str, Any]], messages: Sequence[Mapping[str, Any]]
) -> Iterator[str | Restart | Reply]:
    """The text piece by piece, then the whole reply. A piece is empty while the model reasons."""
    raw, finish, chunks, is_reasoning = "", None, 0, False
    usage: Mapping[str, Any] = {}
    calls: list[dict[str, Any]] = []
    for event in events:
        if event.get("error"):
            raise reported(event)
        usage = event.get("usage") or usage
        for choice in (event.get("choices") or [])[:1]:
            delta = choice.get("delta") or choice.get("message") or {}
            finish = finish or choice.get("finish_reason")
            for part in delta.get("tool_calls") or ():
                _add_call(calls, part)
            piece = _text(delta.get("content"))
            before, raw, chunks = len(raw), raw + piece, chunks + bool(piece)
            tags = _TAG.finditer(raw, max(0, before - _LONGEST_TAG))
            if new := [tag for tag in tags if tag.end() > before]:
                is_reasoning = not new[-1]["closes"]
                yield from (Restart(), _without_reasoning(raw))
            else:
                yield "" if is_reasoning else piece
        if len(raw) + sum(len(call["arguments"]) for call in calls) > _MAX_REPLY_CHARS:
            finish = "length"
            break
    text = _without_reasoning(raw)
    # A few servers give no reason for finishing, and then only the text shows that it is whole.
    if finish is None and not (usage or calls or _FINISHED.search(text)):
        raise cut_short()
    if finish == "content_filter":
        raise ChatError("The language model's content filter stopped the reply.")
    guess = estimated_usage(messages, raw)
    tokens = {name: int(usage.get(f"{name}_tokens") or count) for name, count in guess.items()}
    tool_calls = tuple(
        ToolCall(call["id"] or f"call_{number}", call["name"], call["arguments"], call["extras"])
        for number, call in enumerate(calls, 1)
    )
    if not text.strip() and not tool_calls:
        raise BrokenReplyError("The language model sent an empty reply.")
    yield Reply(text, tokens, tool_calls, finish == "length", chunks)


def _without_reasoning(raw: str) -> str:
    """The text without its reasoning blocks.

    A chat template may open the block itself, so a lone closing tag drops all that came before it.
    """
    kept, start, is_open = "", 0, False
    for tag in _TAG.finditer(raw):
        if not is_open:
            kept = "" if tag["closes"] else kept + raw[start : tag.start()]
        start, is_open = tag.end(), not tag["closes"]
    return (kept if is_open else kept + raw[start:]).lstrip()


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else ""


def _add_call(calls: list[dict[str, Any]], part: Mapping[str, Any]) -> None:
    """Join the fragments of a call. Some servers give every call the same index, or none."""
    index, identity, function = part.get("index"), part.get("id"), part.get("function") or {}
    call = next((known for known in reversed(calls) if known["index"] == index), None)
    if call is None or (identity and identity != call["id"]):
        call = {"index": index, "id": identity, "name": "", "arguments": "", "extras": {}}
        calls.append(call)
    arguments = function.get("arguments") or ""
    call["name"] = call["name"] or function.get("name") or ""
    call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)
    own = ("index", "id", "type", "function")
    call["extras"] |= {name: x for name, x in part.items() if name not in own and x is not None}
