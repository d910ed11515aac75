"""95% confidence intervals over questions. The same values always give the same interval."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

_Z = 1.959964
_RESAMPLES = 2000


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def share(values: Sequence[float]) -> Estimate:
    """The mean of scores from 0 to 1: Wilson's interval if all are 0 or 1, else the bootstrap.

    The bootstrap alone would call ten hits out of ten a certainty.
    """
    if not set(values) <= {0, 1}:
        return _bootstrap(values, np.mean)
    rate, weight = fmean(values), _Z**2 / len(values)
    centre = (rate + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    return Estimate(rate, max(0, min(rate, centre - margin)), min(1, max(rate, centre + margin)))


def percentile(values: Sequence[float], percent: float) -> Estimate:
    return _bootstrap(values, lambda sample, **how: np.percentile(sample, percent, **how))


def difference(after: Sequence[float | None], before: Sequence[float | None]) -> Estimate:
    """The change in the mean of paired scores from 0 to 1.

    Agresti and Min's interval: half a question is added to each of the four extreme outcomes,
    so that a few questions that all moved one way do not pass for proof. None marks a question
    that only the other mean counts, such as one that is no longer sure; the variance is then
    the delta method's.
    """

    def side(scores: Sequence[float | None], added: Sequence[int]) -> tuple[float, list[float]]:
        """The adjusted mean, and how far each question pulls it."""
        counted = _present(scores)
        count = len(counted) + 2
        centre = (sum(counted) + 1) / count
        return centre, [0 if s is None else (s - centre) / count for s in (*scores, *added)]

    (new, new_pulls), (old, old_pulls) = side(after, (0, 0, 1, 1)), side(before, (0, 1, 0, 1))
    squares = [(a - b) ** 2 for a, b in zip(new_pulls, old_pulls, strict=True)]
    margin = _Z * math.sqrt(sum(squares[:-4]) + sum(squares[-4:]) / 2)
    change, centre = mean(after) - mean(before), new - old
    return Estimate(
        change, max(-1, min(change, centre - margin)), min(1, max(change, centre + margin))
    )


def mean(scores: Sequence[float | None]) -> float:
    return fmean(_present(scores))


def _present(scores: Sequence[float | None]) -> list[float]:
    return [score for score in scores if score is not None]


def _bootstrap(values: Sequence[float], statistic: Callable[..., np.ndarray]) -> Estimate:
    samples = np.random.default_rng(0).choice(np.sort(values), (_RESAMPLES, len(values)))
    low, high = np.percentile(statistic(samples, axis=1), [2.5, 97.5])
    return Estimate(float(statistic(values)), float(low), float(high))
