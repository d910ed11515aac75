"""Contradictions between documents: which are found, for whom, and dismissing one."""

import shutil

import pytest

from postilla import Asker, Postilla
from postilla.errors import NotFoundError, UsageError
from postilla.interfaces.cli.main import run
from postilla.models.cross_encoder import CrossEncoder
from tests.conftest import also_on_postgres, write_files

ADMIN, BOARD = Asker("dee", admin=True), Asker("ada", groups=("board", "sales"), admin=True)
FILES = {
    "travel.md": "# Travel\n\nTaxis are refunded up to 60 euros a journey. Alcohol is never "
    "refunded. Claims are filed within 30 days of the trip.",
    "faq.md": "# Questions\n\nWe pay back at most 45 euros for a taxi ride.\n\n## Drinks\n\n"
    "Alcohol is refunded with a meal.\n\n## Claims\n\nFile a claim within thirty days of the trip. "
    "Hotels are refunded up to 140 euros a night.",
    "old.md": "---\nexpires: 2020-01-01\n---\nTaxis are refunded up to 30 euros a journey.",
    "spain.md": "# Holidays: Spain\n\nEmployees get 22 days of holiday a year.",
    "ireland.md": "# Holidays: Ireland\n\nEmployees get 20 days of holiday a year.",
    "board.md": "---\ngroups: board\n---\nHotels are refunded up to 300 euros a night.",
    "sales.md": "---\ngroups: sales\n---\nHotels are refunded up to 200 euros a night.",
}


@pytest.fixture(scope="module")
def office(module_home):
    folder = module_home.parent
    with Postilla(folder / "home") as app:
        app.ingest(write_files(folder / "docs", FILES))
        yield app
    shutil.rmtree(folder)


def sources(conflicts):
    return sorted(" ".join(side.source for side in one.sides) for one in conflicts)


def test_other_figures_and_opposite_rules_are_found_and_other_cases_are_not(office):
    found = office.conflicts(asker=ADMIN)

    assert sources(found) == ["faq.md travel.md"] * 2
    assert sorted(one.figures for one in found) == [(), ("45 euros", "60 euros")]
    for side in (side for one in found for side in one.sides):
        assert office.document(side.document)[1][side.start : side.end] == side.quote


def test_only_documents_that_the_admin_sees_and_that_share_readers_are_compared(office):
    found = sources(office.conflicts(asker=BOARD))

    assert found == ["board.md faq.md", "faq.md sales.md", *["faq.md travel.md"] * 2]
    assert not office.conflicts(asker=Asker("eve", "other", ("board",), admin=True))
    with pytest.raises(UsageError, match="administrator"):
        office.conflicts(asker=Asker("cy"))


@also_on_postgres
def test_a_dismissal_lasts_until_a_sentence_is_edited(office, capsys, monkeypatch):
    home, docs = office.settings.home, office.settings.home.parent / "docs"
    taxi = next(one for one in office.conflicts() if one.figures)
    with monkeypatch.context() as patch:
        patch.delattr(CrossEncoder, "logits")  # what was read once is not read again
        assert run(["conflicts", "--dismiss", taxi.id, "--home", str(home)]) == 0
        assert run(["conflicts", "--home", str(home)]) == 0
    shown = capsys.readouterr().out
    assert "Alcohol is never refunded." in shown and "45 euros" not in shown
    assert [one.id for one in office.conflicts(dismissed=True) if one.dismissed] == [taxi.id]
    with pytest.raises(NotFoundError):
        office.administration(Asker("eve", "other", admin=True)).dismiss_conflict(taxi.id)

    write_files(docs, {"faq.md": FILES["faq.md"].replace("45", "50")})
    office.ingest()
    assert ("50 euros", "60 euros") in [one.figures for one in office.conflicts()]
