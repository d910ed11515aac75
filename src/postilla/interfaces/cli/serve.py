"""The commands that offer Postilla to browsers and to other programs."""

from dataclasses import replace
from typing import Annotated

import typer

from postilla.interfaces.cli.common import warn
from postilla.interfaces.cli.options import AnswerOptions, AskerOptions


def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs tokens.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    watch: Annotated[
        bool, typer.Option("--watch", help="Follow changes in the ingested folders.")
    ] = False,
    *,
    answering: AnswerOptions,
    options: AskerOptions,
) -> None:
    """Serve the web page and the API. --user, --tenant and --group count until a token exists."""
    from postilla.interfaces.http.running import serve

    with options.open(**answering.settings()) as app:
        serve(app, host, port, options.asker, watch=watch, notify=warn)


def mcp(answering: AnswerOptions, options: AskerOptions) -> None:
    """Serve search, answers and memory to an MCP client, on stdin and stdout."""
    from postilla.interfaces.mcp_server import build

    # The caller is a model, which has no business changing the organisation's notes.
    asker = replace(options.asker, admin=False)
    with options.open(**answering.settings()) as app:
        build(app, asker).run("stdio")
