"""The loop of `postilla chat`, and its slash commands."""

import difflib
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from postilla.errors import NotFoundError, PostillaError, UsageError
from postilla.interfaces.cli.common import say, warn
from postilla.interfaces.cli.display import show_answer, show_quotes, show_stored
from postilla.interfaces.cli.log import explanation
from postilla.interfaces.cli.memory import record_line
from postilla.memory.owned import OwnedMemory
from postilla.memory.policy import describe
from postilla.memory.values import checked_name, new_id
from postilla.service.app import Postilla
from postilla.types import Answer, Asker

_HELP = {
    "/sources": "the quotes behind the last answer",
    "/why": "the steps behind the last answer",
    "/up": "mark the last answer as good",
    "/down": "[WHY]: mark it as wrong or unhelpful",
    "/remember": "TEXT: keep a fact about you",
    "/memory": "list what is remembered",
    "/confirm": "[ID]: agree to a fact that is waiting",
    "/undo": "[ID]: bring back what a fact replaced",
    "/forget": "ID or WORDS: erase a fact",
    "/new": "start a new conversation",
    "/list": "list your conversations",
    "/resume": "ID: go back to one",
    "/help": "show this",
    "/quit": "leave (or Ctrl-D)",
}


class Session:
    def __init__(self, app: Postilla, asker: Asker, conversation: str | None) -> None:
        self._app = app
        self._asker = asker
        self._id = new_id() if conversation is None else checked_name(conversation, "conversation")
        self._last: Answer | None = None
        self._interactive = sys.stdin.isatty() and sys.stdout.isatty()
        self._commands: dict[str, Callable[[str], None]] = {
            "/sources": self._sources,
            "/why": self._why,
            "/up": lambda _: self._vote(True),
            "/down": lambda why: self._vote(False, why),
            "/remember": self._remember,
            "/memory": self._list_memory,
            "/confirm": self._confirm,
            "/undo": self._undo,
            "/forget": self._forget,
            "/new": self._new,
            "/list": self._list,
            "/resume": self._resume,
            "/help": lambda _: say("\n".join(f"{name:10} {use}" for name, use in _HELP.items())),
        }

    def run(self) -> bool:
        """False if a piped line failed. At a terminal, a slip is simply typed again."""
        if self._interactive:
            self._greet()
        succeeded = True
        for line in map(str.strip, self._typed() if self._interactive else _piped()):
            if line in ("/quit", "/exit"):
                break
            try:
                if line:
                    self._handle(line)
                    say()
            except PostillaError as error:
                warn(str(error))
                succeeded = self._interactive
            except KeyboardInterrupt:
                if not self._interactive:
                    raise
                warn("\nStopped.")
        if self._last and self._last.conversation:
            warn(f"Resume with: postilla chat --conversation {self._id}")
        return succeeded

    def _greet(self) -> None:
        settings = self._app.settings
        memory = f"on ({settings.memory_category})" if settings.memory else "off"
        say(f"Ask about your documents. History is {'on' if settings.history else 'off'}", end="")
        say(f", memory is {memory}. /help lists the commands.\n")
        if settings.history:
            with suppress(NotFoundError):
                self._resume(self._id)
                say()

    def _typed(self) -> Iterator[str]:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.completion import WordCompleter
        from prompt_toolkit.formatted_text import FormattedText

        # Its line history stays in this process, so that `purge` has no other file to reach.
        editor: PromptSession[str] = PromptSession(
            FormattedText([("bold ansicyan", "> ")]),
            completer=WordCompleter(list(_HELP), sentence=True, meta_dict=_HELP),
            complete_while_typing=False,
            reserve_space_for_menu=4,
        )
        while True:
            try:
                yield editor.prompt()
            except KeyboardInterrupt:
                say("Ctrl-D or /quit leaves.")
            except EOFError:
                return

    def _handle(self, line: str) -> None:
        if not line.startswith("/"):
            with closing(
                self._app.stream(line, asker=self._asker, conversation=self._id)
            ) as pieces:
                self._last = show_answer(pieces)
            return
        name, _, argument = line.partition(" ")
        if name.lower() not in self._commands:
            nearest = difflib.get_close_matches(name.lower(), _HELP, 1, 0)[0]
            raise UsageError(f"There is no command {name[:40]}. Did you mean {nearest}?")
        self._commands[name.lower()](argument.strip())

    def _answer(self) -> Answer:
        if self._last is None:
            raise UsageError("There is no answer yet. Ask a question first.")
        return self._last

    def _logged(self) -> str:
        if (id := self._answer().id) is None:
            raise UsageError("That answer is not in the log. Set log to true to use this.")
        return id

    def _sources(self, _: str) -> None:
        show_quotes(answer := self._answer())
        if not answer.citations:
            say("The last answer cites nothing.")

    def _why(self, _: str) -> None:
        steps = self._app.log(self._asker).explain(self._logged())
        notes = self._memory().contents(id for step in steps for id in step.memories)
        say("\n".join(explanation(steps, notes)))

    def _vote(self, up: bool, comment: str = "") -> None:
        self._app.log(self._asker).vote(self._logged(), up, comment)
        say("Thank you. Administrators see the question, but not who asked it.")

    def _memory(self) -> OwnedMemory:
        return self._app.memory(self._asker, self._app.settings.memory_category or "default")

    def _remember(self, text: str) -> None:
        memory = self._memory()
        record = memory.add(text, source=f"conversation:{self._id}"[:200])
        say(describe(record, memory.replaced_by(record.id)))
        if not self._app.settings.memory:
            warn(f"Memory is off here. To use it, start with --memory --category {memory.category}")

    def _list_memory(self, _: str) -> None:
        say("\n".join(map(record_line, self._memory().list())) or "Nothing is remembered.")

    def _confirm(self, id: str) -> None:
        waiting = [record for record in self._memory().list() if record.status != "active"]
        if not id and len(waiting) != 1:
            say("\n".join(map(record_line, waiting)) or "Nothing is waiting.")
            if waiting:
                say("Choose one with /confirm ID.")
            return
        record = self._memory().confirm(id or waiting[0].id)
        say(describe(record, self._memory().replaced_by(record.id)))

    def _undo(self, id: str) -> None:
        """With no id, the latest replacement."""
        memory = self._memory()
        successors = {record.superseded_by for record in memory.list(everything=True)}
        latest = [record.id for record in memory.list() if record.id in successors][-1:]
        if not (id or latest):
            raise UsageError("No fact has replaced another, so there is nothing to undo.")
        say("\n".join(f"Holds again: {record.content}" for record in memory.undo(id or latest[0])))

    def _forget(self, words: str) -> None:
        """Erasing cannot be undone, so words must pick out exactly one record."""
        if not words:
            raise UsageError("Say what to forget: /forget ID, or some of its words.")
        memory = self._memory()
        named = [one for one in memory.list(everything=True) if one.id == words] or [
            one for one in memory.list() if words.casefold() in one.content.casefold()
        ]
        if not named:
            raise NotFoundError("No memory has that id or those words. /memory lists them.")
        if len(named) > 1:
            say("\n".join([*map(record_line, named), "Choose one with /forget ID."]))
            return
        say("\n".join(f"Forgotten: {record.content}" for record in memory.forget(named[0].id)))

    def _new(self, _: str) -> None:
        self._id, self._last = new_id(), None
        say("A new conversation.")

    def _list(self, _: str) -> None:
        found = self._app.conversations(self._asker).list()
        lines = [f"{one.id}  {one.updated_at[:10]}  {one.title}" for one in found[:20]]
        say("\n".join(lines) or "There are no conversations yet.")

    def _resume(self, id: str) -> None:
        conversation = self._app.conversations(self._asker).get(id)
        turns = conversation.turns
        self._id, self._last = id, turns[-1].as_answer() if turns else None
        say(f"Back in {id}, after turn {conversation.length}:")
        if self._last:
            show_stored(self._last)
        if conversation.unanswered:
            say(f"Not answered: {conversation.unanswered}")


def _piped() -> Iterator[str]:
    for line in sys.stdin:
        yield line.removeprefix("\ufeff")
