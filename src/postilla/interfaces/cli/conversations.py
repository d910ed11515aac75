"""`postilla chat` holds a conversation; `postilla conversations` shows those that are stored."""

from typing import Annotated

import typer

from postilla.interfaces.cli.common import emit, say
from postilla.interfaces.cli.display import show_stored
from postilla.interfaces.cli.options import (
    AnswerOptions,
    AskerOptions,
    Commands,
    CommonOptions,
    History,
)

app = Commands(help="List, read and delete your conversations.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(help="A conversation's id, from `conversations list`.")]


def chat(
    conversation: Annotated[
        str | None, typer.Option(help="Resume this conversation; a new id starts one.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Resume the latest one.")] = False,
    history: History = None,
    *,
    answering: AnswerOptions,
    options: AskerOptions,
) -> None:
    """Talk with your documents. Type /help for the commands."""
    from postilla.interfaces.cli.chat_session import Session
    from postilla.service.people import check_memory_settings

    asker = options.asker
    with options.open(history=history, **answering.settings()) as service:
        check_memory_settings(service.settings)
        if resume and conversation is None:
            conversation = next((one.id for one in service.conversations(asker).list()), None)
        if not Session(service, asker, conversation).run():
            raise typer.Exit(1)


@app.command("list")
def list_conversations(options: CommonOptions) -> None:
    """List your conversations, the latest first. Resume one with `chat --conversation ID`."""
    with options.open() as service:
        found = service.conversations(options.asker).list()
    options.show(
        {"conversations": [one.to_dict() for one in found]},
        (f"{one.id}  {one.updated_at[:10]}  ({one.length})  {one.title}" for one in found),
        "There are no conversations yet. Start one with `postilla chat`.",
    )


@app.command()
def show(id: Id, options: CommonOptions) -> None:
    """Print a conversation."""
    with options.open() as service:
        conversation = service.conversations(options.asker).get(id)
    if options.as_json:
        emit(conversation.to_dict())
        return
    for turn in conversation.turns:
        show_stored(turn.as_answer())
        say()


@app.command()
def delete(id: Id, options: CommonOptions) -> None:
    """Erase a conversation and its log records. What was remembered from it stays."""
    with options.open() as service:
        service.conversations(options.asker).delete(id)
    options.show({"deleted": id}, f"Deleted the conversation {id}.")
