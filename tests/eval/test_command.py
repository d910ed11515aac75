import csv
import json
import sqlite3
from contextlib import closing

import pytest

from postilla.eval import homes
from postilla.eval.homes import open_apart
from tests.conftest import write_files

TAXI = ("How much is refunded for a taxi?", "travel.md", "Taxis are refunded up to 60 euros")
LEAVE = ("How much annual leave do I get?", "leave.md", "26 days of annual leave")
# Its label is sound, but another file answers it.
ASTRAY = ("How long is a <b>password</b>?\x1b[2J", "leave.md", "Contractors get no paid leave")
UNCOVERED = [(f"Is there a {thing}?",) for thing in ("gym", "zoo", "pension", "car park", "choir")]


def catalogue(home):
    with closing(sqlite3.connect(home / "index.db")) as database:
        return list(database.iterdump())


def test_scores_every_stage_and_the_answers_and_records_nothing(cli, questions, home):
    path = questions(TAXI, LEAVE, ASTRAY, UNCOVERED[1])
    result = cli("eval", path, "-k", "1", "--baseline", "--json").json
    assert list(result["stages"]) == ["keyword", "vector", "hybrid", "reranked", "textbook"]
    for figures in result["stages"].values():
        assert figures["hit@1"]["low"] < figures["hit@1"]["value"] == pytest.approx(2 / 3)
        assert figures["median_ms"]["value"] > 0
    assert result["missed"] == ["q2"]
    for row in result["questions"]:
        assert row["answer"]["outcome"] in ("sure", "unsure", "refused")
        assert 0 <= row["answer"]["confidence"] <= 1 and 0 <= row["answer"]["certainty"] <= 1
    assert not (home / "people.db").exists()


def test_reports_fit_and_keep_text_as_text(cli, questions, tmp_path):
    path = questions(TAXI, ASTRAY, ("Why? " * 40, "gone.md", "x"))
    page = tmp_path / "report.html"
    result = cli("eval", path, "-k", "1", "--baseline", "--html", page)
    assert max(map(len, result.out.splitlines())) <= 80
    assert "came first for 1 of 2 questions" in result.out
    assert "q2: the file is not in the index" in result.out
    assert "\x1b" not in result.out
    html = page.read_text(encoding="utf-8")
    assert "&lt;b&gt;password" in html and "<b>password" not in html
    assert html.count("<polyline") == 5
    assert "src=" not in html and "href=" not in html


def test_a_label_may_name_either_of_two_identical_files(cli, app, questions, policies):
    app.ingest(write_files(policies, {"copies/leave.md": (policies / "leave.md").read_text()}))
    path = questions(LEAVE, (LEAVE[0], "copies/leave.md", LEAVE[2]))
    result = cli("eval", path, "--no-answers", "--no-rerank", "--json").json
    assert [row["stages"]["hybrid"]["rank"] for row in result["questions"]] == [1, 1]


def test_fail_under(cli, questions):
    def failure(path, bar):
        result = cli("eval", path, "--no-answers", "--fail-under", bar)
        assert result.code == ("Failed" in result.err)
        return result.err

    path = questions(TAXI, ASTRAY)
    assert "Failed" not in failure(path, "1")
    assert "Failed" not in failure(path, "hybrid.hit@1=50%")
    assert "hit@1 is 0.500, under 0.6" in failure(path, "hit@1=0.6")
    assert "not measured" in failure(path, "refused=0.1")
    assert "hit@2 is 0.500" in failure(questions(TAXI, ("Why?", "gone.md", "x")), "hit@2=0.9")


def test_wrong_use_gets_one_line(cli, questions, tmp_path):
    path = questions(("Can I bring my dog?", "travel.md", "Dogs are welcome"))
    before = path.read_bytes()
    cases = [
        ([], 2, "--draft"),
        ([path, "-k", "0"], 2, "-k"),
        ([path, "--fail-under", "90"], 2, "0 to 1"),
        ([path, "--fail-under", "hits=0.9"], 2, "hit@K"),
        ([path, "--draft", "--sweep"], 2, "alone"),
        ([path], 1, "None of the labels"),
        ([path, "--home", tmp_path / "empty"], 1, "no documents"),
        ([tmp_path / "absent.csv"], 1, "Cannot read"),
        ([path, "--calibrate"], 1, "at least 5"),
        ([path, "--compare", path], 1, "not a run"),
        ([path, "--save", path], 1, "something else"),
        (["--draft", path], 1, "left alone"),
    ]
    for arguments, code, words in cases:
        result = cli("eval", *arguments)
        assert (result.code, result.out, result.err.count("\n")) == (code, "", 1), arguments
        assert words in result.err
    assert path.read_bytes() == before


