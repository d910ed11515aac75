import math

import pytest

from postilla import Postilla, PostillaError
from postilla.models.weights import SHIPPED, Linear

TAXI = "How much is refunded for a taxi?"


def test_a_missing_feature_is_estimated_from_its_fellow():
    linear = Linear(["a", "b"], [0, 10], [1, 2], [[1, 0.5], [0.5, 1]], [1, 2], bias=-1)

    assert linear.odds({"a": 2, "b": 12}) == -1 + 2 + 2
    assert linear.odds({"a": 2, "b": math.nan}) == pytest.approx(-1 + 2 + 2, abs=0.05)
    assert linear.chance({"a": math.nan, "b": math.nan}) == pytest.approx(1 / (1 + math.e))


@pytest.mark.parametrize(
    "settings",
    [
        {
            "embedder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
            "models": "multilingual",
        },
        {"embedder": "sentence-transformers/all-MiniLM-L6-v2"},
        {"chooser": "none", "reader": "none"},
        {"rerank": False},
    ],
    ids=["older embedder", "unknown embedder", "fewer models", "no re-ranking"],
)
def test_it_still_judges_without_the_models_that_it_was_fitted_on(home, policies, settings):
    with Postilla(home, **settings) as app:
        app.ingest(policies)
        answer = app.ask(TAXI)

        assert (answer.outcome, answer.citations[0].section) == ("sure", "Taxis")
        assert app.ask("Is there a company gym?").outcome == "refused"


def test_the_thresholds_move_the_outcome_and_not_the_chances(app, home):
    answers = []
    for settings in ({}, {"sure_threshold": 1}, {"refusal_threshold": 1}):
        with Postilla(home, **settings) as tuned:
            answers.append(tuned.ask(TAXI))

    assert [answer.outcome for answer in answers] == ["sure", "unsure", "refused"]
    assert len({(answer.confidence, answer.certainty) for answer in answers}) == 1


def test_explain_shows_the_search_that_was_run_and_the_reasons(cli):
    cli("ask", "How much annual leave do full-time employees get?", "--conversation", "c")
    shown = cli("ask", "And for contracters?", "--conversation", "c", "--explain").out

    assert "Searched for: And for contractors?" in shown
    assert "Read “contracters” as “contractors”" in shown
    assert ": How much annual leave do full-time employees get?" in shown
    assert "1. leave.md · Contractors" in shown
    assert "the chooser's reading" in shown


def test_a_folder_without_weights_is_named(app, home, tmp_path):
    with (
        Postilla(home, weights=str(tmp_path)) as lost,
        pytest.raises(PostillaError, match="`weights`"),
    ):
        lost.ask(TAXI)


def test_the_shipped_weights_stay_small():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 10_000_000
