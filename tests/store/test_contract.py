"""One suite for both databases and both kinds of Qdrant.

Qdrant's client runs in local mode unless QDRANT_URL is set.
"""

import datetime as dt
import uuid

import pytest
from qdrant_client import QdrantClient

from postilla import Asker, Filters, NotFoundError, Postilla, PostillaError
from postilla.store import server, shard
from tests.conftest import POLICIES, write_files


class SharedClient(QdrantClient):
    """Outlives each home that uses it, as a server does."""

    def close(self):
        pass


@pytest.fixture
def use_server(monkeypatch, server_url):
    name = f"postilla-test-{uuid.uuid4().hex}"
    client = server.connect(server_url) if server_url else SharedClient(":memory:")
    if not server_url:
        monkeypatch.setattr(server, "connect", lambda url: client)

    def switch_on():
        monkeypatch.setenv("QDRANT_URL", server_url or "http://127.0.0.1:6333")
        monkeypatch.setenv("POSTILLA_COLLECTION", name)

    yield switch_on
    client.delete_collection(name)


@pytest.fixture(params=["embedded", "server"])
def app(request, home, policies, use_server, each_database):
    if request.param == "server":
        use_server()
    with Postilla(home) as opened:
        opened.ingest(policies)
        yield opened


def sources(app, question="leave taxis passwords", **options):
    return {hit.source for hit in app.search(question, 20, stage="hybrid", **options)}


def test_vectors_and_keywords_each_find_their_document(app):
    assert app.search("Will you pay for a cab?", stage="vector")[0].source == "travel.md"
    for code in ("RULE-A002", "a002"):
        assert [hit.source for hit in app.search(code, stage="keyword")] == ["security.txt"]


def test_a_question_of_only_stop_words_still_searches(app):
    assert len(app.search("what is it")) == 3


def test_edits_replace_and_deletions_remove(app, policies):
    write_files(policies, {"travel.md": POLICIES["travel.md"].replace("60 euros", "75 euros")})
    (policies / "leave.md").unlink()
    app.ingest(policies)
    hits = app.search("taxi", 20)

    assert sorted(hit.source for hit in hits) == ["security.txt", "travel.md"]
    assert "75 euros" in hits[0].text


def test_keyword_scores_do_not_depend_on_past_edits(app, policies):
    def scores():
        return [(hit.source, hit.score) for hit in app.search("taxis leave", stage="keyword")]

    before = scores()
    for text in [*(f"Taxis, take {n}." for n in range(5)), POLICIES["travel.md"]]:
        app.ingest(write_files(policies, {"travel.md": text}))

    assert scores() == [(source, pytest.approx(score)) for source, score in before]


def test_a_large_index_scores_keywords_alike(app, monkeypatch):
    def scores():
        return {hit.source: hit.score for hit in app.search("taxis leave", stage="keyword")}

    small = scores()
    monkeypatch.setattr(shard, "LIVE_IDF_POINTS", 0)

    assert len(small) == 2
    assert scores() == pytest.approx(small)


def test_filters_apply_before_ranking(app, policies):
    app.ingest(write_files(policies, {"HR/pay.md": "---\ndate: 2020-05-01\n---\nPay is monthly."}))

    assert app.search("taxi", 1, filters=Filters(source="leave.md"))[0].source == "leave.md"
    assert sources(app, filters=Filters(source="hr/")) == {"HR/pay.md"}
    assert [hit.section for hit in app.search("taxi", filters=Filters(section="hotels"))] == [
        "Hotels"
    ]
    assert sources(app, filters=Filters(since=dt.date(2021, 1, 1))) == {"travel.md"}
    assert sources(app, filters=Filters(until=dt.date(2020, 5, 1))) == {"HR/pay.md"}


def test_an_asker_sees_only_their_tenant_and_groups(app, tmp_path):
    app.ingest(write_files(tmp_path / "hr", {"pay.md": "Pay bands."}), groups=["hr"])
    app.ingest(write_files(tmp_path / "other", {"theirs.md": "Their leave."}), tenant="other")
    hr = Asker("ann", groups=("hr",))
    secret = next(document for document in app.documents(hr) if document.groups)

    assert sources(app, asker=Asker("bob", admin=True)) == set(POLICIES)
    assert sources(app, asker=hr) == {*POLICIES, "pay.md"}
    assert sources(app, asker=Asker("ann", "other", ("hr",))) == {"theirs.md"}
    assert sources(app, asker=Asker("bob"), filters=Filters(source="pay.md")) == set()
    assert app.document(secret.id, hr)[1] == "Pay bands."
    with pytest.raises(NotFoundError):
        app.document(secret.id, Asker("bob"))


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        ("2023-12-31", set()),
        ("2025-05-31", {"travel.md"}),
        ("2025-06-01", {"new.md"}),
        ("2025-12-31", {"new.md"}),
        ("2026-01-01", set()),
    ],
)
def test_only_what_is_in_force_is_searched(app, policies, day, expected):
    dates = "effective: 2025-06-01\nexpires: 2025-12-31\nsupersedes: travel.md"
    app.ingest(write_files(policies, {"new.md": f"---\n{dates}\n---\nTaxis: 80 euros."}))
    found = sources(app, filters=Filters(as_of=dt.date.fromisoformat(day)))

    assert found - {"leave.md", "security.txt"} == expected


def test_copies_do_not_crowd_the_results(app, policies):
    app.ingest(
        write_files(policies, {f"copy {n}/travel.md": POLICIES["travel.md"] for n in range(30)})
    )

    assert sources(app, "taxi") == set(POLICIES)
    assert sources(app, filters=Filters(source="copy 7")) == {"copy 7/travel.md"}
    (policies / "travel.md").unlink()
    app.ingest(policies)
    assert app.search("taxi")[0].source == "copy 0/travel.md"


def test_a_long_document_is_joined_from_its_chunks(app, policies):
    text = "\n\n".join(f"Rule {n} applies to everyone. " * 9 + "That is all." for n in range(25))
    app.ingest(write_files(policies, {"long.txt": text}))
    name = next(document.id for document in app.documents() if document.source == "long.txt")
    _, joined, spans = app.document(name)

    assert joined == text
    assert [joined[span.start : span.end] for span in spans] == text.split("\n\n")


def test_reindex_rebuilds_without_the_files(app, policies):
    for path in policies.iterdir():
        path.unlink()

    assert app.reindex().embedded == 0
    assert sources(app) == set(POLICIES)


def test_a_fresh_home_reads_a_collection_but_may_not_write_it(use_server, tmp_path, policies):
    use_server()
    with Postilla(tmp_path / "writer") as writer:
        writer.ingest(policies)
    with Postilla(tmp_path / "reader") as reader:
        assert "60 euros" in reader.ask("Can I expense a taxi?").answer
        assert reader.status()["documents"] == 3
        with pytest.raises(PostillaError, match="another home"):
            reader.ingest(policies)


def test_a_home_can_move_to_a_server_and_back(use_server, home, policies, monkeypatch):
    with Postilla(home) as embedded:
        embedded.ingest(policies)
    use_server()
    with Postilla(home) as on_server:
        on_server.remove("leave.md")
        assert sources(on_server) == {"travel.md", "security.txt"}
    monkeypatch.delenv("QDRANT_URL")
    with Postilla(home) as embedded:
        assert sources(embedded) == {"travel.md", "security.txt"}
