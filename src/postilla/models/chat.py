"""A language model behind any OpenAI-compatible endpoint.

Only the model, the messages and the tools are sent. Reasoning models reject `temperature` and
`max_tokens`, so the length of a reply is bounded on this side instead.
"""

import copy
import json
import os
import time
from collections.abc import AsyncGenerator, Generator, Mapping, Sequence
from contextlib import closing
from typing import Any

from postilla.errors import ModelError
from postilla.models.chat_errors import ChatError, SilenceError, explain, foreign, rejected_option
from postilla.models.chat_reply import Reply, Restart, read_reply
from postilla.settings import Settings
from postilla.types import Tool

_MAX_TIMEOUTS = 30  # the whole reply, reasoning included, may take this many time-outs


class Chat:
    """Thread-safe. Every failure is a ChatError whose message names the cause in one line."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.rejected: set[str] = set()  # options that this endpoint turned out not to know
        self._gives_up = False
        self._silence: SilenceError | None = None

    def for_one_question(self) -> "Chat":
        """A copy that fails at once after its first time-out.

        A question takes several requests, and its asker should not wait for each to time out.
        """
        own = copy.copy(self)
        own._gives_up = True
        return own

    def prepare(self) -> None:
        """Check that there is a key or an address, and import the client, which takes a second."""
        _client(self._settings, [])

    def complete(self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Tool] = ()) -> Reply:
        """The whole reply. It is streamed inside, to tell a slow model from a silent one."""
        *_, reply = self.stream(messages, tools)
        assert isinstance(reply, Reply)
        return reply

    def stream(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Tool] = ()
    ) -> Generator[str | Restart | Reply, None, None]:
        """The text as it comes, then the whole reply. Closing it hangs up."""
        if self._silence:
            raise self._silence
        request = {"messages": messages, "stream": True, "stream_options": {"include_usage": True}}
        if tools:
            request["tools"] = [_declaration(tool) for tool in tools]
        while True:
            sent = {name: value for name, value in request.items() if name not in self.rejected}
            try:
                with closing(self._events(sent)) as events:
                    yield from read_reply(events, messages)
                return
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise foreign() from error  # JSON, but of another shape
            except SilenceError as error:
                self._silence = error if self._gives_up else None
                raise
            except ChatError as error:
                if not (option := rejected_option(error, sent)):
                    raise
                self.rejected.update({option, "stream_options"} if option == "stream" else {option})

    def _events(self, request: dict[str, Any]) -> Generator[Mapping[str, Any], None, None]:
        """Each chunk of the reply, with a limit on the wait for it.

        The client's own time-out starts again with each retry and each keep-alive comment. Only
        its asynchronous form can be cut off from outside, so that runs in a thread of its own.
        """
        import anyio.from_thread

        settings = self._settings
        failures: list[Any] = []  # the responses that the client is retrying after
        chunks = _chunks(_client(settings, failures), settings.llm, request)
        end = time.monotonic() + settings.llm_timeout * _MAX_TIMEOUTS

        async def next_chunk() -> Mapping[str, Any] | None:
            with anyio.fail_after(min(settings.llm_timeout, end - time.monotonic())):
                return await anext(chunks, None)

        with anyio.from_thread.start_blocking_portal() as portal:
            try:
                while (chunk := portal.call(next_chunk)) is not None:
                    yield chunk
            except ModelError:
                raise
            except Exception as error:  # the client lets its HTTP library's errors through
                raise explain(error, settings, *failures) from error
            finally:
                if not chunks.ag_running:  # type: ignore[attr-defined]
                    portal.call(chunks.aclose)


async def _chunks(
    client: Any, model: str, request: dict[str, Any]
) -> AsyncGenerator[Mapping[str, Any], None]:
    async with client:
        raw = await client.chat.completions.with_raw_response.create(model=model, **request)
        if "event-stream" in raw.headers.get("content-type", ""):
            async with raw.parse() as stream:
                async for chunk in stream:
                    yield chunk.to_dict(warnings=False)
            return
        try:  # it was not asked to stream, or took no notice
            whole = dict(json.loads(await raw.http_response.aread()))
        except (TypeError, ValueError):
            raise foreign() from None
        yield whole
        yield {"choices": [{"finish_reason": "stop"}]}


def _client(settings: Settings, failures: list[Any]) -> Any:
    key, address = os.environ.get("OPENAI_API_KEY"), os.environ.get("OPENAI_BASE_URL")
    if not key and not address:
        raise ChatError(
            f"The language model {settings.llm} needs a key or an address. "
            "Set OPENAI_API_KEY, or OPENAI_BASE_URL for a local server.",
            "address",
        )
    import openai

    async def note(response: Any) -> None:
        failures[:] = [response] if response.is_error else []

    try:
        client = openai.AsyncOpenAI(
            api_key=key or "none",
            base_url=address or "https://api.openai.com/v1",
            timeout=None,
            max_retries=settings.llm_retries,
            http_client=openai.DefaultAsyncHttpxClient(event_hooks={"response": [note]}),
        )
    except Exception as error:  # its HTTP library's own, whose text may repeat a password
        raise ChatError(
            f"The language model's address cannot be used ({type(error).__name__}). "
            "Check OPENAI_BASE_URL, and HTTPS_PROXY if it is set.",
            "address",
        ) from error
    _ = client.chat.completions  # a slow import, which must not count as the model's silence
    return client


def _declaration(tool: Tool) -> dict[str, Any]:
    function = {
        "name": tool.name,
        "description": tool.description,
        "parameters": dict(tool.parameters),
    }
    return {"type": "function", "function": function}
