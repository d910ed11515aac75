"""Results as lines of at most 80 columns."""

import textwrap
from collections.abc import Iterator, Sequence

from postilla.eval import sweep, wording
from postilla.eval.answers import CONFLICTS, RATES
from postilla.eval.calibration import MIN_ANSWERS, SURE_PRECISION, Calibration
from postilla.eval.comparison import SURE_WRONG, Comparison, Move
from postilla.eval.run import Run, main_k
from postilla.eval.wording import counted, faults, percent, place, points

_WIDTH = 80
_LISTED = 10  # of the longer lists; --json and --html hold all
_DEEDS = {
    "right_evidence": "cites the labelled evidence",
    "sure_right": "sure and right",
    SURE_WRONG: "sure and wrong",
    "refused": "refuses",
}


def run_lines(run: Run) -> Iterator[str]:
    if run.answers:
        yield from _answer_table(run)
    for warning in wording.label_warnings(run):
        yield from _wrapped(warning)
    if run.answers:
        yield ""
    yield from _wrapped(wording.search_headline(run))
    yield ""
    yield from _stage_table(run)
    yield ""
    yield from _wrapped(wording.search_note(run))
    doubtful = [(f"{f.question.id}: {f.question.text}", f.problem) for f in faults(run)]
    yield from _listed("Answers to look at", doubtful)
    if run.missed:
        yield f"\nMissed: not among the first {main_k(run.ks)} results ({len(run.missed)})"
    for question in run.missed:
        result = run.stages[run.final][question.id]
        wanted = ", ".join(dict.fromkeys(label.source for label in question.evidence))
        yield _line(f"{question.id}: {question.text}", 2)
        yield _line(f"wanted {wanted} ({place(result.rank)})", 6)
        for first in result.top[:1]:
            yield _line(f"got {' · '.join(filter(None, (first.source, first.section)))}", 6)
    labels = [
        (f"{bad.id}: {bad.problem}", f"{bad.source}: {bad.quote}" if bad.quote else bad.source)
        for bad in run.labels.bad_labels
    ]
    yield from _listed("Labels that were not counted", labels)


def calibration_lines(calibration: Calibration, run: Run) -> Iterator[str]:
    def row(name: str, now: str, fitted: str) -> str:
        return f"{name:<38}{now:<15}{fitted}"

    refusal, sure = f"{calibration.threshold:g}", calibration.sure_threshold
    yield "\n" + row("Thresholds", "Now", "Fitted")
    yield row("  refusal_threshold", f"{run.setup['refusal_threshold']:g}", refusal)
    fitted_sure = "unchanged" if sure is None else f"{sure:g}"
    yield row("  sure_threshold", f"{run.setup['sure_threshold']:g}", fitted_sure)
    for name in RATES:
        now, fitted = run.answer_figures[name], getattr(calibration, name)
        yield row(f"  {wording.ANSWER_NAMES[name]}", percent(now), percent(fitted))
    yield ""
    for caveat in _calibration_caveats(calibration, run):
        yield from _wrapped(caveat)
    yield from _wrapped(
        "The fitted rates are cross-validated: no question is judged by a threshold that was "
        "fitted on it. To use what was fitted, put this in postilla.toml in the home:"
    )
    yield f"\nrefusal_threshold = {refusal}"
    if sure is not None:
        yield f"sure_threshold = {fitted_sure}"


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    yield f"\nCompared on {counted(comparison.paired, 'question')}"
    if comparison.unpaired:
        yield f"  Left out, as new, gone or relabelled: {comparison.unpaired}"
    for name, (before, after) in comparison.settings.items():
        yield from _wrapped(f"  {name}: {before} -> {after}")
    yield f"\n{'':<16}{'Before':<8}{'After':<8}Change in points (95% interval)"
    for name, change in comparison.figures.items():
        if name == "right_evidence":  # the same as `shown`
            continue
        yield (
            f"{wording.figure_name(name):<16}{change.before:<8.0%}{change.after:<8.0%}"
            f"{points(change.difference):<28}{wording.verdict(change.difference)}"
        )
    if comparison.conflicts:
        before, after = comparison.conflicts
        yield f"{CONFLICTS:<16}{before:<8}{after}"
    for title, better in (("Worse", False), ("Better", True)):
        moves = [move for move in comparison.moves if move.better == better]
        yield from _listed(title, [(f"{m.id}: {m.question}", _moved(m)) for m in moves], len(moves))


