import pytest

from postilla import UsageError
from postilla.settings import Settings, _cpu_quotas
from tests.conftest import write_files


def test_arguments_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    (tmp_path / "postilla.toml").write_text("candidates = 7\nrerank_depth = 8\nlog_days = 9\n")
    monkeypatch.setenv("POSTILLA_RERANK_DEPTH", "20")
    monkeypatch.setenv("POSTILLA_LOG_DAYS", "30")
    settings = Settings.load(tmp_path, log_days=40, llm=None)

    assert (settings.candidates, settings.rerank_depth, settings.log_days) == (7, 20, 40)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_may_be_saved_as_windows_does(tmp_path, encoding):
    (tmp_path / "postilla.toml").write_bytes('exclude = ["già fatto"]\r\n'.encode(encoding))

    assert Settings.load(tmp_path).exclude == ("già fatto",)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("chunk_size = 300", "Did you mean 'chunk_words'"),
        ("history_messages = 51", "from 1 to 50"),
        ("history_tokens = 99", "from 100 to 8000"),
        ("rerank_depth = true", "whole number"),
        ("refusal_threshold = nan", "from 0 to 1"),
        ('history_kinds = ["system"]', "'user' or 'assistant' or 'tool'"),
        ('memory = "maybe"', "true or false"),
        ("llm = gpt", "line 1"),
    ],
)
def test_a_bad_setting_names_its_cause(tmp_path, line, message):
    (tmp_path / "postilla.toml").write_text(line + "\n")

    with pytest.raises(UsageError, match=message):
        Settings.load(tmp_path)


def test_a_misspelt_variable_is_refused_and_a_foreign_one_ignored(tmp_path, monkeypatch):
    monkeypatch.setenv("POSTILLA_SERVICE_HOST", "postilla")
    monkeypatch.setenv("POSTILLA_DATABASE_PORT", "tcp://10.0.0.7:5432")
    Settings.load(tmp_path)
    monkeypatch.setenv("POSTILLA_RERANK_DEPHT", "20")
    with pytest.raises(UsageError, match="rerank_depth"):
        Settings.load(tmp_path)


@pytest.mark.parametrize("scheme", ["postgresql", "postgres"])
def test_the_database_is_named_only_by_our_own_variable(tmp_path, monkeypatch, scheme):
    url = f"{scheme}://ada:hunter2@127.0.0.1/policies"
    monkeypatch.setenv("DATABASE_URL", url)
    monkeypatch.delenv("POSTILLA_DATABASE_URL", raising=False)
    assert Settings.load(tmp_path).database_url == ""

    monkeypatch.setenv("POSTILLA_DATABASE_URL", url)
    settings = Settings.load(tmp_path)
    assert settings.database_url == url and "hunter2" not in repr(settings)


@pytest.mark.parametrize(
    "url", ["mysql://ada:hunter2@db/x", "postgresql+psycopg://ada:hunter2@db/x", "password=hunter2"]
)
def test_another_kind_of_database_is_refused_without_showing_its_password(tmp_path, url):
    with pytest.raises(UsageError, match="Set it to postgresql://USER") as raised:
        Settings.load(tmp_path, database_url=url)

    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("membership", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, [2]),
        ("0::/", {"cpu.max": "max 100000\n"}, []),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "400000 100000"}, [4, 1]),
        ("3:cpu:/docker/x", {"cpu/cpu.cfs_quota_us": "3000", "cpu/cpu.cfs_period_us": "1000"}, [3]),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, []),
    ],
)
def test_a_container_s_cpu_quota_is_read(tmp_path, membership, files, quotas):
    write_files(tmp_path, files | {"memberships": f"4:memory:/other\n{membership}\n"})
    assert _cpu_quotas(tmp_path / "memberships", tmp_path) == quotas
