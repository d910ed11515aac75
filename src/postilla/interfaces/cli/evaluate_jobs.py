"""What `eval` does once its options are checked."""

import gc
import json
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import typer

from postilla.eval import beir, calibration, comparison, homes, text_report
from postilla.eval.answers import Answered, run_answers
from postilla.eval.bars import parse_bar, shortfalls
from postilla.eval.draft import write_draft
from postilla.eval.html_report import html_report
from postilla.eval.question_sets import load_questions
from postilla.eval.questions import Question
from postilla.eval.run import Run, evaluate
from postilla.eval.searches import Steps, unseen
from postilla.eval.sweep import sweep
from postilla.interfaces.cli.common import asker_of, emit, open_app, say, warn
from postilla.settings import Settings
from postilla.types import Asker

_PROGRESS_SECONDS = 15  # between lines, where stderr is not a terminal


@dataclass(frozen=True)
class Plan:
    questions: Path
    ks: Sequence[int]
    bars: Sequence[str]
    baseline: bool
    answers: bool | None
    calibrate: bool
    sweep: tuple[Sequence[int], Sequence[int]] | None  # sizes and depths
    compare: Path | None
    save: Path | None
    html: Path | None


def score(
    home: Path | None, settings: Mapping[str, Any], asker: Asker, plan: Plan, as_json: bool
) -> None:
    bars = [parse_bar(text, plan.ks) for text in plan.bars]
    ks = sorted({*plan.ks, *(bar.k for bar in bars if bar.k)})
    questions, is_beir = load_questions(plan.questions), beir.is_beir(plan.questions)
    earlier = comparison.load_run(plan.compare) if plan.compare else None
    if plan.calibrate:
        calibration.check_enough(questions)
    with _progress("Checking the labels") as steps, ExitStack() as stack:
        app = stack.enter_context(open_app(home, **settings, **homes.UNRECORDED))
        if is_beir and not homes.holds_corpus(app, asker, plan.questions):
            indexing = partial(steps, "indexing")
            app = stack.enter_context(
                homes.corpus_home(plan.questions, app.settings, warn, indexing)
            )
            asker = asker_of(asker.user, "default", None)
        run = evaluate(
            app,
            asker,
            questions,
            ks,
            with_answers=not is_beir if plan.answers is None else plan.answers,
            baseline=plan.baseline,
            steps=steps,
        )
        trials = sweep(app.settings, asker, run, *plan.sweep, steps) if plan.sweep else []
    used = app.settings
    del app  # calibrating loads the models again, and should not hold two copies

    result, further = run.to_dict(), []
    if plan.save:
        plan.save.write_text(json.dumps(result) + "\n", encoding="utf-8")
    if plan.calibrate:
        fitted = _calibrate(run, used, asker)
        result["calibration"] = asdict(fitted)
        further += list(text_report.calibration_lines(fitted, run))
    if earlier:
        compared = comparison.compare(earlier, comparison.saved_run(result))
        result["comparison"] = asdict(compared)
        further += text_report.comparison_lines(compared)
    if trials:
        result["sweep"] = [asdict(trial) for trial in trials]
        further += text_report.sweep_lines(trials, run)
    short = result["shortfalls"] = shortfalls(run, bars)
    _show(result, [*text_report.run_lines(run), *further], as_json)
    if as_json and run.labels.bad_labels:
        warn(f"Labels not counted: {len(run.labels.bad_labels)}. See bad_labels in the output.")
    if plan.html:
        plan.html.write_text(html_report(run, further), encoding="utf-8")
        warn(f"Wrote {plan.html}. It quotes your documents, so share it as you would them.")
    if short:
        warn(f"Failed: {' '.join(short)}")
        raise typer.Exit(1)


def draft(home: Path | None, asker: Asker, path: Path, as_json: bool) -> None:
    with open_app(home, **homes.UNRECORDED) as app:
        passages = write_draft(app, asker, path)
    lines = [
        f"Wrote {passages} passages to {path}. Open it in a spreadsheet:",
        "  1. Beside a passage, write a question that it answers, in a colleague's words.",
        "  2. In the last rows, write questions that your documents do not answer.",
        "  3. Save it as CSV. Rows with no question are skipped.",
        f"Then run: postilla eval {path}",
    ]
    _show({"file": str(path), "passages": passages}, lines, as_json)


def compare_saved(before: Path, after: Path, as_json: bool) -> None:
    compared = comparison.compare(comparison.load_run(before), comparison.load_run(after))
    lines = [f"Before: {before}", f"After: {after}", *text_report.comparison_lines(compared)]
    _show({"comparison": asdict(compared)}, lines, as_json)


def memory(home: Path | None, llm: str | None, as_json: bool) -> None:
    from postilla.eval.memory_suite import run_memory_suite

    settings = Settings.load(home, llm=llm)
    report = run_memory_suite(**{name: getattr(settings, name) for name in settings.given})
    _show(report.to_dict(), report.lines(), as_json)
    if not report.passed:
        raise typer.Exit(1)


def _calibrate(run: Run, settings: Settings, asker: Asker) -> calibration.Calibration:
    def ask_again(questions: Sequence[Question], sure: float) -> dict[str, Answered]:
        gc.collect()  # a closed app's models are held by a reference cycle
        thresholds = {"refusal_threshold": 0, "sure_threshold": sure}
        with (
            _progress("Calibrating") as steps,
            homes.open_like(settings.home, settings, unseen, **thresholds) as app,
        ):
            return run_answers(app, asker, questions, steps, "calibrating")

    questions = run.labels.questions
    return calibration.calibrate(questions, run.answers, settings.sure_threshold, ask_again)


def _show(value: Any, lines: Iterable[str], as_json: bool) -> None:
    if as_json:
        emit(value)
    else:
        say("\n".join(lines))


@contextmanager
def _progress(first: str) -> Iterator[Steps]:
    """A bar on a terminal; elsewhere, a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(first, total=None)
            yield lambda name, done, total: bar.update(
                task, description=name.capitalize(), completed=done, total=total
            )
        return
    due = time.monotonic() + _PROGRESS_SECONDS

    def line(name: str, done: float, total: int) -> None:
        nonlocal due
        if time.monotonic() > due:
            warn(f"{name.capitalize()}: {int(done)} of {total}")
            due = time.monotonic() + _PROGRESS_SECONDS

    yield line
