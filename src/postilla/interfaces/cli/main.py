"""Registers the commands and turns errors into one line."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from postilla.errors import PostillaError, UsageError
from postilla.interfaces.cli.common import say, warn
from postilla.interfaces.cli.options import LEADING, Commands

# Each command's module and its name there. Only the one that is called gets imported.
_COMMANDS = {
    "ingest": "documents:ingest",
    "ask": "questions:ask",
    "search": "questions:search",
    "verify": "questions:verify",
    "chat": "conversations:chat",
    "teach": "teach:app",
    "eval": "evaluate:evaluate",
    "status": "documents:status",
    "remove": "documents:remove",
    "reindex": "documents:reindex",
    "changes": "comparing:changes",
    "conflicts": "comparing:conflicts",
    "memory": "memory:app",
    "conversations": "conversations:app",
    "log": "log:log",
    "inbox": "review:inbox",
    "report": "review:report",
    "serve": "serve:serve",
    "mcp": "serve:mcp",
    "token": "access:tokens",
    "signin": "access:signin",
    "backup": "backup:backup",
    "restore": "backup:restore",
    "move": "backup:move",
    "prepare": "prepare:prepare",
    "try-llm": "prepare:try_llm",
}


def build(only: str | None = None) -> typer.Typer:
    app = Commands(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback(invoke_without_command=True)
    def postilla(
        version: bool = typer.Option(False, "--version", help="Show the version."),
    ) -> None:
        """Answers questions about policy documents, and shows the sentence behind each answer."""
        if version:
            say(f"postilla {import_module('importlib.metadata').version('postilla')}")
            raise typer.Exit

    for name in [only] if only in _COMMANDS else _COMMANDS:
        module, attribute = _COMMANDS[name].split(":")
        command = getattr(import_module(f"{__package__}.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    words = _command_first(list(arguments))
    try:
        build(words[0] if words else None)(words, prog_name="postilla")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(bool(stop.code))
    except PostillaError as error:
        warn(f"Error: {' '.join(str(error).splitlines())}")
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        warn(f"Error: {error.strerror or error}{place}. Mend that and repeat the command.")
        return 1
    return 0


def main() -> None:
    # Models use one thread for each input; idle BLAS and tokenizer threads only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    # Importing makes many objects and no garbage, so collecting then, or at exit, is wasted.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def _command_first(words: list[str]) -> list[str]:
    """Let the options that commands share stand before the command too."""
    count = 0
    while count < len(words):
        if words[count] in LEADING:
            count += 2
        elif words[count] == "--json" or words[count].partition("=")[0] in LEADING:
            count += 1
        else:
            break
    rest = words[count:]
    end = rest.index("--") if "--" in rest else len(rest)
    return [*rest[:end], *words[:count], *rest[end:]]
