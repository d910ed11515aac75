"""The command that fetches models ahead of time."""

from typing import Annotated

import typer

from postilla.interfaces.cli import common
from postilla.interfaces.cli.common import Home


def prepare(
    models: Annotated[str | None, typer.Option(help="english or multilingual.")] = None,
    home: Home = None,
) -> None:
    """Download and convert the models now, for a machine that will be offline."""
    from postilla.models.loading import cache_folder

    with common.open_app(home, models=models) as app:
        suite = app.models
        roles = ["embedder", "reranker", "chooser", "reader", "entailment"]
        if "multilingual" in (models, app.status()["index"].get("family")):
            roles += ["multilingual_entailment", "multilingual_embedder"]
        for role in roles:
            getattr(suite, role)
    common.say(f"The models are ready in {cache_folder()}.")
