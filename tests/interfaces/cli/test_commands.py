import json
import socket

import pytest

from postilla.interfaces.cli.main import run
from tests.conftest import write_files


def test_ask_prints_the_answer_and_its_source(cli):
    result = cli("ask", "Can I expense a taxi?")

    assert "60 euros a journey" in result.out
    assert "[doc-1] travel.md · Taxis · in force since 2024-01-01" in result.out


def test_json_has_the_documented_fields(cli, policies):
    hit = cli("--json", "search", "taxi", "-k", 1).json["hits"][0]
    answer = cli("ask", "Can I expense a taxi?", "--json").json
    file = cli("ingest", policies, "--json").json["files"][0]

    assert {"source", "root", "title", "section", "page", "last_page", "date", "score"} < set(hit)
    assert {"question", "answered", "answer", "mode", "claims", "timings_ms"} < set(answer)
    assert {"label", "source", "title", "section", "page", "quote"} < set(answer["citations"][0])
    assert {"source", "root", "status", "chunks", "reason"} < set(file)


def test_explain_shows_ranks_and_times(cli):
    out = cli("search", "taxi", "--explain").out

    assert "keyword 1, vector 1, hybrid 1, reranked 1" in out
    assert "rerank" in out.splitlines()[-1]


def test_a_batch_answers_every_line_in_order(cli, tmp_path):
    rows = [
        {"id": "b", "question": "taxi"},
        {"id": "x", "question": ""},
        {"id": 7, "question": "A002"},
    ]
    (tmp_path / "batch.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = cli("search", "--batch", tmp_path / "batch.jsonl", "--json")
    replies = [json.loads(line) for line in result.out.splitlines()]

    assert [reply["id"] for reply in replies] == ["b", "x", 7]
    assert "empty" in replies[1]["error"]
    assert replies[2]["hits"][0]["source"] == "security.txt"
    assert result.code == 1


def test_a_bad_file_is_named_and_sets_the_status(cli, policies):
    (policies / "bad.pdf").write_bytes(b"not a PDF")
    result = cli("ingest", policies, "--group", "hr")

    assert result.code == 1
    assert "Visible to the group hr" in result.out
    assert "Failed: bad.pdf" in result.out
    assert "Failed: bad.pdf" in cli("status").out
    assert cli("status", "--user", "bob", "--json").json["files"] == []


@pytest.mark.parametrize(
    ("arguments", "code", "advice"),
    [
        (["ask", " "], 2, "is empty"),
        (["ask", "taxi " * 5000], 2, "Shorten it"),
        (["ask", "taxi", "--as-of", "03/04/2026"], 2, "date_order"),
        (["search", "taxi", "-k", 0], 2, "1 to 1000"),
        (["ingest", "no-such-folder"], 2, "does not exist"),
        (["remove", "nothing.md"], 1, "not in the index"),
        (["ask", "taxi", "--home", "empty-home"], 1, "postilla ingest"),
        (["search", "--batch", "missing.jsonl"], 1, "JSON Lines"),
    ],
)
def test_bad_input_gets_one_line(cli, tmp_path, monkeypatch, arguments, code, advice):
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments)

    assert (result.code, result.out, result.err.count("\n")) == (code, "", 1)
    assert advice in result.err


def test_an_unreachable_qdrant_gets_one_line(cli, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("QDRANT_URL", f"http://127.0.0.1:{unused.getsockname()[1]}")
        result = cli("search", "taxi")

    assert (result.code, result.err.count("\n")) == (1, 1)
    assert "cannot be reached" in result.err


def test_a_stray_key_earns_a_hint_and_is_not_used(cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "stray")
    result = cli("ask", "Can I expense a taxi?", "--json")

    assert result.json["mode"] == "extractive"
    assert "POSTILLA_LLM" in result.err


def test_a_file_name_cannot_steer_the_terminal(cli, policies):
    write_files(policies, {"\x1b[2Jbikes.txt": "Bicycles are lent to staff."})

    assert "\x1b" not in cli("ingest", policies).out + cli("search", "bicycles").out


@pytest.mark.parametrize("option", [["--tenant", "acme"], ["--tenant", ""], ["--json"]])
def test_an_option_before_a_subcommand_is_not_silently_dropped(option, capsys):
    assert run(["inbox", *option, "dismiss", "a1"]) == 2
    assert "Put the options after `dismiss`" in capsys.readouterr().err
