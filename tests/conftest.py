import json
import os
import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from postilla import Postilla, priority
from postilla.interfaces.cli.main import run
from postilla.models.suite import Models, model_names
from postilla.settings import Settings
from tests.postgres_server import INITDB, running_postgres

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")

# Only the store's contract suite may use a real server, in collections of its own.
SERVER_URL = os.environ.pop("QDRANT_URL", None)
for name in list(os.environ):
    kept = name == "POSTILLA_CACHE" or name.startswith("POSTILLA_TEST_")
    if name.startswith(("POSTILLA_", "OPENAI_")) and not kept:
        del os.environ[name]

on_sqlite_alone = pytest.mark.parametrize("each_database", ["sqlite"], indirect=True)
also_on_postgres = pytest.mark.parametrize("module_home", [None, "postgres"], indirect=True)
DATA = Path(__file__).parents[1] / "data"
POLICIES = {
    "travel.md": """---
title: Travel policy
effective: 2024-01-01
---
# Travel policy

## Taxis

Taxis are refunded up to 60 euros a journey. However, the trip between home and the office is
never refunded.

## Hotels

| City | Nightly limit |
| --- | --- |
| Turin | 140 euros |
| Lyon | 160 euros |
""",
    "leave.md": """# Annual leave

## Full-time employees

Full-time employees get 26 days of annual leave a year.

## Part-time employees

Part-time employees in Turin get 13 days of annual leave a year. Part-time employees in Lyon get
15 days of annual leave a year.

## Contractors

Contractors get no paid leave.
""",
    "security.txt": """Security rules

RULE-A001: Passwords have at least fourteen characters.

RULE-A002: Visitor badges are handed back at reception every evening.
""",
}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_questions(tmp_path_factory):
    """One test process's ingests do not wait for another's questions."""
    folder = tmp_path_factory.mktemp("questions")
    priority._lock_folder = lambda: folder


@pytest.fixture(scope="session")
def server_url():
    return SERVER_URL


@pytest.fixture(scope="session")
def postgres():
    if not (INITDB or os.environ.get("CI")):
        pytest.skip("PostgreSQL is not installed")
    with running_postgres() as server:
        yield server


@pytest.fixture
def database_url(postgres):
    """Of an empty database."""
    yield (url := postgres.new_database())
    postgres.sql(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def each_database(request, monkeypatch):
    """Runs a test twice. The second time, every home that it opens shares one PostgreSQL."""
    if request.param == "postgres":
        monkeypatch.setenv("POSTILLA_DATABASE_URL", request.getfixturevalue("database_url"))
    return request.param


@pytest.fixture(scope="module")
def module_home(request, tmp_path_factory):
    """For a module's tests to share. Those marked `also_on_postgres` get a second one there."""
    home = tmp_path_factory.mktemp("shared") / "home"
    url = (
        request.getfixturevalue("postgres").new_database() if getattr(request, "param", "") else ""
    )
    return write_files(home, {"postilla.toml": f'database_url = "{url}"\n'})


@pytest.fixture(scope="session")
def models():
    return Models(model_names(Settings(), "english"), Settings(), print)


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """Opens a home that holds data/sample or data/sample-it, built on first use."""

    @cache
    def opened(name):
        app = stack.enter_context(Postilla(tmp_path_factory.mktemp(name), log=False))
        app.ingest(DATA / name / "docs")
        return app

    with ExitStack() as stack:
        yield opened


@pytest.fixture
def policies(tmp_path):
    return write_files(tmp_path / "policies", POLICIES)


@pytest.fixture
def home(tmp_path):
    yield tmp_path / "home"
    shutil.rmtree(tmp_path / "home" / "qdrant", ignore_errors=True)


@pytest.fixture
def app(home, policies):
    with Postilla(home) as opened:
        opened.ingest(policies)
        yield opened


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(app, home, capsys, monkeypatch):
    """Runs a command in this process, on the home of `app`."""
    monkeypatch.setenv("POSTILLA_HOME", str(home))

    def call(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Result(code, *capsys.readouterr())

    return call
