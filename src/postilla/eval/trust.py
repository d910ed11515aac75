"""The figures that say how far the answers can be trusted."""

from collections.abc import Collection, Mapping

from postilla.eval import intervals
from postilla.eval.intervals import Estimate
from postilla.types import Outcome

RATES = ("sure_precision", "shown", "sure_right", "answered", "refused")
CONFLICTS = "conflicts"
# `right_evidence` is `shown` by another name, which saved runs and users' scripts rely on.
ALL_RATES = (*RATES, "right_evidence", "supported")

Scores = Mapping[str, float]  # one question's, for only those rates that it counts in


def scores(answerable: bool, outcome: Outcome, right: bool) -> dict[str, float]:
    sure, answered = outcome == "sure", outcome in ("sure", "unsure")
    met = {"sure_precision": right} if sure else {}
    if answerable:
        met |= {"shown": right, "sure_right": sure and right, "answered": answered}
        met["right_evidence"] = right
    else:
        met["refused"] = not answered
    return {name: float(value) for name, value in met.items()}


def column(rows: Collection[Scores], name: str) -> list[float]:
    return [row[name] for row in rows if name in row]


def figures(rows: Collection[Scores]) -> dict[str, Estimate]:
    """With no sure answer the precision is zero, so that never being sure passes no check."""
    columns = {name: column(rows, name) for name in ALL_RATES}
    measured = {name: intervals.share(values) for name, values in columns.items() if values}
    return {"sure_precision": Estimate(0.0, 0.0, 1.0)} | measured if rows else {}
