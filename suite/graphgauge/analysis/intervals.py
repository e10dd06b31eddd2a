"""Means, sample spreads and t intervals. Whatever the values cannot support is None."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

CONFIDENCE = 0.95

# Scores pass through float32, so differences that agree this closely, relative to the scores, are equal.
_ROUNDING = 1e-6


class Interval(NamedTuple):
    low: float
    high: float


def mean(values: Sequence[float]) -> float | None:
    return statistics.fmean(values) if values else None


def sample_std(values: Sequence[float]) -> float | None:
    return statistics.stdev(values) if len(values) > 1 else None


def paired_interval(scores: Sequence[float], base_scores: Sequence[float]) -> Interval | None:
    """Student's t interval for the mean of `scores - base_scores`. None with fewer than two pairs."""
    differences = [score - base for score, base in zip(scores, base_scores, strict=True)]
    pairs = len(differences)
    if pairs < 2:
        return None
    spread = statistics.stdev(differences)
    if any(differences) and spread <= _ROUNDING * max(map(abs, [*scores, *base_scores])):
        # A metric that moves in steps, such as accuracy, gives a few equal differences by chance. An
        # interval of no width would crown a winner, so the scores' own spreads stand in for the pairs'.
        spread = math.hypot(statistics.stdev(scores), statistics.stdev(base_scores))
    centre = statistics.fmean(differences)
    half_width = _t_quantile(pairs - 1) * spread / math.sqrt(pairs)
    return Interval(centre - half_width, centre + half_width)


def _t_quantile(degrees_of_freedom: int) -> float:
    from scipy.special import stdtrit  # loads in a fraction of the time that scipy.stats takes

    return float(stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2))
