"""Two servers with a home each, on one real PostgreSQL."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from postilla import Asker, Postilla
from postilla.interfaces.http.replies import discreet
from postilla.store.connections import REST_SECONDS, Connections
from tests.interfaces.server.providers import scripted_provider, settings_for
from tests.interfaces.server.support import ASKERS, BONUS, TAXI, serving, until, write_documents
from tests.interfaces.server.test_sign_in import Browser
from tests.llm_server import LLMServer, Say
from tests.postgres_server import PASSWORD

PARKING = b"# Parking\n\nA parking permit costs 35 euros a month.\n"
PERMIT = "How much does a parking permit cost?"
PROXY = {"trusted_proxy": "127.0.0.1", "user_header": "X-User", "proxy_tenant": "acme"}


@pytest.fixture(autouse=True)
def event_loop_never_waits_for_the_database(monkeypatch):
    kept, on_loop = Connections._kept, []  # every statement passes through it

    def watched(self):
        with suppress(RuntimeError):
            on_loop.append(asyncio.get_running_loop())
        return kept(self)

    monkeypatch.setattr(Connections, "_kept", watched)
    yield
    assert not on_loop


@pytest.fixture(scope="module")
def url(postgres, tmp_path_factory):
    """Of a database whose documents were ingested from folders that no server has."""
    folder, url = tmp_path_factory.mktemp("elsewhere"), postgres.new_database()
    write_documents(folder / "drive")
    with Postilla(folder / "home", database_url=url) as app:
        app.ingest(folder / "drive" / "acme", tenant="acme")
        app.ingest(folder / "drive" / "board", tenant="acme", groups=["board"])
    (folder / "drive").rename(folder / "gone")
    return url


@pytest.fixture(scope="module")
def pair(url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("servers")
    with scripted_provider() as provider:
        settings = {"database_url": url, **settings_for(provider), **PROXY}
        with (
            serving(folder / "one", **settings) as one,
            serving(folder / "two", {}, **settings) as two,
        ):
            two.tokens = one.tokens
            yield one, two


def test_a_server_with_an_empty_home_has_the_answers_files_and_pictures(pair):
    _, two = pair
    assert "48,000" in two.ask("ada", BONUS).json()["answer"]
    assert "48,000" not in two.ask("cy", BONUS).text
    path = f"/api/documents/{two.documents('ada')['directors.pdf']['id']}"
    assert two.call("ada", "GET", f"{path}/file").content.startswith(b"%PDF")
    assert two.call("ada", "GET", f"{path}/pages/2").content.startswith(b"\x89PNG")
    assert two.call("cy", "GET", f"{path}/file").status_code == 404


def test_an_upload_a_restriction_and_a_removal_hold_on_the_next_request(pair):
    one, two = pair
    (file,) = one.upload("admin", "parking.md", PARKING).json()["files"]
    assert "35 euros" in two.ask("cy", PERMIT, conversation="car").json()["answer"]
    download = f"/api/documents/{two.documents('cy')['parking.md']['id']}/file"
    assert two.call("cy", "GET", download).content == PARKING

    name = {"root": file["root"], "source": file["source"]}
    assert one.call(
        "admin", "PATCH", "/api/admin/files", params=name, json={"groups": ["board"]}
    ).is_success
    assert "35 euros" not in two.call("cy", "GET", "/api/conversations/car").text
    assert "35 euros" not in two.ask("cy", PERMIT).text
    assert two.call("cy", "GET", download).status_code == 404
    assert "35 euros" in two.ask("ada", PERMIT).text

    assert two.call("admin", "DELETE", "/api/admin/files", params=name).is_success
    assert "35 euros" not in one.ask("ada", PERMIT).text


def test_a_revoked_token_is_refused_by_the_other_server(pair):
    one, two = pair
    one.tokens["eve"], grant = one.app.tokens.create(Asker("eve", "acme"))
    assert two.call("eve", "GET", "/api/me").status_code == 200
    one.app.tokens.revoke(grant.id)
    assert two.call("eve", "GET", "/api/me").status_code == 401


def test_a_sign_in_begins_ends_and_is_spent_on_either_server(pair):
    one, two = pair
    browser = Browser(one, "https://policies.example.com")
    back = browser.way_back("/#/memory")
    browser.server = two
    assert browser.send("GET", back).headers["location"] == "../#/memory"
    browser.server = one
    assert "sign_in_stale" in browser.send("GET", back).headers["location"]
    user = {"user": browser.me["user"]}
    assert two.call("admin", "DELETE", "/api/admin/sessions", params=user).json()["sessions"] == 1
    assert browser.me is None


def test_an_answer_under_way_does_not_undo_an_erasure_elsewhere(pair, url, home, monkeypatch):
    (one, _), release = pair, threading.Event()
    with LLMServer(Say("Taxis are refunded up to 60 euros [doc-1].", hold=release)) as llm:
        llm.point(monkeypatch)
        slow = serving(home, {"bo": ASKERS["bo"]}, database_url=url, llm="any", llm_timeout=300)
        with slow as other, ThreadPoolExecutor() as threads:
            asked = threads.submit(other.ask, "bo", TAXI, conversation="trip", keep=True)
            until(lambda: llm.requests)
            erased = one.call("bo", "DELETE", "/api/me").json()
            release.set()
            assert erased["conversations"] == 1
            assert "turn_not_saved" in asked.result().text
    assert not any(one.call("bo", "GET", "/api/memories/export").json().values())


@pytest.mark.parametrize("state", ["stopped", "frozen"])
def test_nothing_is_served_while_the_database_is_away(pair, postgres, home, state):
    one, _ = pair
    browser = Browser(one)
    browser.sign_in()
    path = f"/api/documents/{one.documents('admin')['travel.md']['id']}"
    vouched, question = {"X-User": "ada"}, {"json": {"question": TAXI}}
    with serving(home, {}, database_url=postgres.new_database()) as tokenless:
        requests = [
            lambda: one.ask("admin", TAXI),
            lambda: one.call(None, "GET", "/healthz"),
            lambda: browser.send("GET", "/api/me"),
            lambda: one.call(None, "POST", "/api/ask", vouched, **question),
            lambda: one.call(None, "POST", "/api/search", vouched, **question),
            lambda: one.call(None, "GET", path, vouched),
            lambda: one.call(None, "GET", "/api/conversations", vouched),
            lambda: tokenless.call(None, "GET", "/api/me"),
        ]
        assert {send().status_code for send in requests} == {200}
        with getattr(postgres, state)(), ThreadPoolExecutor(len(requests)) as threads:
            replies = list(threads.map(lambda send: send(), requests))
            assert one.call(None, "GET", "/").status_code == 200
        for reply in replies:
            assert (reply.status_code, reply.headers["retry-after"]) == (503, "5")
            assert not any(word in reply.text for word in ("postgres", "127.0.0.1", PASSWORD))
        time.sleep(REST_SECONDS)
        assert {send().status_code for send in requests} == {200}


def test_a_notice_does_not_tell_staff_where_the_database_is():
    notice = 'Not saved. Cannot use postgresql://db.example/hr: role "postilla" does not exist.'
    assert discreet(ASKERS["cy"], {"notices": [notice]}) == {"notices": ["Not saved. Cannot use …"]}
