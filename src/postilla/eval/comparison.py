"""Compares two saved runs, question by question."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from postilla.errors import PostillaError
from postilla.eval.answers import ALL_RATES
from postilla.eval.intervals import Estimate, difference, mean
from postilla.eval.question_files import read_text
from postilla.eval.run import FORMAT

SURE_WRONG = "sure_wrong"
_LISTED_SCORES = ("right_evidence", "sure_right", "refused")


@dataclass(frozen=True, slots=True)
class Outcome:
    id: str
    question: str
    rank: int | None
    scores: Mapping[str, float]
    conflict: bool | None  # None: the run does not say

    @property
    def marks(self) -> dict[str, float]:
        """The scores whose change is listed. Only runs that tell sure from unsure have all."""
        marks = {n: self.scores[n] for n in _LISTED_SCORES if n in self.scores}
        if self.conflict is not None:
            marks[SURE_WRONG] = float(self.scores.get("sure_precision") == 0)
        return marks


@dataclass(frozen=True, slots=True)
class Saved:
    setup: Mapping[str, Any]
    outcomes: Mapping[str, Outcome]  # by what was asked and expected, since ids may shift


@dataclass(frozen=True, slots=True)
class Change:
    before: float
    after: float
    difference: Estimate


@dataclass(frozen=True, slots=True)
class Move:
    """A question whose result changed."""

    id: str
    question: str
    what: str  # "rank", SURE_WRONG, or the name of an answer's score
    before: float | None
    after: float | None
    better: bool


@dataclass(frozen=True, slots=True)
class Comparison:
    paired: int
    unpaired: int
    settings: Mapping[str, tuple[Any, Any]]  # those that differ
    figures: Mapping[str, Change]
    conflicts: tuple[int, int] | None  # the warnings before and after, if both runs say
    moves: tuple[Move, ...]


def load_run(path: Path) -> Saved:
    try:
        return saved_run(json.loads(read_text(path)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise PostillaError(
            f"{path} is not a run that this version saved. Make one with `postilla eval --save`."
        ) from None


def saved_run(run: Mapping[str, Any]) -> Saved:
    if run["format"] != FORMAT:
        raise ValueError(run["format"])
    outcomes = {}
    for row in run["questions"]:
        search, answer = row["stages"].get(run["final_stage"], {}), row["answer"] or {}
        scores = search.get("scores", {}) | answer.get("scores", {})
        if "right_evidence" in scores:
            scores.setdefault("shown", scores["right_evidence"])
        key = json.dumps([row["question"], row["history"], row["evidence"]], sort_keys=True)
        outcomes[key] = Outcome(
            str(row["id"]),
            str(row["question"]),
            int(search["rank"]) if search.get("rank") else None,
            {name: float(score) for name, score in scores.items()},
            bool(answer["conflict"]) if "conflict" in answer else None,
        )
    return Saved(dict(run["setup"]), outcomes)


def compare(before: Saved, after: Saved) -> Comparison:
    pairs = [(before.outcomes[k], new) for k, new in after.outcomes.items() if k in before.outcomes]
    unpaired = len(before.outcomes) + len(after.outcomes) - 2 * len(pairs)
    pairs = [(old, new) for old, new in pairs if old.scores.keys() & new.scores.keys()]
    if not pairs:
        raise PostillaError(
            "The two runs share no question with the same labels. Run both on one questions file."
        )
    olds, news = zip(*pairs, strict=True)
    settings = {
        name: (before.setup[name], value)
        for name, value in after.setup.items()
        if name != "date" and before.setup.get(name, value) != value
    }
    moves = tuple(move for old, new in pairs for move in _moves(old, new))
    figures, conflicts = _changes(olds, news), _conflicts(olds, news)
    return Comparison(len(pairs), unpaired, settings, figures, conflicts, moves)


def _changes(olds: Sequence[Outcome], news: Sequence[Outcome]) -> dict[str, Change]:
    """Each rate before and after. A question may count in one run only, as when it became sure."""
    changes = {}
    for name in dict.fromkeys([*ALL_RATES, *(name for new in news for name in new.scores)]):
        before, after = ([outcome.scores.get(name) for outcome in run] for run in (olds, news))
        if set(before) != {None} and set(after) != {None}:
            changes[name] = Change(mean(before), mean(after), difference(after, before))
    return changes


def _conflicts(olds: Sequence[Outcome], news: Sequence[Outcome]) -> tuple[int, int] | None:
    before, after = ([outcome.conflict for outcome in run] for run in (olds, news))
    return None if None in before + after else (before.count(True), after.count(True))


def _moves(old: Outcome, new: Outcome) -> list[Move]:
    moves = []
    if old.rank != new.rank:
        better = old.rank is None or (new.rank is not None and new.rank < old.rank)
        moves.append(Move(new.id, new.question, "rank", old.rank, new.rank, better))
    for name, now in new.marks.items():
        if (was := old.marks.get(name, now)) != now:
            better = now < was if name == SURE_WRONG else now > was
            moves.append(Move(new.id, new.question, name, was, now, better))
    return moves
