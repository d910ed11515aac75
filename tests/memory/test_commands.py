import io
import json

import pytest


@pytest.fixture
def chat(cli, monkeypatch):
    def call(lines, *options):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
        return cli("chat", *options)

    return call


def test_a_records_life(cli):
    record = cli("memory", "add", "I work in Turin", "--json").json
    assert cli("memory", "list", "--json").json == {"memories": [record]}
    for command in (("forget",), ("confirm",), ("correct", "I work in Rome")):
        assert cli("memory", command[0], record["id"], *command[1:], "--user", "eve").code == 1
    new = cli("memory", "correct", record["id"], "I work in Lyon", "--json").json
    assert cli("memory", "search", "city", "--json").json == {"memories": [new]}
    assert "superseded" in cli("memory", "list", "--all").out
    assert cli("memory", "forget", new["id"], "--json").json["forgotten"] == [
        new["id"],
        record["id"],
    ]
    assert cli("memory", "export").json["memories"] == []


def test_a_replacement_can_be_undone(cli, chat):
    old = cli("memory", "add", "I work in Turin", "--json").json
    new = cli("memory", "add", "I work in Lyon", "--json").json
    assert cli("memory", "undo", new["id"], "--user", "eve").code == 1
    assert cli("memory", "undo", new["id"], "--json").json == {"memories": [old]}
    assert cli("memory", "undo", old["id"]).code == 2
    result = chat(["I moved to Lyon", "/undo"], "--memory", "--category", "default")
    assert "Holds again: I work in Turin" in result.out


def test_an_export_holds_all_that_is_kept_of_one_person(cli, chat):
    chat(["I work in Lyon", "Are taxis refunded?", "/up"], "--memory", "--category", "default")
    cli("ask", "Is a xylophone refunded?", "--user", "eve", "--conversation", "c")
    result = cli("memory", "export")
    held = result.json
    assert [one["content"] for one in held["memories"]] == ["I work in Lyon"]
    assert "60 euros" in held["conversations"][0]["turns"][1]["answer"]["answer"]
    assert [(one["question"], one["vote"]) for one in held["votes"]] == [
        ("Are taxis refunded?", "up")
    ]
    assert {"question", "search", "answer"} <= {record["action"] for record in held["log"]}
    assert "xylophone" not in result.out


def test_export_purge_import(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    cli("memory", "add", "I work in Turin", "--category", "hr")
    assert "hr" in cli("memory", "export").err
    exported = cli("memory", "export", "--all").out
    (tmp_path / "export.json").write_text(exported)
    assert cli("memory", "purge").code == 2
    assert cli("memory", "purge", "--yes", "--json").json["erased"]["memories"] == 1
    assert cli("memory", "import", tmp_path / "export.json").code == 0
    memories = json.loads(exported)["memories"]
    assert cli("memory", "export", "--all").json["memories"] == memories

    cli("memory", "purge", "--yes")
    (tmp_path / "export.json").write_text(json.dumps({"memories": memories}))  # as 0.1 wrote it
    assert cli("memory", "import", tmp_path / "export.json", "--json").json["imported"] == 1


def test_import_and_batch_search_keep_users_apart(cli, tmp_path):
    rows = [{"user": user, "content": f"{user} likes tea", "source": user} for user in "ab"]
    (tmp_path / "rows").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "asks").write_text('{"id": 1, "user": "b", "question": "tea"}\n{"id": 2}')
    cli("memory", "import", tmp_path / "rows")
    result = cli("memory", "search", "--batch", tmp_path / "asks")
    good, bad = map(json.loads, result.out.splitlines())
    assert [record["content"] for record in good["memories"]] == ["b likes tea"]
    assert (result.code, "error" in bad) == (1, True)

    (tmp_path / "rows").write_text('{"content": "x"}\n{broken')
    result = cli("memory", "import", tmp_path / "rows")
    assert (result.code, "Record 2" in result.err) == (1, True)


def test_a_memory_cannot_steer_the_terminal(cli):
    assert "\x1b" not in cli("memory", "add", "I like \x1b[2J tea").out + cli("memory", "list").out


def test_chat_remembers_shows_sources_and_forgets(chat, cli):
    lines = ["/remember I work in Lyon", "Up to how much are taxis refunded?", "/sources", "/why"]
    result = chat([*lines, "/up", "/forget lyon", "/memory"], "--memory", "--category", "hr")
    assert result.code == 0
    for shown in ("Remembered: I work in Lyon", "60 euros", "”", "search", "Forgotten"):
        assert shown in result.out
    assert result.out.strip().endswith("Nothing is remembered.")
    assert json.loads(cli("log", "--voted-up").out)["evidence"][0]["source"] == "travel.md"


@pytest.mark.usefixtures("each_database")
def test_conversations_are_listed_resumed_and_deleted(chat, cli):
    chat(["Are taxis refunded?", "/new", "How long is a password?"], "--conversation", "trip")
    chat(["Which hotel limit holds in Lyon?"], "--resume")
    listed = cli("conversations", "list", "--json").json["conversations"]
    assert [one["length"] for one in listed] == [2, 1]
    assert "> Are taxis refunded?" in cli("conversations", "show", "trip").out
    assert "Hotels" in cli("log", "--why", "last").out
    assert len(cli("log", "--export", "--action", "question").out.splitlines()) == 3
    assert [cli("conversations", "delete", "trip").code for _ in range(2)] == [0, 1]


def test_chat_goes_on_after_a_slip(chat):
    result = chat(["/sorces", "/forget", "/help"])
    assert (result.code, "/sources?" in result.err, "/quit" in result.out) == (1, True, True)
    assert chat([], "--memory").code == 2
