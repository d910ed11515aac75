"""The least that a figure must reach, for `--fail-under`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from postilla.errors import UsageError
from postilla.eval.answers import ALL_RATES, CONFLICTS, scores_of
from postilla.eval.metrics import CUTOFF
from postilla.eval.run import BASELINE, STAGES, Run, main_k

_ANSWER_NAMES = (*ALL_RATES, CONFLICTS)
_SEARCH_NAME = re.compile(rf"(?:hit|recall)@([1-9]\d{{0,2}})|(?:mrr|ndcg)@{CUTOFF}")


@dataclass(frozen=True, slots=True)
class Bar:
    name: str
    least: float
    stage: str = ""  # empty: the final one
    k: int | None = None


def parse_bar(text: str, ks: Sequence[int]) -> Bar:
    """`0.9`, `hit@1=0.8`, `hybrid.mrr=75%` or `sure_precision=0.9`; `conflicts=2` is a count."""
    named, _, number = text.lower().replace(" ", "").rpartition("=")
    stage, _, name = named.rpartition(".")
    name = f"{name}@{CUTOFF}" if name in ("mrr", "ndcg") else name or f"hit@{main_k(ks)}"
    if named == CONFLICTS:
        if not re.fullmatch(r"\d{1,9}", number):
            raise UsageError(f"--fail-under {text} needs a whole number, as in conflicts=2.")
        return Bar(name, int(number))
    try:
        least = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        least = math.nan
    if not 0 <= least <= 1:
        raise UsageError(f"--fail-under {text} needs a value from 0 to 1, as in hit@5=0.9.")
    if name in ALL_RATES and not stage:
        return Bar(name, least)
    if not (match := _SEARCH_NAME.fullmatch(name)) or stage not in ("", *STAGES, BASELINE):
        raise UsageError(
            f"--fail-under does not know {named!r}. Name hit@K, recall@K, mrr or ndcg, alone or "
            f"after a stage (hybrid.hit@1), or one of {', '.join(_ANSWER_NAMES)}."
        )
    return Bar(name, least, stage, int(match[1]) if match[1] else None)


def shortfalls(run: Run, bars: Sequence[Bar]) -> list[str]:
    return [line for bar in bars if (line := _shortfall(run, bar))]


def _shortfall(run: Run, bar: Bar) -> str | None:
    """The line that says how the bar was missed, or None if it was reached.

    A question left out for bad labels counts as a miss. Otherwise a file could drop out of the
    index, take its questions with it, and leave the figure as high as before.
    """
    title = f"{bar.stage}.{bar.name}".lstrip(".")
    if bar.name == CONFLICTS and run.answers:
        enough = run.conflicts >= bar.least
        return None if enough else f"{title} is {run.conflicts}, under {bar.least:g}."
    figures = run.figures.get(bar.stage or run.final, {}) | run.answer_figures
    if not (figure := figures.get(bar.name)):
        return f"{title} was not measured, so it cannot reach {bar.least:g}."
    value, note, lost = figure.value, "", len(run.labels.left_out)
    if lost and bar.name not in ("refused", "supported"):
        of_answers = scores_of(run.answer_scores, bar.name)
        scored = len(of_answers if bar.name in ALL_RATES else run.stages[run.final])
        value *= scored / (scored + lost)
        note = f" (with {lost} left out for bad labels counted as missed)"
    if value < bar.least - 1e-9:
        return f"{title} is {value:.3f}{note}, under {bar.least:g}."
    return None
