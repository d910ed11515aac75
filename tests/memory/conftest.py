import pytest

from postilla.service.parts import storage_of
from postilla.service.people import People
from postilla.settings import Settings
from tests.llm_server import LLMServer


@pytest.fixture
def open_people(home, models, each_database):
    """Opens the same home with any settings, as a restart does. It holds no documents."""
    from postilla.models.chat import Chat

    opened, storages = [], []

    def start(**given):
        settings = Settings.load(home, **given)
        chat = Chat(settings) if settings.llm else None
        storages.append(storage_of(settings))
        opened.append(People(settings, storages[-1], lambda: models, lambda: chat))
        return opened[-1]

    yield start
    for part in (*opened, *storages):
        part.close()


@pytest.fixture
def people(open_people):
    return open_people(memory=True, memory_category="hr")


@pytest.fixture
def llm(monkeypatch):
    with LLMServer() as server:
        yield server.point(monkeypatch)
