"""The options that commands share, each declared once.

A command takes a set of them as one parameter, whose type is a subclass of `Options`.
"""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from postilla.interfaces.cli.common import emit, say, warn
from postilla.settings import DEFAULT_TENANT, Settings

if TYPE_CHECKING:
    from postilla.service.app import Postilla
    from postilla.types import Asker

# These and --json may also stand before the command.
LEADING = ("--home", "--user", "--tenant", "--group", "--llm")


def _switch(help: str, default: bool) -> Any:
    """An option that overrides a setting. Its own default is None, so that the setting counts."""
    return typer.Option(help=f"{help} Default: {'on' if default else 'off'}.")


User = Annotated[str | None, typer.Option("--user", help="Who asks. Default: the OS user.")]
Groups = Annotated[
    list[str] | None, typer.Option("--group", help="A group of the asker's; may be repeated.")
]
Batch = Annotated[
    Path | None, typer.Option("--batch", help="Read JSON Lines; write one line for each.")
]
Llm = Annotated[str | None, typer.Option("--llm", help="A language model to write the answer.")]
Family = Annotated[str | None, typer.Option(help="auto, english or multilingual.")]
History = Annotated[bool | None, _switch("Use earlier turns.", Settings.history)]
Until = Annotated[str | None, typer.Option(help="Up to this day.")]


class Options:
    """Each annotated attribute is an option. Dataclasses would slow the start of every command."""

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)

    def any_given(self) -> bool:
        return any(
            (value or None) != (getattr(type(self), name) or None)
            for name, value in vars(self).items()
        )


class HomeOptions(Options):
    home: Annotated[
        Path | None, typer.Option("--home", help=f"The state folder. Default: ./{Settings.home}")
    ] = None

    def open(self, **settings: Any) -> "Postilla":
        """The service, with notices going to stderr. A setting that is None is not given."""
        from postilla.service.app import Postilla

        return Postilla(self.home, notify=warn, **settings)


class JsonOptions(HomeOptions):
    as_json: Annotated[bool, typer.Option("--json", help="Write only JSON to stdout.")] = False

    def show(self, value: Any, lines: str | Iterable[str], otherwise: str = "") -> None:
        """Print the value with --json, and else the lines, or `otherwise` if there are none."""
        if self.as_json:
            emit(value)
        else:
            say((lines if isinstance(lines, str) else "\n".join(lines)) or otherwise)


class AskerOptions(HomeOptions):
    user: User = None
    tenant: Annotated[str, typer.Option("--tenant", help="The asker's tenant.")] = DEFAULT_TENANT
    groups: Groups = None

    @property
    def asker(self) -> "Asker":
        return asker_of(self.user, self.tenant, self.groups)


class CommonOptions(JsonOptions, AskerOptions):
    """--json, --user, --tenant, --group and --home."""


class RankingOptions(Options):
    rerank: Annotated[bool | None, _switch("Re-rank with the cross-encoder.", Settings.rerank)] = (
        None
    )
    rerank_depth: Annotated[
        int | None, typer.Option(help=f"Passages to re-rank. Default: {Settings.rerank_depth}.")
    ] = None


class AnswerOptions(Options):
    llm: Llm = None
    memory: Annotated[bool | None, _switch("Use long-term memory.", Settings.memory)] = None
    category: Annotated[
        str | None, typer.Option(help="The memory category; naming one switches memory on.")
    ] = None

    def settings(self) -> dict[str, Any]:
        memory = True if self.category and self.memory is None else self.memory
        return {"llm": self.llm, "memory": memory, "memory_category": self.category}


def asker_of(user: str | None, tenant: str, groups: list[str] | None) -> "Asker":
    """The command line can read the home anyway, so its asker is trusted as an admin."""
    from postilla.service.askers import local_asker

    return local_asker(user, tenant, groups or ())


class Commands(typer.Typer):
    """A group of commands that may take `Options`."""

    def command(self, *arguments: Any, **settings: Any) -> Callable[[Any], Any]:
        register = super().command(*arguments, **settings)
        return lambda function: register(_spread(function))

    def callback(self, **settings: Any) -> Callable[[Any], Any]:
        register = super().callback(**settings)
        return lambda function: register(_spread(function))


def _spread(function: Callable[..., None]) -> Callable[..., None]:
    """The function as Typer needs it: with a parameter for each option, in place of each set."""
    sets: dict[str, tuple[type[Options], list[inspect.Parameter]]] = {}
    parameters = []
    for one in inspect.signature(function).parameters.values():
        if isinstance(one.annotation, type) and issubclass(one.annotation, Options):
            sets[one.name] = one.annotation, (members := _members(one.annotation))
            parameters += members
        else:
            parameters.append(one.replace(kind=one.KEYWORD_ONLY))

    @wraps(function)
    def command(**values: Any) -> None:
        gathered = {
            name: kind(**{one.name: values.pop(one.name) for one in members})
            for name, (kind, members) in sets.items()
        }
        function(**values, **gathered)

    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {one.name: one.annotation for one in parameters}
    return command


def _members(kind: type[Options]) -> list[inspect.Parameter]:
    """A subclass's options come first, and replace those of the same name."""
    found: dict[str, inspect.Parameter] = {}
    for owner in kind.__mro__:
        for name, annotation in inspect.get_annotations(owner).items():
            default = vars(owner).get(name, inspect.Parameter.empty)
            member = inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
            )
            found.setdefault(name, member)
    return list(found.values())
