"""The commands `ask`, `search` and `verify`."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from postilla.errors import UsageError
from postilla.interfaces.cli import display
from postilla.interfaces.cli.common import emit, run_batch, say, warn
from postilla.interfaces.cli.options import (
    AnswerOptions,
    Batch,
    CommonOptions,
    History,
    Options,
    RankingOptions,
)
from postilla.settings import Settings
from postilla.types import Explanation, Filters

Question = Annotated[str | None, typer.Argument(help="In quotes.", show_default=False)]
Explain = Annotated[bool, typer.Option("--explain", help="Show the search, and what decided.")]


def _day_option(help: str) -> Any:
    return typer.Option(metavar="DATE", help=help)


class ScopeOptions(Options):
    source: Annotated[str | None, typer.Option(help="Only this file or folder.")] = None
    as_of: Annotated[str | None, _day_option("Use what was in force that day.")] = None

    def filters(self, settings: Settings) -> Filters:
        given = dict(vars(self))
        for name in ("since", "until", "as_of"):
            if given.get(name) is not None:
                from postilla.text.dates import parse_date

                given[name] = parse_date(given[name], settings.date_order or None)
        return Filters(**given)


class FilterOptions(ScopeOptions):
    section: Annotated[str | None, typer.Option(help="Only under headings with these words.")] = (
        None
    )
    since: Annotated[str | None, _day_option("Only documents dated from then.")] = None
    until: Annotated[str | None, _day_option("Only documents dated up to then.")] = None


def ask(
    question: Question = None,
    conversation: Annotated[str | None, typer.Option(help="Continue or start this one.")] = None,
    *,
    scope: FilterOptions,
    answering: AnswerOptions,
    strict: Annotated[bool | None, typer.Option(help="Drop unsupported sentences.")] = None,
    whole_corpus: Annotated[bool | None, typer.Option(help="Send all, if it fits.")] = None,
    history: History = None,
    ranking: RankingOptions,
    explain: Explain = False,
    batch: Batch = None,
    options: CommonOptions,
) -> None:
    """Answer a question, with the sentences that the answer rests on."""
    text, asker = _one_or_batch(question, batch, "question"), options.asker
    with options.open(
        strict=strict,
        whole_corpus=whole_corpus,
        history=history,
        **answering.settings(),
        **vars(ranking),
    ) as app:
        filters = scope.filters(app.settings)
        if os.environ.get("OPENAI_API_KEY") and not app.settings.llm:
            warn("OPENAI_API_KEY is set but unused; name a model in POSTILLA_LLM to use it.")
        if batch:
            run_batch(
                batch,
                lambda row: app.ask(
                    row.get("question", ""),
                    asker=asker,
                    history=row.get("history", ()),
                    conversation=conversation,
                    filters=filters,
                ).to_dict(),
            )
        elif options.as_json:
            answer = app.ask(text, asker=asker, conversation=conversation, filters=filters)
            emit(answer.to_dict())
            for notice in answer.notices:
                warn(notice)
        else:
            reasons: list[Explanation] = []
            pieces = app.stream(
                text,
                asker=asker,
                conversation=conversation,
                filters=filters,
                explain=reasons.append,
            )
            answer = display.show_answer(pieces)
            if answer.tokens:
                warn("Tokens: " + ", ".join(f"{n} {k}" for k, n in answer.tokens.items()))
            if explain:
                for why in reasons:
                    display.show_explanation(why, app.settings)
                if reasons:
                    display.show_timings(answer.timings_ms)
                else:
                    say("\nOutcome: chat. Nothing was asked, so nothing was searched.")


def search(
    question: Question = None,
    k: Annotated[int, typer.Option("-k", help="How many hits.")] = 5,
    *,
    scope: FilterOptions,
    ranking: RankingOptions,
    explain: Explain = False,
    batch: Batch = None,
    options: CommonOptions,
) -> None:
    """List the chunks that best match a question."""
    text, asker = _one_or_batch(question, batch, "question"), options.asker
    with options.open(**vars(ranking)) as app:
        filters = scope.filters(app.settings)
        if batch:
            run_batch(
                batch,
                lambda row: app.search(
                    row.get("question", ""),
                    k,
                    asker=asker,
                    history=row.get("history", ()),
                    filters=filters,
                ).to_dict(),
            )
        elif options.as_json:
            emit(app.search(text, k, asker=asker, filters=filters).to_dict())
        else:
            display.show_hits(app.search(text, k, asker=asker, filters=filters), explain)


def verify(
    claim: Question = None, *, scope: ScopeOptions, batch: Batch = None, options: CommonOptions
) -> None:
    """Check whether the documents support a statement."""
    text, asker = _one_or_batch(claim, batch, "claim"), options.asker
    with options.open() as app:
        filters = scope.filters(app.settings)
        if batch:
            run_batch(
                batch,
                lambda row: asdict(
                    app.verify(
                        row.get("claim", ""),
                        row.get("passages"),
                        asker=asker,
                        filters=filters,
                        question=row.get("question"),
                    )
                ),
            )
        elif options.as_json:
            emit(asdict(app.verify(text, asker=asker, filters=filters)))
        else:
            display.show_verdict(app.verify(text, asker=asker, filters=filters))


def _one_or_batch(text: str | None, batch: Path | None, noun: str) -> str:
    if (text is None) == (batch is None):
        raise UsageError(f"Give either a {noun} in quotes, or --batch FILE.")
    return text or ""
