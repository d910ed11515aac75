"""The command `eval`: its options, and the checks on them before any slow work."""

from pathlib import Path
from typing import Annotated

import typer

from postilla.errors import PostillaError, UsageError
from postilla.interfaces.cli.options import CommonOptions, Llm, RankingOptions
from postilla.settings import RANGES

_DRAFT_FILE = Path("questions.csv")
_SWEEP_WORDS, _SWEEP_DEPTHS = "200,325,450", "0,10,25"


def evaluate(
    questions: Annotated[
        Path | None, typer.Argument(help="A JSON Lines or CSV file, or a BEIR folder.")
    ] = None,
    k: Annotated[str, typer.Option("-k", help="The depths for hit@K and recall@K.")] = "1,3,5,10",
    fail_under: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Exit 1 below this, as in shown=0.8; repeatable."),
    ] = None,
    baseline: Annotated[
        bool, typer.Option("--baseline", help="Add the textbook pipeline (slow).")
    ] = False,
    answers: Annotated[
        bool | None, typer.Option(help="Score answers too. Default: on, except for BEIR.")
    ] = None,
    draft: Annotated[
        bool, typer.Option("--draft", help=f"Write a starter CSV. Default name: {_DRAFT_FILE}")
    ] = False,
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Fit the refusal and sure thresholds.")
    ] = False,
    save: Annotated[Path | None, typer.Option(help="Keep this run, for --compare.")] = None,
    compare: Annotated[
        list[Path] | None, typer.Option(help="A saved run; give two to compare them alone.")
    ] = None,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Try chunk sizes and re-ranking depths on a copy.")
    ] = False,
    sweep_words: Annotated[str | None, typer.Option(help=f"Default: {_SWEEP_WORDS}.")] = None,
    sweep_depths: Annotated[
        str | None, typer.Option(help=f"Default: {_SWEEP_DEPTHS}; 0 is off.")
    ] = None,
    html: Annotated[Path | None, typer.Option(help="Write a self-contained report.")] = None,
    memory: Annotated[
        bool, typer.Option("--memory", help="Run the built-in checks of long-term memory.")
    ] = False,
    llm: Llm = None,
    *,
    ranking: RankingOptions,
    options: CommonOptions,
) -> None:
    """Measure answers and search on your own labelled questions."""
    from postilla.interfaces.cli import evaluate_jobs as jobs

    asker, saved = options.asker, compare or []
    sweep = sweep or sweep_words is not None or sweep_depths is not None
    scoring = fail_under or baseline or calibrate or save or sweep or html
    if draft + memory + (len(saved) > 1) + bool(scoring or len(saved) == 1) > 1:
        raise UsageError("--draft, --memory and a comparison of two saved runs each go alone.")
    if draft:
        return jobs.draft(questions or _DRAFT_FILE, asker, options)
    if memory and not questions:
        return jobs.memory(llm, options)
    if len(saved) == 2 and not questions:
        return jobs.compare_saved(saved[0], saved[1], options)
    if memory or len(saved) > 1:
        raise UsageError("--memory and two saved runs take no questions. Give one or the other.")
    if questions is None:
        raise UsageError("Name a questions file, or start one with `postilla eval --draft`.")
    if calibrate and (llm or answers is False):
        raise UsageError("--calibrate fits the quoted answers. Leave out --llm and --no-answers.")
    _check_outputs(save, html)
    words = _SWEEP_WORDS if sweep_words is None else sweep_words
    sizes = _numbers(words, "--sweep-words", *RANGES["chunk_words"])
    depths = _SWEEP_DEPTHS if sweep_depths is None else sweep_depths
    tried = sizes, _numbers(depths, "--sweep-depths", 0, RANGES["rerank_depth"][1])
    plan = jobs.Plan(
        questions=questions,
        ks=_numbers(k, "-k", 1, 1000),
        bars=fail_under or (),
        baseline=baseline,
        answers=True if calibrate else answers,
        calibrate=calibrate,
        sweep=tried if sweep else None,
        compare=saved[0] if saved else None,
        save=save,
        html=html,
    )
    return jobs.score(plan, {"llm": "" if calibrate else llm, **vars(ranking)}, asker, options)


def _numbers(text: str, option: str, low: int, high: int) -> tuple[int, ...]:
    parts = text.replace(",", " ").split()
    if not parts or not all(p.isdecimal() and len(p) < 9 and low <= int(p) <= high for p in parts):
        raise UsageError(f"{option} is {text!r}. Give numbers from {low} to {high}, with commas.")
    return tuple(sorted(set(map(int, parts))))


def _check_outputs(save: Path | None, html: Path | None) -> None:
    """Labels take hours to write, so only an earlier file of the same kind is replaced."""
    for path, start in ((save, b'{"format":'), (html, b"<!doctype html>")):
        if path is None:
            continue
        if path.is_dir() or not path.absolute().parent.is_dir():
            raise PostillaError(f"Cannot write {path}. Name a file in a folder that exists.")
        if path.is_file():
            with path.open("rb") as file:
                if file.read(len(start)) not in (start, b""):
                    raise PostillaError(f"{path} holds something else. Name another file.")
    if save and html and save.resolve() == html.resolve():
        raise UsageError("--save and --html name the same file. Give each its own.")
