"""What `eval` does once its options are checked."""

import gc
import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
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
from postilla.eval.searches import unseen
from postilla.eval.sweep import sweep
from postilla.interfaces.cli.common import progress, warn
from postilla.interfaces.cli.options import JsonOptions, asker_of
from postilla.settings import DEFAULT_TENANT, Settings
from postilla.types import Asker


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


def score(plan: Plan, settings: Mapping[str, Any], asker: Asker, options: JsonOptions) -> None:
    bars = [parse_bar(text, plan.ks) for text in plan.bars]
    ks = sorted({*plan.ks, *(bar.k for bar in bars if bar.k)})
    questions, is_beir = load_questions(plan.questions), beir.is_beir(plan.questions)
    earlier = comparison.load_run(plan.compare) if plan.compare else None
    if plan.calibrate:
        calibration.check_enough(questions)
    with progress("Checking the labels") as steps, ExitStack() as stack:
        app = stack.enter_context(options.open(**settings, **homes.UNRECORDED))
        if is_beir and not homes.holds_corpus(app, asker, plan.questions):
            indexing = partial(steps, "indexing")
            app = stack.enter_context(
                homes.corpus_home(plan.questions, app.settings, warn, indexing)
            )
            asker = asker_of(asker.user, DEFAULT_TENANT, None)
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
    options.show(result, [*text_report.run_lines(run), *further])
    if options.as_json and run.labels.bad_labels:
        warn(f"Labels not counted: {len(run.labels.bad_labels)}. See bad_labels in the output.")
    if plan.html:
        plan.html.write_text(html_report(run, further), encoding="utf-8")
        warn(f"Wrote {plan.html}. It quotes your documents, so share it as you would them.")
    if short:
        warn(f"Failed: {' '.join(short)}")
        raise typer.Exit(1)


def draft(path: Path, asker: Asker, options: JsonOptions) -> None:
    with options.open(**homes.UNRECORDED) as app:
        passages = write_draft(app, asker, path)
    lines = [
        f"Wrote {passages} passages to {path}. Open it in a spreadsheet:",
        "  1. Beside a passage, write a question that it answers, in a colleague's words.",
        "  2. In the last rows, write questions that your documents do not answer.",
        "  3. Save it as CSV. Rows with no question are skipped.",
        f"Then run: postilla eval {path}",
    ]
    options.show({"file": str(path), "passages": passages}, lines)


def compare_saved(before: Path, after: Path, options: JsonOptions) -> None:
    compared = comparison.compare(comparison.load_run(before), comparison.load_run(after))
    lines = [f"Before: {before}", f"After: {after}", *text_report.comparison_lines(compared)]
    options.show({"comparison": asdict(compared)}, lines)


def memory(llm: str | None, options: JsonOptions) -> None:
    from postilla.eval.memory_suite import run_memory_suite

    settings = Settings.load(options.home, llm=llm)
    report = run_memory_suite(**{name: getattr(settings, name) for name in settings.given})
    options.show(report.to_dict(), report.lines())
    if not report.passed:
        raise typer.Exit(1)


def _calibrate(run: Run, settings: Settings, asker: Asker) -> calibration.Calibration:
    def ask_again(questions: Sequence[Question], sure: float) -> dict[str, Answered]:
        gc.collect()  # a closed app's models are held by a reference cycle
        thresholds = {"refusal_threshold": 0, "sure_threshold": sure}
        with (
            progress("Calibrating") as steps,
            homes.open_like(settings.home, settings, unseen, **thresholds) as app,
        ):
            return run_answers(app, asker, questions, steps, "calibrating")

    questions = run.labels.questions
    return calibration.calibrate(questions, run.answers, settings.sure_threshold, ask_again)
