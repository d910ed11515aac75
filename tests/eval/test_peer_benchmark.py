"""The benchmark's own bookkeeping. The peers themselves run only in `make bench`."""

import json
import sys
from xml.etree import ElementTree

import pytest

from benchmarks.peers import __main__ as command
from benchmarks.peers import processes
from postilla.errors import PostillaError


def test_a_process_is_measured_and_a_failure_is_not_a_result():
    assert processes.run([sys.executable, "-c", "data = b'x' * 200_000_000"]).peak_mb > 200
    with pytest.raises(PostillaError, match="failed"):
        processes.run([sys.executable, "-c", "raise SystemExit(1)"])


@pytest.mark.parametrize("package", ["benchmarks", "training"])
def test_a_real_installation_in_the_environment_is_left_alone(package, tmp_path):
    real = {
        "POSTILLA_DATABASE_URL": "postgresql://real.invalid/postilla",
        "POSTILLA_QDRANT_URL": "http://real.invalid",
        "QDRANT_URL": "http://real.invalid",
    }
    program = f"""
import {package}
from postilla.settings import Settings
settings = Settings.load({str(tmp_path)!r})
assert settings.database_url == settings.qdrant_url == ""
"""
    processes.run([sys.executable, "-c", program], real)


def test_postilla_runs_against_stored_results(policies, tmp_path, monkeypatch, capsys):
    def bench(*options):
        monkeypatch.setattr(sys, "argv", ["peers", str(tmp_path), "--out", str(out), *options])
        return command.main()

    out = tmp_path / "out"
    policies.rename(tmp_path / "docs")
    (tmp_path / "questions.csv").write_text(
        "question,source\nAre taxis refunded?,travel.md\nHow much annual leave?,leave.md\n"
    )
    assert bench("--only", "postilla", "--cold-runs", "1") == 0
    result = json.loads((out / "postilla.json").read_text())
    assert 0 < result["variants"]["reranked"]["model_share"] < 1

    # A peer that is twice as slow, and right once without its re-ranker and never with it.
    for name, right in (("reranked", 0), ("hybrid", 1)):
        for number, search in enumerate(result["variants"][name]["searches"]):
            search["milliseconds"] *= 2
            search["hits"] = search["hits"] if number < right else []
    (out / "haystack.json").write_text(json.dumps(result))
    assert bench("--report-only") == 0
    table = (out / "results.md").read_text(encoding="utf-8")
    assert "| Postilla, re-ranked | 1.000" in table
    assert "| Haystack | +0.500" in table
    assert "ms | 2.00 |" in table
    assert "stored results are shown for Postilla" in table
    assert len(ElementTree.parse(out / "chart.svg").findall("{*}circle")) == 8

    assert bench("--report-only", "--questions", "1") == 1
    assert "other documents or questions" in capsys.readouterr().err
