"""What was fitted for Postilla: small linear models, and changes to the cross-encoders.

`python -m training` makes them. The `weights` setting names a folder to use in their place.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from postilla.errors import ModelError

SHIPPED = Path(__file__).parents[1] / "weights"
JUDGE_FILE, CASES_FILE = "judge.json", "cases.json"
TAUGHT_FILE = "taught.json"
# A feature is NaN when the model behind it is missing, or is not the one that was fitted for.
Features = Mapping[str, float]


@dataclass(frozen=True)
class Linear:
    """Log-odds as a weighted sum of standardised features."""

    names: Sequence[str]
    means: Sequence[float]
    deviations: Sequence[float]
    correlations: Sequence[Sequence[float]]
    weights: Sequence[float]
    bias: float

    def terms(self, features: Features) -> dict[str, float]:
        """What each feature adds. A missing one is estimated from those correlated with it."""
        values = (np.array([features[name] for name in self.names]) - self.means) / self.deviations
        if (missing := np.isnan(values)).any():
            between = np.array(self.correlations)[:, ~missing]
            steadied = between[~missing] + 0.01 * np.eye(between.shape[1])
            values[missing] = between[missing] @ np.linalg.solve(steadied, values[~missing])
        return dict(zip(self.names, (values * self.weights).tolist(), strict=True))

    def odds(self, features: Features) -> float:
        return self.bias + sum(self.terms(features).values())

    def chance(self, features: Features) -> float:
        return 0.5 + math.tanh(self.odds(features) / 2) / 2


@dataclass(frozen=True)
class Fitted:
    """The judge of one family of models."""

    models: Mapping[str, str]  # by role: those whose scores it was fitted on
    rank: Linear  # a passage against the others
    covered: Linear  # the documents answer the question
    right: Linear  # the best passage does
    follows: Linear  # the question needs the one before it
    scenario: Linear  # it needs the sentences before it


@dataclass(frozen=True)
class Matcher:
    """Whether a question is a taught one: a model for each stage of the evidence."""

    models: Mapping[str, str]  # by role: those whose scores it was fitted on
    stages: Sequence[Linear]


class Weights:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder).expanduser() if folder else SHIPPED

    def tuning(self, model: str) -> Path | None:
        path = self.folder / tuning_file(model)
        return path if path.exists() else None

    def judge(self, family: str) -> Fitted:
        parts = dict(self._stored[family])
        return Fitted(parts.pop("models"), **{name: Linear(**one) for name, one in parts.items()})

    @property
    def small_talk(self) -> Mapping[str, Sequence[float]]:
        return dict(self._stored["small_talk"])

    @cached_property
    def cases(self) -> Linear:
        """Whether a passage is the rule for this asker."""
        return Linear(**self._own_or_shipped(CASES_FILE))

    def matcher(self, family: str) -> Matcher:
        return self._matchers[family]

    @cached_property
    def _matchers(self) -> dict[str, Matcher]:
        return {
            family: Matcher(own["models"], [Linear(**stage) for stage in own["stages"]])
            for family, own in self._own_or_shipped(TAUGHT_FILE).items()
        }

    def _own_or_shipped(self, name: str) -> Any:
        path = self.folder / name
        return json.loads((path if path.exists() else SHIPPED / name).read_bytes())

    @cached_property
    def _stored(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / JUDGE_FILE).read_bytes()))
        except (OSError, ValueError) as error:
            raise ModelError(
                f"Cannot read {self.folder / JUDGE_FILE}. Set `weights` to a folder that the "
                "training made, or leave it unset."
            ) from error


def tuning_file(model: str) -> str:
    return f"{model.replace('/', '--')}.npz"
