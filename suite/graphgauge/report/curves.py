"""Learning curves across seeds, and the part of them that is worth looking at."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphgauge.analysis.grouping import VariantRuns

_EARLY_SHARE = 0.15
_FEW_EPOCHS = 5


@dataclass(frozen=True)
class Curve:
    """Each array is `[epochs]`; `low` and `high` span the seeds."""

    epochs: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def seed_curve(variant: VariantRuns, field: str) -> Curve | None:
    """Over the epochs that every ok run measured, so that the mean is of the same seeds throughout."""
    runs = [
        {
            epoch.epoch: value
            for epoch in record.outcome.epochs
            if (value := getattr(epoch, field)) is not None and math.isfinite(value)
        }
        for record in variant.ok
    ]
    epochs = sorted(set.intersection(*map(set, runs))) if runs else []
    if not epochs:
        return None
    values = np.array([[run[epoch] for epoch in epochs] for run in runs])
    return Curve(np.array(epochs), values.mean(axis=0), values.min(axis=0), values.max(axis=0))


def settled_range(curves: Sequence[Curve]) -> tuple[float, float]:
    """Where the curves settle, plus as much of their start and spikes as does not flatten that part."""
    settled: list[float] = []
    for curve in curves:
        early = min(math.ceil(_EARLY_SHARE * len(curve.mean)), len(curve.mean) - 1)
        later = curve.mean[early:]
        settled += [*np.quantile(later, [0.05, 0.95], method="nearest"), later[-1]]
    low, high = min(settled), max(settled)
    reach = (high - low) / 2
    if not reach or max(len(curve.mean) for curve in curves) <= _FEW_EPOCHS:
        reach = max(reach, abs(high))  # too little has settled to give a scale
    lowest, highest = min(curve.low.min() for curve in curves), max(curve.high.max() for curve in curves)
    return float(max(lowest, low - reach)), float(min(highest, high + reach))