def sweep_lines(trials: Sequence[sweep.Trial], run: Run) -> Iterator[str]:
    names = list(dict.fromkeys([f"hit@{run.ks[0]}", f"hit@{main_k(run.ks)}", sweep.MEASURE]))
    heads = "".join(f"{wording.figure_name(name):<9}" for name in names)
    yield f"\n{'Chunk':<7}{'Re-rank':<9}{heads}{'Time':<10}MRR change in points"
    for trial in trials:
        cells = "".join(f"{trial.figures[name].value:<9.0%}" for name in names)
        time = f"{trial.figures['median_ms'].value:.0f} ms"
        gain = "your settings" if trial.current else points(trial.gain)
        yield f"{trial.chunk_words:<7}{trial.rerank_depth or 'off':<9}{cells}{time:<10}{gain}"
    if (best := sweep.clear_winner(trials)) is None:
        yield "\nNothing tried is clearly better than your settings. Keep them."
        return
    rebuild = best.chunk_words != run.setup["chunk_words"]
    yield ""
    yield from _wrapped(
        "These did best. The best of many tries flatters itself, so confirm it on new questions. "
        f"Put them in postilla.toml{', then run `postilla reindex`' if rebuild else ''}:"
    )
    yield f"\nchunk_words = {best.chunk_words}"
    yield f"rerank = {str(best.rerank_depth > 0).lower()}"
    if best.rerank_depth:
        yield f"rerank_depth = {best.rerank_depth}"


def _answer_table(run: Run) -> Iterator[str]:
    def row(meaning: str, figure: str, counts: str, name: str) -> str:
        return f"  {meaning:<35}{figure:<15}{counts:<14}{name}"

    yield from _wrapped(wording.answer_headline(run))
    yield ""
    for name, figure, counts in wording.answer_rows(run):
        yield row(wording.ANSWER_NAMES[name], percent(figure), counts, name)
    yield row(wording.CONFLICTS_NAME, str(run.conflicts), "", CONFLICTS)
    yield ""
    yield from _wrapped(wording.ANSWER_NOTE)


def _calibration_caveats(calibration: Calibration, run: Run) -> Iterator[str]:
    now, goal = run.answer_figures, f"{SURE_PRECISION:.0%}"
    merit = calibration.answered.value + calibration.refused.value
    if merit <= now["answered"].value + now["refused"].value:
        yield "The fitted refusal_threshold separates these questions no better than yours."
    if calibration.sure_problem == "too_few":
        yield (
            f"There are too few questions to fit sure_threshold: it needs {MIN_ANSWERS} that can "
            "get a sure answer. Add some."
        )
    elif calibration.sure_problem == "unreachable":
        yield (
            f"No sure_threshold safely makes {goal} of the sure answers right on these questions. "
            "Check the labels of those that are sure and wrong, or add questions. Meanwhile, "
            "sure_threshold = 1 marks nearly every answer as unsure."
        )
    elif calibration.sure_precision.value < SURE_PRECISION:
        yield (
            f"The fitted sure_threshold reaches {goal} on the questions that it was fitted on, "
            "but not in cross-validation. Add questions before you rely on it."
        )


def _stage_table(run: Run) -> Iterator[str]:
    def row(name: str, cells: Sequence[str]) -> str:
        return (f"{name:<11}" + "".join(f"{cell:<14}" for cell in cells)).rstrip()

    columns = list(run.figures.values())
    yield row("", [wording.STAGE_NAMES[stage] for stage in run.figures])
    for name in columns[0]:
        if not name.endswith("_ms"):
            yield row(wording.figure_name(name), [percent(column[name]) for column in columns])
    medians = [column["median_ms"] for column in columns]
    yield row("Median ms", [f"{median.value:.0f}" for median in medians])
    yield row("", [f"({median.low:.0f}-{median.high:.0f})" for median in medians])
    yield row("p95 ms", [f"{column['p95_ms'].value:.0f}" for column in columns])


def _listed(title: str, entries: Sequence[tuple[str, str]], most: int = _LISTED) -> Iterator[str]:
    if entries:
        yield f"\n{title} ({len(entries)})"
    for head, detail in entries[:most]:
        yield _line(head, 2)
        yield _line(detail, 6)
    if len(entries) > most:
        yield f"  … and {len(entries) - most} more; --html FILE and --json hold them all."


def _moved(move: Move) -> str:
    if move.what == "rank":
        return f"{place(move.before)} -> {place(move.after)}"
    return f"{'now' if move.after else 'no longer'} {_DEEDS[move.what]}"


def _line(text: str, indent: int) -> str:
    line = " " * indent + " ".join(text.split())
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 1]}…"


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, break_on_hyphens=False)
