"""qdrant-client over HTTP, against a scripted server that answers as Qdrant's source does."""

import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from qdrant_client import QdrantClient, models

from postilla import Postilla, PostillaError
from postilla.settings import Settings
from postilla.store import server
from postilla.store.points import CHUNK_TERMS, Query
from postilla.store.records import Manifest, Stamp
from postilla.store.sqlite import HomeStorage

MANIFEST = Manifest("english", "e5", 4, 450, 0.12, "home", "first")
JSON = {"Content-Type": "application/json"}


def refusal(status, reason, **headers):
    return status, JSON | headers, json.dumps({"status": {"error": reason}})


class Qdrant(BaseHTTPRequestHandler):
    def answer(self):
        state, size = self.server, int(self.headers.get("Content-Length", 0))
        body = json.loads(self.rfile.read(size) or "null")
        state.bodies.append(body)
        reply = state.failures.pop(0) if state.failures else self.route(state, body)
        if not isinstance(reply, tuple):
            reply = 200, JSON, json.dumps({"status": "ok", "result": reply})
        self.send_response(reply[0])
        for header in reply[1].items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply[2].encode())

    do_GET = do_PUT = do_POST = do_DELETE = do_PATCH = answer

    def route(self, state, body):
        aliases, collections = state.aliases, state.collections
        match self.command, *self.path.partition("?")[0].strip("/").split("/"):
            case "GET", "":
                return 200, JSON, json.dumps({"title": "qdrant", "version": state.version})
            case "GET", "aliases":
                pairs = [{"alias_name": a, "collection_name": c} for a, c in aliases.items()]
                return {"aliases": pairs}
            case "POST", "collections", "aliases":
                new = body["actions"][0]["create_alias"]
                aliases[new["alias_name"]] = new["collection_name"]
            case "GET", "collections", name, "exists":
                return {"exists": aliases.get(name, name) in collections}
            case "GET", "collections", name:
                return described(collections[aliases.get(name, name)])
            case "DELETE", "collections", name:
                state.aliases = {a: c for a, c in aliases.items() if c != name}
                return bool(collections.pop(name, None))
            case "PUT", "collections", name if name in aliases:
                return refusal(400, "Alias with the same name already exists")
            case (("PUT" | "PATCH"), "collections", name):
                collections[aliases.get(name, name)] = body["metadata"]
            case "PUT", "collections", _, "index":
                return {"status": "completed"}
            case "POST", "collections", _, "points", "count":
                return {"count": 0}
            case "POST", "collections", _, "points", "query", "batch":
                return [{"points": []}]
        return True

    def log_message(self, *_):
        pass


def described(metadata):
    local = QdrantClient(":memory:")
    vectors = models.VectorParams(size=4, distance=models.Distance.DOT)
    local.create_collection("any", vectors, metadata=metadata)
    return local.get_collection("any").model_dump(mode="json")


@pytest.fixture
def qdrant(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Qdrant) as state:
        state.version, state.url = "1.19.0", f"http://127.0.0.1:{state.server_port}"
        state.aliases, state.collections, state.failures, state.bodies = {}, {}, [], []
        threading.Thread(target=state.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        state.shutdown()


@pytest.fixture
def shard(qdrant, tmp_path):
    opened = server.ServerShard(
        server.connect(qdrant.url), qdrant.url, Settings(tmp_path), HomeStorage(tmp_path)
    )
    with closing(opened):
        yield opened


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (refusal(429, "Read rate limit exceeded", **{"Retry-After": "60"}), "429: Read rate limit"),
        (refusal(429, "Slow down", **{"Retry-After": "Sat, 26 Dec 2026"}), "429: Slow down. Wait"),
        (refusal(500, "No space left\non device"), "500: No space left on device. Mend"),
        ((401, {}, "Invalid API key or JWT"), "Invalid API key or JWT. Check QDRANT_API_KEY"),
        ((502, {}, "<html>Bad Gateway</html>"), "502: not a reply of Qdrant"),
        ((200, {"Content-Type": "text/html"}, "<html>Sign in</html>"), "not a reply of Qdrant"),
        ((200, JSON, '{"hello": 1}'), "cannot read"),
        ((200, JSON, '{"title": "qdr'), "cannot read"),
    ],
)
def test_a_refusal_is_one_line_with_qdrant_s_reason(qdrant, home, reply, said):
    qdrant.failures = [reply]
    with Postilla(home, qdrant_url=qdrant.url) as app, pytest.raises(PostillaError, match=said):
        app.search("taxi")


def test_a_short_rate_limit_is_waited_out(qdrant, shard):
    qdrant.failures = [refusal(429, "Rate limit exceeded", **{"Retry-After": "0"})] * 2
    with shard.held():
        assert shard.stamp() is None


def test_an_address_without_a_port_says_which_one_was_tried(qdrant, tmp_path):
    qdrant.failures = [(404, {}, "<html></html>")]
    shard = server.ServerShard(
        server.connect(qdrant.url), "https://q.example", Settings(tmp_path), HomeStorage(tmp_path)
    )
    with closing(shard), pytest.raises(PostillaError, match="6333 is used: add :443"), shard.held():
        shard.stamp()


def test_a_rebuild_goes_through_an_alias_and_keeps_it(qdrant, shard):
    qdrant.collections["real"] = {"postilla": Stamp(MANIFEST, 7).to_json()}
    qdrant.aliases = {"postilla": "real", "second": "real"}
    with shard.writing():
        shard.reset(MANIFEST)
        assert shard.stamp().change == -1
    assert list(qdrant.collections) == ["real"]
    assert qdrant.aliases == {"postilla": "real", "second": "real"}


def test_too_old_a_server_is_refused_untouched(qdrant, shard):
    qdrant.version = "1.15.5"
    with pytest.raises(PostillaError, match=r"has version 1\.15"), shard.writing():
        shard.reset(MANIFEST)
    assert qdrant.collections == {}


@pytest.mark.parametrize(("version", "is_sent"), [("1.18.2", False), ("1.19.1-dev", True)])
def test_the_idf_parameter_goes_only_to_servers_that_have_it(qdrant, shard, version, is_sent):
    qdrant.version = version
    shard.query([Query(CHUNK_TERMS, {1: 1.0}, 5)], [])
    assert ("idf" in json.dumps(qdrant.bodies[-1])) == is_sent


def test_a_collection_that_lost_its_points_is_not_searched(qdrant, home):
    stamp = Stamp(MANIFEST, 7).to_json()
    stamp["manifest"]["languages"] = ["en"]
    qdrant.collections["postilla"] = {"postilla": stamp}
    with (
        Postilla(home, qdrant_url=qdrant.url) as app,
        pytest.raises(PostillaError, match="incomplete"),
    ):
        app.documents()