def test_a_draft_runs_no_formula_and_is_read_back(cli, app, policies, tmp_path):
    formula = "=SUM(A1) is how the canteen adds up a bill."
    expired = "---\nexpires: 2001-01-01\n---\nTelegrams are refunded in full by the cashier."
    app.ingest(write_files(policies, {"@canteen.txt": formula, "old.md": expired}))
    path = tmp_path / "draft.csv"
    assert cli("eval", "--draft", path).code == 0
    assert "no questions yet" in cli("eval", path).err
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row)
    passages = [row for row in rows[1:] if row[3]]
    sources = {"'@canteen.txt", "leave.md", "security.txt", "travel.md"}
    assert {row[3] for row in passages} == sources
    for row in passages:
        row[1] = f"Is it true that {row[4]}"
    with path.open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    result = cli("eval", path, "--no-answers", "--no-rerank", "--json").json
    assert (len(result["questions"]), result["bad_labels"]) == (len(passages), [])
    assert result["stages"]["hybrid"]["hit@1"]["value"] == 1


def test_compares_runs_question_by_question(cli, app, questions, policies, tmp_path):
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    cli("eval", questions(TAXI, LEAVE), "--no-answers", "--save", first)
    rival = f"# Taxi refunds\n\n{TAXI[0]} How much is refunded for a taxi is 90 euros."
    app.ingest(write_files(policies, {"taxi.md": rival}))
    path = questions(ASTRAY, LEAVE, TAXI)
    live = cli("eval", path, "--no-answers", "--save", second, "--compare", first, "--json").json
    comparison = live["comparison"]
    assert (comparison["paired"], comparison["unpaired"]) == (2, 1)
    assert comparison["figures"]["hit@1"]["difference"]["value"] == -0.5
    assert [(m["id"], m["before"], m["after"]) for m in comparison["moves"]] == [("q2", 1, 2)]
    text = cli("eval", "--compare", first, "--compare", second).out
    assert "rank 1 -> rank 2" in text and "documents: 3 -> 4" in text


def test_calibration_lifts_refusals_and_records_nothing(cli, questions, home):
    path = questions(*[TAXI] * 5, *UNCOVERED)
    (home / "postilla.toml").write_text("refusal_threshold = 1")
    fitted = cli("eval", path, "--calibrate", "--json").json["calibration"]
    assert fitted["threshold"] < 1 and fitted["answered"]["value"] == 1
    assert not (home / "people.db").exists()


def test_a_sweep_leaves_the_home_alone(cli, app, questions, policies, home):
    stock = " ".join(f"Shelf {number} of the store holds spare cables." for number in range(100))
    app.ingest(write_files(policies, {"store.txt": stock}))
    before = catalogue(home)
    # A quote this long fits a chunk of the default size, and none of 200 words.
    path = questions(("Which shelf holds cables?", "store.txt", " ".join(stock.split()[:340])))
    options = ("--no-answers", "--sweep-words", "200", "--sweep-depths", "0")
    trials = cli("eval", path, *options, "--json").json["sweep"]
    size, depth = app.settings.chunk_words, app.settings.rerank_depth
    assert [
        (t["chunk_words"], t["rerank_depth"], t["current"], t["figures"]["hit@5"]["value"])
        for t in trials
    ] == [(200, 0, False, 0), (200, depth, False, 0), (size, 0, False, 1), (size, depth, True, 1)]
    assert catalogue(home) == before


@pytest.mark.usefixtures("each_database")
def test_a_home_apart_never_uses_the_server(app, home, monkeypatch):
    monkeypatch.setenv("QDRANT_URL", "not an address")
    with homes.copy_of(app.settings) as copy, open_apart(copy, app.settings, print) as apart:
        assert apart.status()["store"] == "embedded Qdrant"
        assert apart.search("taxi")[0].source == "travel.md"
    assert not copy.exists()


def test_a_beir_corpus_stays_out_of_the_users_home(cli, home, tmp_path, monkeypatch):
    monkeypatch.setattr(homes, "cache_folder", lambda: tmp_path / "cache/models")
    corpus = {"1": "Owls hunt mice at night.", "2": "Salmon swim up rivers to spawn."}
    folder = write_files(
        tmp_path / "set",
        {
            "corpus.jsonl": "\n".join(json.dumps({"_id": n, "text": t}) for n, t in corpus.items()),
            "queries.jsonl": '{"_id": "a", "text": "Where do fish breed?"}',
            "qrels/test.tsv": "query-id\tcorpus-id\tscore\na\t2\t1\n",
        },
    )
    before = catalogue(home)
    result = cli("eval", folder, "--json").json
    assert (result["setup"]["documents"], result["trust"], result["answers"]) == (2, {}, {})
    assert result["stages"]["vector"]["ndcg@10"]["value"] == 1
    assert catalogue(home) == before
