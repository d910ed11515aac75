"""Chooses each of the two thresholds from scored questions."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

SURE_PRECISION = 0.9


def best_refusal(answerable: Sequence[float], unanswerable: Sequence[float]) -> float:
    """Takes confidences. Both kinds of mistake weigh the same; of equals, the higher wins."""
    values = sorted({0.0, 1.0, *(max(0.0, value) for value in (*answerable, *unanswerable))})

    def merit(threshold: float) -> tuple[float, float]:
        answered = fmean(value >= threshold for value in answerable)
        return round(answered + fmean(value < threshold for value in unanswerable), 9), threshold

    return max((round((low + high) / 2, 3) for low, high in pairwise(values)), key=merit)


def lowest_sure(answers: Sequence[tuple[float, bool]]) -> float | None:
    """Takes each answer's certainty and whether it is right. None if no threshold will do.

    One more wrong answer than was seen is counted, so that a short lucky run proves nothing.
    """

    def holds(threshold: float) -> bool:
        sure = [right for certainty, right in answers if certainty >= threshold]
        return sum(sure) / (len(sure) + 1) >= SURE_PRECISION

    # Rounded before they are tried, since the rounded one is what goes into the settings.
    tried = sorted({math.floor(1000 * certainty) / 1000 for certainty, _ in answers})
    return next(filter(holds, tried), None)
