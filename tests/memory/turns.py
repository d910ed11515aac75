import os

from postilla.service.request import Request
from postilla.service.turn import Turn
from postilla.types import Answer, Asker
from tests.postgres_server import tables_holding

ANN = Asker("ann")


def take_turn(people, question, conversation=None, asker=ANN, reply="No rule.", history=()):
    """Returns the answer, and the request that the answering stage was handed."""
    turn = Turn(people, Request(question, asker, history=history), conversation)
    request = turn.context()
    return turn.record(Answer(request.question, False, reply)), request


def facts_for(people, question, **options):
    return [fact.content for fact in take_turn(people, question, **options)[1].facts]


def contents(records):
    return [record.content for record in records]


def files_holding(home, text):
    """On PostgreSQL, its tables too."""
    wanted, url = text.lower().encode(), os.environ.get("POSTILLA_DATABASE_URL")
    files = [p.name for p in home.rglob("*") if p.is_file() and wanted in p.read_bytes().lower()]
    return files + (tables_holding(url, text) if url else [])
