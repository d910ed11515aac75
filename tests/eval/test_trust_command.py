import json
import tomllib

import pytest

from postilla import Postilla
from tests.eval.scripted import OTHER, RULE, Script

COVERED = [
    Script(0.1, 0.1),
    Script(0.9, 0.3, (OTHER,)),
    Script(0.9, 0.3, (OTHER, RULE)),
    Script(0.9, 0.8, (OTHER, RULE)),
    Script(0.9, 0.9, conflict=True),
]
UNCOVERED = [Script(0.1, 0.1), Script(0.9, 0.95)]


@pytest.fixture
def scripted(questions, home, app, monkeypatch):
    """Writes questions whose answers follow their scripts and the thresholds in force."""
    monkeypatch.setenv("POSTILLA_RERANK", "off")
    (home / "postilla.toml").write_text("refusal_threshold = 0.5\nsure_threshold = 0.7")

    def write(covered=COVERED, uncovered=UNCOVERED, more=()):
        scripts = {f"Taxi {n}?": script for n, script in enumerate([*covered, *uncovered])}

        def ask(self, question, **_):
            script = scripts.get(question, Script(0.9, 0.9))
            return script.answer(self.settings.refusal_threshold, self.settings.sure_threshold)

        monkeypatch.setattr(Postilla, "ask", ask)
        labels = [("travel.md", RULE)] * len(covered) + [()] * len(uncovered)
        return questions(*[(q, *label) for q, label in zip(scripts, labels, strict=True)], *more)

    return write


def flat(text):
    return " ".join(text.split())


def test_json_leads_with_the_trust_figures(cli, scripted):
    result = cli("eval", scripted(), "--json").json
    assert list(result)[:2] == ["format", "trust"]
    assert result["trust"].pop("conflicts") == 1
    assert {name: rate["value"] for name, rate in result["trust"].items()} == pytest.approx(
        {"sure_precision": 1 / 3, "shown": 0.4, "sure_right": 0.2, "answered": 0.8, "refused": 0.5}
    )
    assert all(rate["low"] < rate["value"] < rate["high"] for rate in result["trust"].values())
    assert result["answers"]["right_evidence"] == result["trust"]["shown"]
    assert result["answers"]["supported"]["value"] == 1
    answers = [row["answer"] for row in result["questions"]]
    assert [(a["outcome"], a["confidence"], a["certainty"]) for a in answers[:4]] == [
        ("refused", 0.1, 0.1),
        ("unsure", 0.9, 0.3),
        ("unsure", 0.9, 0.3),
        ("sure", 0.9, 0.8),
    ]


