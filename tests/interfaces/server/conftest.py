import shutil

import pytest
from playwright.sync_api import sync_playwright

from postilla import Postilla
from postilla.interfaces.cli.main import run
from tests.conftest import Result
from tests.interfaces.server.support import serving, write_documents


@pytest.fixture(scope="session")
def drive(tmp_path_factory):
    """The documents, and a home that has ingested them. Tests change neither."""
    folder = tmp_path_factory.mktemp("drive")
    write_documents(folder)
    with Postilla(folder / "home") as app:
        app.ingest(folder / "acme", tenant="acme")
        app.ingest(folder / "board", tenant="acme", groups=["board"])
        app.ingest(folder / "globex", tenant="globex")
    shutil.rmtree(folder / "home" / "qdrant")
    return folder


@pytest.fixture
def filled(drive, home):
    return shutil.copytree(drive / "home", home)


@pytest.fixture(scope="module")
def server(drive, tmp_path_factory):
    home = shutil.copytree(drive / "home", tmp_path_factory.mktemp("served") / "home")
    with serving(home, requests_per_minute=1_000_000, max_upload_mb=1) as running:
        yield running
    shutil.rmtree(home)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def command(capsys):
    def call(*arguments):
        capsys.readouterr()
        return Result(run([str(argument) for argument in arguments]), *capsys.readouterr())

    return call
