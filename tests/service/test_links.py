"""Links from a file, through the store, to hits and citations."""

import pytest

from postilla import Link, Postilla
from postilla.interfaces.http.schemas import Found
from tests.conftest import write_files
from tests.llm_server import LLMServer

FORM, MAP = Link("here", "https://hr.example/form"), Link("here", "https://hr.example/map")
CLAIM = "The form for parking permits is here."
# HTML is read in the child process, so the links cross that too.
PAGE = f"""<h1>Parking</h1><p>The form for parking permits is <a href="{FORM.url}">here</a>.
The map of the gardens is <a href="{MAP.url}">here</a>. Visitors wait here.</p>"""


@pytest.fixture
def parking(home, tmp_path):
    with Postilla(home) as app:
        app.ingest(write_files(tmp_path / "docs", {"parking.html": PAGE}))
        yield app


def test_a_hit_has_its_links_even_after_a_reindex(parking):
    assert parking.reindex().embedded == 0
    (hit,) = parking.search("parking permits")

    assert hit.links == (FORM, MAP)
    assert hit.to_dict()["links"] == [{"text": "here", "url": link.url} for link in (FORM, MAP)]
    assert Found(**hit.to_dict()).links == [FORM, MAP]


def test_a_verified_claim_cites_only_the_link_in_its_quote(parking):
    citation = parking.verify(CLAIM).citation

    assert (citation.quote, citation.links) == (CLAIM, (FORM,))


def test_a_generated_answer_cites_only_the_link_in_its_quote(parking, home, monkeypatch):
    with LLMServer(f"{CLAIM[:-1]} [doc-1].") as llm:
        llm.point(monkeypatch)
        with Postilla(home, llm="scripted") as writer:
            answer = writer.ask("Where is the form for parking permits?")

    assert answer.mode == "llm"
    assert [(one.quote, one.links) for one in answer.citations] == [(CLAIM, (FORM,))]


def test_a_changed_address_is_taken_up_without_embedding(parking, tmp_path):
    write_files(tmp_path / "docs", {"parking.html": PAGE.replace("/map", "/plan")})

    assert parking.ingest().embedded == 0
    assert parking.search("gardens")[0].links == (FORM, Link("here", "https://hr.example/plan"))


def test_a_document_joined_from_its_chunks_has_each_anchor_once(parking, tmp_path):
    rules = " ".join(f"Gate {n} is shown [here](https://hr.example/{n})." for n in range(150))
    parking.ingest(write_files(tmp_path / "docs", {"gates.md": rules}))
    _, text, (span,) = parking.document(parking.documents()[0].id)

    assert [(text[a.start : a.end], a.url) for a in span.anchors] == [
        ("here", f"https://hr.example/{n}") for n in range(150)
    ]
