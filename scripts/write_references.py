"""Write docs/commands.md, and the tables of docs/settings.md, from the code."""

import ast
import inspect
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import Field, fields
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer

from postilla.interfaces.cli.main import build
from postilla.interfaces.cli.options import LEADING
from postilla.models.suite import DEFAULTS
from postilla.settings import RANGES, Settings

DOCS = Path(__file__).resolve().parent.parent / "docs"
START = "<!-- Written by scripts/write_references.py, from {}. Edit that instead. -->"
END = "<!-- End of what is written from the code. -->"
SHARED_FROM = 8  # an option that so many commands have is described once, at the top
VALUES = {"int": "N", "float": "NUMBER", "Path": "PATH", "datetime": "DATE"}

Row = tuple[str, ...]


def pages() -> dict[Path, str]:
    return {DOCS / "commands.md": commands_page(), DOCS / "settings.md": settings_page()}


def commands_page() -> str:
    program = typer.main.get_command(build())
    counts = Counter(row for _, command in commands_in(program, "") for row in rows_of(command))
    shared = [row for row, n in counts.items() if n >= SHARED_FROM and row[0].startswith("`-")]
    parts = [
        "# Commands",
        START.format("src/postilla/interfaces/cli/"),
        "`postilla COMMAND --help` shows the same in a terminal, and `postilla --version` the "
        "version.\nA flag that has the name of a [setting](settings.md) overrides it.",
        " · ".join(f"[{name}](#{name})" for name in program.commands),
        "## Shared options",
        "Each command below names those that it takes. These may also stand before the command:\n"
        f"{listed(['--json', *LEADING])}.",
        table(("Option", "Meaning"), sorted(shared, key=counts.__getitem__, reverse=True)),
    ]
    for name, command in program.commands.items():
        parts += [f"## {name}", *command_parts(name, command, shared)]
    return "\n\n".join(parts) + "\n"


def command_parts(name: str, command: Any, shared: list[Row]) -> Iterator[str]:
    """A command and its subcommands make one table. What all of them take is said above it."""
    members = list(commands_in(command, name))
    everywhere = [row for row in shared if all(row in rows_of(one) for _, one in members)]
    is_group = len(members) > 1
    yield ("" if is_group else f"`{usage(name, command)}`: ") + text(command.help)
    yield f"Shared options: {flags(everywhere)}."
    rows: list[Row] = []
    for path, one in members:
        own = [row for row in rows_of(one) if row not in shared and row[1]]
        if is_group:
            further = flags(row for row in rows_of(one) if row in shared and row not in everywhere)
            meaning = text(one.help) if one is not command else text(one.callback.__doc__)
            rows.append(
                (f"**`{usage(path, one)}`**", meaning + f" Also {further}." * bool(further))
            )
        rows += own
    if rows:
        yield table(("Subcommand or option" if is_group else "Option", "Meaning"), rows)


def commands_in(command: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Those that can be run. A group can if it has options of its own."""
    subcommands = getattr(command, "commands", {})
    if command.params or not subcommands:
        yield path, command
    for name, inner in subcommands.items():
        yield from commands_in(inner, f"{path} {name}")


def usage(path: str, command: Any) -> str:
    words = [
        spelling(one) if one.required else f"[{spelling(one)}]"
        for one in command.params
        if one.required or one.param_type_name == "argument"
    ]
    return " ".join(["postilla", path, *words])


def rows_of(command: Any) -> list[Row]:
    rows: list[Row] = []
    for one in command.params:
        meaning = text(one.help or "")
        if one.default not in (None, "") and one.default is not False:
            meaning += f" Default: `{one.default}`."
        rows.append((f"`{spelling(one)}`", meaning))
    return rows


def spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return (parameter.metavar or parameter.name.upper()) + "…" * (parameter.nargs == -1)
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return names
    kind = parameter.type_descriptor.annotation
    kind = get_args(kind)[0] if get_origin(kind) is list else kind
    value = "|".join(choices_of(kind)) or VALUES.get(kind.__name__, "TEXT")
    return f"{names} {parameter.metavar or value}"


def flags(rows: Iterable[Row]) -> str:
    return listed(row[0].strip("`").split()[0] for row in rows)


def settings_page() -> str:
    start = START.format("src/postilla/settings.py")
    before, _, rest = (DOCS / "settings.md").read_text(encoding="utf-8").partition(start)
    _, end, after = rest.partition(END)
    if not end:
        sys.exit(f"docs/settings.md has lost one of these lines. Put it back:\n{start}\n{END}")
    parts = [before + start]
    for heading, rows in settings_by_heading().items():
        parts += [f"## {heading}", table(("Setting", "Default", "Values", "Meaning"), rows)]
    return "\n\n".join([*parts, END + after])


def settings_by_heading() -> dict[str, list[Row]]:
    """A comment on a line of its own is a heading, and the string under a field describes it."""
    source = inspect.getsource(Settings)
    entries = {entry.name: entry for entry in fields(Settings)}
    sections: dict[str, list[Row]] = {}
    for node, following in pairwise(ast.parse(source).body[0].body):
        above = "\n".join(source.splitlines()[: node.lineno])
        if isinstance(node, ast.AnnAssign) and (headings := re.findall(r"\n +# (.+)", above)):
            entry = entries[node.target.id]
            if not isinstance(following, ast.Expr):
                sys.exit(f"Describe the setting {entry.name} in a string under its field.")
            row = (
                f"`{entry.name}`",
                default_of(entry),
                values_of(entry),
                text(following.value.value),
            )
            sections.setdefault(headings[-1], []).append(row)
    return sections


def default_of(entry: Field[Any]) -> str:
    value = entry.default
    if hasattr(DEFAULTS["english"], entry.name):
        by_family = {family: getattr(names, entry.name) for family, names in DEFAULTS.items()}
        if len(set(by_family.values())) > 1:
            return ", ".join(f"`{model}` ({family})" for family, model in by_family.items())
        value = by_family["english"]
    if isinstance(value, int | float):
        return str(value).lower()
    return listed(filter(None, value if isinstance(value, tuple) else [value]))


def values_of(entry: Field[Any]) -> str:
    if entry.name in RANGES:
        return "{:,} to {:,}".format(*RANGES[entry.name])
    if get_origin(entry.type) is tuple:
        choices = listed(choices_of(get_args(entry.type)[0]))
        return f"a list of {choices}" if choices else "a list"
    return listed(choices_of(entry.type))


def choices_of(kind: Any) -> list[str]:
    return [choice for choice in get_args(kind) if choice] if get_origin(kind) is Literal else []


def listed(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def text(words: str) -> str:
    return " ".join(words.split())


def table(head: Row, rows: Iterable[Row]) -> str:
    lines = [head, ("---",) * len(head), *rows]
    cells = ([f" {cell} " if cell else " " for cell in line] for line in lines)
    return "\n".join("|".join(["", *(c.replace("|", r"\|") for c in line), ""]) for line in cells)


if __name__ == "__main__":
    for path, page in pages().items():
        path.write_text(page, encoding="utf-8")
