"""The ways a language model fails, each with its cause."""

import os
import re
from collections.abc import Mapping
from typing import Any, Literal

from postilla.errors import ModelError
from postilla.settings import Settings
from postilla.text.markers import escape_markers, printable

# What a failure shows to be wrong, when that is known.
Fault = Literal["address", "key", "model"]

_OVERFLOW = re.compile(
    r"context[_ ](length|size|window)|too many tokens|(prompt|input|request) (is )?too l(ong|arge)",
    re.IGNORECASE,
)
_OPTIONS = {
    "stream_options": r"stream_options|include_usage",
    "tools": r"\btool(s|_choice| choice| use| calling)\b|function.calling",
    "stream": r"\bstream(ing)?\b",
}


class ChatError(ModelError):
    def __init__(self, message: str, fault: Fault | None = None) -> None:
        super().__init__(message)
        self.fault = fault


class SilenceError(ChatError):
    """Nothing came within `llm_timeout`."""


class BrokenReplyError(ChatError):
    """It was accepted, but came empty or broke off. The client does not retry these."""


class ContextOverflowError(ChatError):
    """Only a shorter prompt can succeed."""


class BadRequestError(ChatError):
    """The endpoint does not accept something in the request."""


def explain(error: Exception, settings: Settings, retried: Any = None) -> ChatError:
    """Translate an error of the openai package. `retried` is the last response that failed."""
    import openai

    if isinstance(error, openai.APIStatusError):
        return _from_status(error.status_code, error.body, settings)
    if isinstance(error, TimeoutError):
        if retried is not None:
            return SilenceError(str(_from_status(retried.status_code, None, settings)))
        return SilenceError(
            f"The language model was silent for {settings.llm_timeout:g} s. "
            "If it is only slow, raise llm_timeout."
        )
    broke_off = type(error.__cause__ or error).__name__ in ("RemoteProtocolError", "ReadError")
    if broke_off or isinstance(error, ValueError):  # the latter is half a line of JSON
        return cut_short()
    if isinstance(error, openai.APIConnectionError):
        return ChatError(
            "The language model cannot be reached. Check OPENAI_BASE_URL and that its server runs.",
            "address",
        )
    if isinstance(error, openai.APIError):
        return reported(error.body)
    return ChatError(
        f"The language model could not be used ({type(error).__name__}). "
        "Check OPENAI_BASE_URL and OPENAI_API_KEY."
    )


def cut_short() -> ChatError:
    return BrokenReplyError("The language model's reply was cut short.")


def foreign() -> ChatError:
    """The reply is not in the format of a chat completion."""
    return ChatError(
        "The endpoint did not send a chat completion. Check OPENAI_BASE_URL.", "address"
    )


def reported(body: Any) -> ChatError:
    """An error that arrived inside a reply whose status was 200."""
    if _OVERFLOW.search(str(body)):
        return _overflow()
    return BrokenReplyError(f"The language model reported an error ({_detail(body)}).")


def rejected_option(error: ChatError, request: Mapping[str, Any]) -> str | None:
    """The optional part of `request` that the endpoint complained of."""
    if not isinstance(error, BadRequestError):
        return None
    named = (name for name, words in _OPTIONS.items() if re.search(words, str(error), re.I))
    return next((name for name in named if name in request), None)


def _from_status(status: int, body: Any, settings: Settings) -> ChatError:
    if status in (401, 403):  # the body is not shown, as it may repeat the key
        return ChatError(
            f"The language model refused the API key (HTTP {status}). Check OPENAI_API_KEY.", "key"
        )
    if status == 413 or _OVERFLOW.search(str(body)):
        return _overflow()
    if status == 404:
        return ChatError(
            f"The endpoint has no model {settings.llm} (HTTP 404). "
            "Check POSTILLA_LLM, and that OPENAI_BASE_URL ends in /v1.",
            "model",
        )
    if "insufficient_quota" in str(body):
        return ChatError(
            "The language model's quota is used up. Check the account's billing.", "key"
        )
    if status == 429:
        return ChatError("The language model's rate limit was reached (HTTP 429). Try again later.")
    cause = f"HTTP {status}: {_detail(body)}"
    # llama.cpp answers 500 when it has no support for tools.
    if status in (400, 422) or re.search("--jinja|Unsupported param", cause):
        return BadRequestError(f"The language model rejected the request ({cause}).")
    if status >= 500 or status in (408, 409):
        return ChatError(f"The language model's server failed ({cause}). Try again later.")
    return ChatError(f"The language model rejected the request ({cause}).")


def _overflow() -> ChatError:
    return ContextOverflowError(
        "The prompt does not fit the language model's context window. Lower context_tokens."
    )


def _detail(body: Any) -> str:
    while isinstance(body, Mapping):
        body = body.get("error") or body.get("message") or body.get("detail")
    text = " ".join(str(body or "no reason given").split())
    key = os.environ.get("OPENAI_API_KEY", "")
    if len(key) >= 8:
        text = text.replace(key, "…")
    return escape_markers(printable(text[:200].rstrip(".")))
