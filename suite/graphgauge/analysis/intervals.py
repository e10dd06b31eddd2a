"""Means, sample spreads and t intervals. Whatever the values cannot support is None."""

import bisect
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

CONFIDENCE = 0.95
POWER = 0.8  # the chance of a verdict that the seeds needed are meant to give
MOST_SEEDS = 1000  # beyond this, an estimate from a handful of seeds says nothing

# Scores pass through float32, so differences that agree this closely, relative to the scores, are equal.
_ROUNDING = 1e-6


class Interval(NamedTuple):
    low: float
    high: float

    @classmethod
    def around(cls, centre: float, standard_error: float, count: int, confidence: float) -> Self:
        """Student's t interval for an estimate from `count` observations."""
        half_width = _t_quantile(count - 1, confidence) * standard_error
        return cls(centre - half_width, centre + half_width)


def mean(values: Sequence[float]) -> float | None:
    return statistics.fmean(values) if values else None


def sample_std(values: Sequence[float]) -> float | None:
    return statistics.stdev(values) if len(values) > 1 else None


def corrected(comparisons: int) -> float:
    """Bonferroni's level: the confidence that each interval needs, for all to hold together 95 times in 100."""
    return 1 - (1 - CONFIDENCE) / max(comparisons, 1)


def contrast_spread(scores: np.ndarray, weights: np.ndarray, *, ties_by_chance: bool = False) -> float:
    """The standard deviation over seeds of `weights @ scores`, for `scores` of shape [variants, seeds].

    A metric that moves in steps, such as accuracy, gives a few equal differences by chance. An interval of no width
    would crown a winner, so the scores' own spreads then stand in. Differences that are all zero are taken at their
    word, unless `ties_by_chance`.
    """
    differences, rounding = weights @ scores, _ROUNDING * np.abs(scores).max()
    spread = differences.std(ddof=1)
    if spread <= rounding and (ties_by_chance or differences.any()):
        spread = math.hypot(*weights * scores.std(axis=1, ddof=1))
    return float(spread)


def paired_interval(
    scores: Sequence[float], base_scores: Sequence[float], confidence: float = CONFIDENCE
) -> Interval | None:
    """Student's t interval for the mean of `scores - base_scores`. None with fewer than two pairs."""
    both, pairs = np.array([scores, base_scores], float), len(scores)
    if pairs < 2:
        return None
    spread = contrast_spread(both, np.array([1.0, -1.0]))
    return Interval.around(float((both[0] - both[1]).mean()), spread / math.sqrt(pairs), pairs, confidence)


def seeds_needed(change: float, spread: float, margin: float | None, confidence: float, done: int) -> int | None:
    """The fewest seeds in all that would likely give a verdict, if the change and spread seen so far are true."""
    from scipy.special import nctdtr

    def is_enough(seeds: int) -> bool:
        # The chances that the interval clears zero, stays below the upper margin, and stays above the lower one
        distances = np.array([abs(change), (margin or 0) - change, (margin or 0) + change])
        in_errors = (distances * math.sqrt(seeds) / spread).clip(0, 1e3)
        # Far out in the tail, where the chance of falling short is nil, scipy can give NaN.
        clears, below, above = 1 - np.nan_to_num(nctdtr(seeds - 1, in_errors, _t_quantile(seeds - 1, confidence)))
        return max(clears, below + above - 1) >= POWER

    needed = bisect.bisect_left(range(MOST_SEEDS + 1), True, lo=done + 1, key=is_enough) if spread else math.inf
    return int(needed) if needed <= MOST_SEEDS else None


def _t_quantile(degrees_of_freedom: int, confidence: float) -> float:
    from scipy.special import stdtrit  # loads in a fraction of the time that scipy.stats takes

    return float(stdtrit(degrees_of_freedom, (1 + confidence) / 2))
