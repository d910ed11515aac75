"""A language model behind any OpenAI-compatible endpoint.

Only the model, the messages and the tools are sent. Reasoning models reject `temperature` and
`max_tokens`, so the length of a reply is bounded on this side instead.
"""

import os
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from time import sleep
from typing import Any

from postilla.errors import ModelError
from postilla.models.chat_errors import ChatError, explain, rejected_option
from postilla.models.chat_reply import Reply, read_reply
from postilla.settings import Settings
from postilla.types import Tool

_FIRST_PAUSE = 0.25  # seconds; it doubles with each retry
_LONGEST_PAUSE = 20


class Chat:
    """Thread-safe. Every failure is a ChatError whose message names the cause in one line."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rejected: set[str] = set()  # options that this endpoint turned out not to know

    def complete(self, messages: Sequence[Mapping[str, Any]]) -> Reply:
        *_, reply = self._reply({"messages": list(messages)}, streamed=False)
        assert isinstance(reply, Reply)
        return reply

    def stream(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Tool] = ()
    ) -> Generator[str | Reply, None, None]:
        """The text as it comes, then the whole reply. Closing it hangs up.

        A failure after the first piece is not retried, since that would repeat the text.
        """
        request = {
            "messages": list(messages),
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if tools:
            request["tools"] = [_declaration(tool) for tool in tools]
        return self._reply(request, streamed=True)

    def _reply(self, request: dict[str, Any], streamed: bool) -> Generator[str | Reply, None, None]:
        retries, started = 0, False
        while True:
            sent = {name: value for name, value in request.items() if name not in self._rejected}
            try:
                with closing(self._attempt(sent)) as attempt:
                    for event in attempt:
                        started = streamed
                        yield event
                return
            except ChatError as error:
                if option := rejected_option(error, sent):
                    self._rejected |= {option, "stream_options"} if option == "stream" else {option}
                    continue
                pause = error.retry_after or min(_FIRST_PAUSE * 2**retries, _LONGEST_PAUSE)
                worthwhile = error.passing and not started and pause <= _LONGEST_PAUSE
                if not worthwhile or retries >= self._settings.llm_retries:
                    raise
            retries += 1
            sleep(pause)

    def _attempt(self, request: dict[str, Any]) -> Generator[str | Reply, None, None]:
        settings = self._settings
        try:
            create = self._client.chat.completions.with_streaming_response.create
            with create(model=settings.llm, **request) as response:
                yield from read_reply(
                    response.iter_bytes(), request["messages"], settings.llm_timeout
                )
        except ModelError:
            raise
        except Exception as error:  # the client lets its HTTP library's errors through
            raise explain(error, settings) from error

    @cached_property
    def _client(self) -> Any:
        key, address = os.environ.get("OPENAI_API_KEY"), os.environ.get("OPENAI_BASE_URL")
        if not key and not address:
            raise ChatError(
                f"The language model {self._settings.llm} needs a key or an address. "
                "Set OPENAI_API_KEY, or OPENAI_BASE_URL for a local server."
            )
        import openai

        return openai.OpenAI(
            api_key=key or "none",
            base_url=address or "https://api.openai.com/v1",
            timeout=self._settings.llm_timeout,
            max_retries=0,
        )


def _declaration(tool: Tool) -> dict[str, Any]:
    function = {
        "name": tool.name,
        "description": tool.description,
        "parameters": dict(tool.parameters),
    }
    return {"type": "function", "function": function}
