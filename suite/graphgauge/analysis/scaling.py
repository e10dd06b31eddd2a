"""What scaling curves show: their slopes on log-log axes, where they cross, and where they stop."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from graphgauge.records import Record

FITTED_POINTS = 3  # the largest ones: at small sizes, fixed costs hide the growth


def size_of(record: Record) -> int:
    assert record.label.point is not None
    return record.label.point.size


@dataclass(frozen=True)
class Curve:
    task: str
    axis: str
    variant: str
    mode: str
    points: list[Record]  # those that were measured, from small to large
    stop: Record | None  # the first that was not

    @property
    def sizes(self) -> np.ndarray:
        return np.array([size_of(point) for point in self.points])

    def values(self, quantity: str) -> np.ndarray:
        """A field of the outcomes, or of their details."""
        outcomes = (point.outcome for point in self.points)
        return np.array([outcome.details.get(quantity) or getattr(outcome, quantity) for outcome in outcomes], float)

    def exponent(self, quantity: str) -> float | None:
        """The least-squares slope of log(quantity) against log(size), at the large end."""
        sizes, values = self.sizes[-FITTED_POINTS:], self.values(quantity)[-FITTED_POINTS:]
        if len(sizes) < 2 or values.min() <= 0:
            return None
        return float(np.polyfit(np.log(sizes), np.log(values), 1)[0])


@dataclass(frozen=True)
class Crossing:
    size: float
    step_s: float
    faster: str  # beyond the crossing
    slower: str


def curves_of(records: Sequence[Record]) -> list[Curve]:
    grouped = defaultdict(list)
    for record in records:
        label, point = record.label, record.label.point
        assert point is not None
        grouped[label.task, point.axis, label.variant, point.mode].append(record)
    found = []
    for key, points in grouped.items():
        points.sort(key=size_of)
        stop = next((point for point in points if point.outcome.status != "ok"), None)
        found.append(Curve(*key, [point for point in points if point.outcome.status == "ok"], stop))
    return found


def crossings(of_one_mode: Sequence[Curve]) -> Iterator[Crossing]:
    """For each pair, the last change in which is faster. Sizes where their quartile ranges overlap decide nothing."""
    for a, b in itertools.combinations(of_one_mode, 2):
        sizes, in_a, in_b = np.intersect1d(a.sizes, b.sizes, return_indices=True)
        a_is_slower = a.values("step_s_low")[in_a] > b.values("step_s_high")[in_b]
        b_is_slower = b.values("step_s_low")[in_b] > a.values("step_s_high")[in_a]
        decided = np.flatnonzero(a_is_slower | b_is_slower)
        changes = [(i, j) for i, j in itertools.pairwise(decided) if a_is_slower[i] != a_is_slower[j]]
        if changes:
            log_a, log_b = np.log(a.values("step_s")[in_a]), np.log(b.values("step_s")[in_b])
            gap, (start, end) = log_a - log_b, changes[-1]
            left = max(i for i in range(start, end) if (gap[i] > 0) != (gap[end] > 0))
            place = left + gap[left] / (gap[left] - gap[left + 1])
            size, step_s = (math.exp(np.interp(place, range(len(sizes)), logs)) for logs in (np.log(sizes), log_a))
            faster, slower = (b, a) if a_is_slower[end] else (a, b)
            yield Crossing(size, step_s, faster.variant, slower.variant)
