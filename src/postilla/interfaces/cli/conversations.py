"""`postilla conversations`: list, read and delete stored conversations."""

from typing import Annotated

import typer

from postilla.interfaces.cli.common import (
    Groups,
    Home,
    Json,
    Tenant,
    User,
    asker_of,
    emit,
    open_app,
    say,
)
from postilla.interfaces.cli.display import show_stored

app = typer.Typer(help="List, read and delete your conversations.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(help="A conversation's id, from `conversations list`.")]


@app.command("list")
def list_conversations(
    user: User = None,
    tenant: Tenant = "default",
    group: Groups = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """List your conversations, the latest first. Resume one with `chat --conversation ID`."""
    with open_app(home) as service:
        found = service.conversations(asker_of(user, tenant, group)).list()
    if as_json:
        emit({"conversations": [one.to_dict() for one in found]})
    else:
        lines = [f"{one.id}  {one.updated_at[:10]}  ({one.length})  {one.title}" for one in found]
        say("\n".join(lines) or "There are no conversations yet. Start one with `postilla chat`.")


@app.command()
def show(
    id: Id,
    user: User = None,
    tenant: Tenant = "default",
    group: Groups = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Print a conversation."""
    with open_app(home) as service:
        conversation = service.conversations(asker_of(user, tenant, group)).get(id)
    if as_json:
        emit(conversation.to_dict())
        return
    for turn in conversation.turns:
        show_stored(turn.as_answer())
        say()


@app.command()
def delete(
    id: Id,
    user: User = None,
    tenant: Tenant = "default",
    group: Groups = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Erase a conversation and its log records. What was remembered from it stays."""
    with open_app(home) as service:
        service.conversations(asker_of(user, tenant, group)).delete(id)
    if as_json:
        emit({"deleted": id})
    else:
        say(f"Deleted the conversation {id}.")