def test_reports_lead_with_trust_and_list_sure_and_wrong_first(cli, scripted, tmp_path):
    text = cli("eval", scripted(), "--html", tmp_path / "report.html").out
    assert text.startswith("Asked 7 questions, Postilla was sure of 3, and right about 1 of those.")
    assert "Sure answers that were right 33% (6-79) 1 of 3 sure_precision" in flat(text)
    assert max(map(len, text.splitlines())) <= 80
    for report in (text, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert report.index("sure_precision") < report.index("conflicts") < report.index("hit@1")
        listed = report.partition("Answers to look at (5)")[2]
        places = [listed.index(f"Taxi {number}?") for number in (6, 3, 1, 0, 4)]
        assert places == sorted(places)


def test_labels_that_bend_the_figures_are_named(cli, scripted):
    path = scripted(more=[("Short?", "travel.md", "60 euros"), ("Gone?", "gone.md", RULE)])
    result = cli("eval", path, "--fail-under", "sure_precision=0.25", "--fail-under", "shown=0.3")
    assert "no answer counts as right for: q7." in flat(result.out)
    assert "Left out for bad labels: 1 question." in result.out
    assert "sure_precision is 0.200 (with 1 left out" in result.err
    assert "shown is 0.286 (with 1 left out" in result.err


def test_fail_under_takes_every_name(cli, scripted):
    def check(*bars):
        return cli("eval", path, *(part for bar in bars for part in ("--fail-under", bar)))

    path = scripted()
    met = ("sure_precision=0.3", "shown=40%", "sure_right=0.2", "right_evidence=0.4", "conflicts=1")
    assert check(*met, "answered=0.8", "refused=0.5", "supported=1").code == 0
    failed = check("sure_right=0.3", "conflicts=2")
    assert failed.code == 1
    assert "sure_right is 0.200, under 0.3. conflicts is 1, under 2." in failed.err
    assert check("conflicts=0.5").code == check("hybrid.shown=0.5").code == 2


def test_a_comparison_takes_each_runs_own_sure_answers(cli, scripted, home, tmp_path):
    first, second, path = tmp_path / "first.json", tmp_path / "second.json", scripted()
    cli("eval", path, "--save", first)
    (home / "postilla.toml").write_text("refusal_threshold = 0.5\nsure_threshold = 0.85")
    compared = cli("eval", path, "--save", second, "--compare", first, "--json").json["comparison"]
    precision = compared["figures"]["sure_precision"]
    assert (precision["before"], precision["after"]) == pytest.approx((1 / 3, 1 / 2))
    assert list(compared["figures"])[:3] == ["sure_precision", "shown", "sure_right"]
    assert compared["conflicts"] == [1, 1]
    assert [(m["id"], m["what"], m["better"]) for m in compared["moves"]] == [
        ("q3", "right_evidence", True),
        ("q3", "sure_wrong", True),
    ]
    text = cli("eval", "--compare", second, "--compare", first).out
    assert "sure_threshold: 0.85 -> 0.7" in text and "now sure and wrong" in text


def test_a_run_saved_without_outcomes_still_compares(cli, scripted, tmp_path):
    saved, path = tmp_path / "saved.json", scripted()
    run = cli("eval", path, "--json").json
    del run["trust"], run["setup"]["sure_threshold"]
    for row in run["questions"]:
        scores, names = row["answer"]["scores"], ("answered", "right_evidence", "refused")
        row["answer"] = {"scores": {name: scores[name] for name in names if name in scores}}
    saved.write_text(json.dumps(run))
    compared = cli("eval", path, "--compare", saved, "--json").json["comparison"]
    assert compared["figures"]["shown"] == compared["figures"]["right_evidence"]
    assert "sure_precision" not in compared["figures"]
    assert (compared["conflicts"], compared["moves"], compared["settings"]) == (None, [], {})


def test_the_calibrated_lines_give_the_promised_figures(cli, scripted, home):
    covered = [Script(0.4, 0.6)] * 15 + [Script(0.9, 0.3, (OTHER, RULE))] * 5
    path = scripted(covered, [Script(0.2, 0.1)] * 5)
    text = cli("eval", path, "--calibrate").out
    assert "Answerable: sure and right 0% (0-16) 75% (53-89)" in flat(text)
    assert max(map(len, text.splitlines())) <= 80
    lines = text.rpartition("\n\n")[2]
    assert tomllib.loads(lines) == {"refusal_threshold": 0.3, "sure_threshold": 0.6}
    (home / "postilla.toml").write_text(lines)
    result = cli("eval", path, "--calibrate", "--json").json
    fitted = result["calibration"]
    assert (fitted["threshold"], fitted["sure_threshold"]) == (0.3, 0.6)
    for name in ("sure_precision", "shown", "sure_right", "answered", "refused"):
        assert fitted[name] == result["trust"][name]


@pytest.mark.parametrize(
    ("covered", "words"),
    [
        ([Script(0.9, 0.9)] * 5, "too few questions to fit sure_threshold"),
        ([Script(0.9, 0.9, (OTHER,))] * 20, "No sure_threshold safely makes 90%"),
    ],
)
def test_calibration_says_when_it_has_no_sure_threshold(cli, scripted, covered, words):
    text = cli("eval", scripted(covered, [Script(0.1, 0.1)] * 5), "--calibrate").out
    assert words in flat(text)
    assert list(tomllib.loads(text.rpartition("\n\n")[2])) == ["refusal_threshold"]
