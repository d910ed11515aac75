import json
import threading

import pytest

from postilla.errors import ModelError
from postilla.models import chat as chat_module
from postilla.models.chat import Chat
from postilla.models.chat_errors import ContextOverflowError, CutShortError
from postilla.settings import Settings
from postilla.types import Tool
from tests.llm_server import Call, LLMServer, Raw, Say, Status

HELLO = [{"role": "user", "content": "Hello, is anybody there?"}]
RECALL = Tool("recall", "Finds notes.", {"type": "object"}, lambda arguments: "")


@pytest.fixture
def llm(monkeypatch):
    with LLMServer() as server:
        yield server.point(monkeypatch)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(chat_module, "sleep", taken.append)
    return taken


def chat(**settings):
    return Chat(Settings(llm="scripted", **settings))


def streamed(model, tools=()):
    *pieces, reply = model.stream(HELLO, tools)
    return pieces, reply


def events(*deltas, end=b""):
    lines = (json.dumps({"choices": [{"delta": delta}]}, ensure_ascii=False) for delta in deltas)
    return Raw("".join(f"data: {line}\r\n\r\n" for line in lines).encode() + end)


def test_completes_without_a_key_and_sends_nothing_that_reasoning_models_reject(llm):
    llm.script("Hello there.")
    reply = chat().complete(HELLO)
    assert (reply.text, reply.tokens) == ("Hello there.", {"prompt": 100, "completion": 20})
    streamed(chat())
    assert set(llm.requests[0]) == {"model", "messages"}
    assert set(llm.requests[1]) == {"model", "messages", "stream", "stream_options"}


def test_needs_a_key_or_an_address(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(ModelError, match="Set OPENAI_API_KEY"):
        chat().complete(HELLO)


def test_streams_text_and_joins_a_tool_call(llm):
    llm.script(Call("recall", {"query": "office"}, text="One moment."))
    pieces, reply = streamed(chat(), [RECALL])
    assert pieces == ["One", " moment."]
    assert [(c.name, c.arguments) for c in reply.tool_calls] == [("recall", '{"query": "office"}')]


@pytest.mark.parametrize(
    "failure",
    [Status(500), Status(503), Status(429), Say(""), Say(" \n"), Say(cut=True), Say(delay=5)],
)
def test_a_passing_failure_is_retried_but_not_for_ever(llm, failure):
    model = chat(llm_timeout=0.5, llm_retries=1)
    llm.script(failure, "Fine.")
    assert streamed(model)[0] == ["Fine."]
    llm.script(failure)
    with pytest.raises(ModelError, match="language model"):
        model.complete(HELLO)
    assert len(llm.requests) == 4


def test_waits_as_long_as_the_server_asks_unless_that_is_too_long(llm, pauses):
    llm.script(*(Status(429, headers={"Retry-After": wait}) for wait in ("3", "3600")))
    with pytest.raises(ModelError, match="rate limit"):
        chat().complete(HELLO)
    assert pauses == [3]


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (Status(401, "Wrong key sk-private-1234"), "refused the API key"),
        (Status(400, "No good:\n\x1b[2J sk-private-1234"), "rejected the request"),
        (Status(404), "no model scripted"),
        (Status(429, error_code="insufficient_quota"), "quota"),
        (Say("Some", finish="content_filter"), "content filter"),
        (Raw(b"<html>Sign in</html>", "text/html"), "did not send a chat completion"),
    ],
)
def test_a_lasting_failure_is_one_clean_line_and_is_not_retried(llm, monkeypatch, failure, cause):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private-1234")
    llm.script(failure)
    with pytest.raises(ModelError, match=cause) as caught:
        streamed(chat())
    assert str(caught.value).isprintable() and "sk-private" not in str(caught.value)
    assert len(llm.requests) == 1


def test_an_overflow_is_told_apart(llm):
    llm.script(Status(400, "Too long.", error_code="context_length_exceeded"))
    with pytest.raises(ContextOverflowError):
        chat().complete(HELLO)


def test_a_stopped_server_is_reported(monkeypatch):
    with LLMServer() as server:
        server.point(monkeypatch)
    with pytest.raises(ModelError, match="cannot be reached"):
        chat().complete(HELLO)


@pytest.mark.parametrize("reply", [Say("Half a", cut=True), events({"content": "Half a"})])
def test_a_stream_that_breaks_after_some_text_is_not_repeated(llm, reply):
    llm.script(reply)
    with pytest.raises(CutShortError):
        streamed(chat())
    assert len(llm.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        events({"content": "Sì\u2028"}, end=b"data: [DONE]\n\n"),
        Raw(b'{"choices":\n[{"message": {"content": "S\\u00ec\\u2028"}}]}', "application/json"),
    ],
)
def test_reads_servers_that_give_no_finish_reason_or_do_not_stream(llm, reply):
    llm.script(reply)
    pieces, whole = streamed(chat())
    assert pieces == ["Sì\u2028"]
    assert whole.tokens == {"prompt": 7, "completion": 1}  # estimated


@pytest.mark.parametrize(
    ("complaint", "option"),
    [
        ("Unrecognized request argument supplied: stream_options", "stream_options"),
        ("gemma:2b does not support tools", "tools"),
        ("Your organization must be verified to stream this model.", "stream"),
    ],
)
def test_an_option_that_the_endpoint_rejects_is_left_out(llm, complaint, option):
    llm.script(lambda request: Status(400, complaint) if option in request else "Fine.")
    assert streamed(chat(llm_retries=0), [RECALL])[1].text == "Fine."


def test_an_endless_reply_is_ended(llm):
    llm.script(Say("again " * 5000, piece_chars=1000, hold=threading.Event()))
    assert streamed(chat())[1].truncated


def test_closing_the_stream_hangs_up(llm):
    llm.script(Say("One two", hold=threading.Event()))
    stream = chat().stream(HELLO)
    next(stream)
    stream.close()
    assert llm.hung_up.wait(10)
