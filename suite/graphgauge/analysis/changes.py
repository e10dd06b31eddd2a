"""The gate's one rule: a change counts only if it is both beyond a threshold and beyond noise."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self, get_args

from graphgauge.analysis.intervals import Interval, paired_interval
from graphgauge.config.base import choose
from graphgauge.errors import InputError

Measure = Literal["score", "throughput", "memory"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
Verdict = Literal["regression", "improvement", "ok", "cannot tell", "not compared"]
Thresholds = dict[Measure, float]  # of the measures that are gated, as shares of the old value

THRESHOLDS: Thresholds = {"score": 0.02, "throughput": 0.10, "memory": 0.10}


def thresholds_of(on: Sequence[str] | None, given: Mapping[str, float | str]) -> Thresholds:
    """From the user's choice of measures, and values such as "5%" or 0.05."""
    gated = MEASURES if on is None else [choose("measure", name, MEASURES) for name in on]
    if not gated:
        raise InputError(f"Name at least one measure: {', '.join(MEASURES)}.")
    shares = {choose("measure", name, MEASURES): _share(name, value) for name, value in given.items()}
    if unused := sorted(shares.keys() - set(gated)):
        raise InputError(f"There is a threshold for {unused[0]}, which is not among the measures to compare.")
    return {measure: shares.get(measure, THRESHOLDS[measure]) for measure in MEASURES if measure in gated}


def _share(name: str, value: float | str) -> float:
    text = str(value).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not 0 <= share < 1:
        raise InputError(f"The threshold for {name} must be a share below 100%, such as 5% or 0.05, not '{text}'.")
    return share


@dataclass(frozen=True)
class Change:
    """From old to new, in the measure's own units."""

    old: float
    new: float
    interval: Interval | None  # of new minus old. None if one pair of unequal values is all there is

    @classmethod
    def of_differences(cls, old: Sequence[float], new: Sequence[float], confidence: float) -> Self:
        interval = Interval(0.0, 0.0) if list(old) == list(new) else paired_interval(new, old, confidence)
        return cls(statistics.fmean(old), statistics.fmean(new), interval)

    @classmethod
    def of_ratios(
        cls, old: Sequence[float], new: Sequence[float], confidence: float, *, averages_out: bool = True
    ) -> Self:
        """For rates, whose noise is a factor. Means are geometric.

        Noise that outlasts a run does not average out, and the interval is then as wide as that of a single pair.
        """
        logs = cls.of_differences([*map(math.log, old)], [*map(math.log, new)], confidence)
        base, centre, interval = math.exp(logs.old), logs.new - logs.old, None
        if logs.interval is not None:
            reach = (logs.interval.high - centre) * (1 if averages_out else math.sqrt(len(old)))
            reach = min(reach, 50)  # two pairs can give one that is too wide for exp
            interval = Interval(base * math.expm1(centre - reach), base * math.expm1(centre + reach))
        return cls(base, math.exp(logs.new), interval)

    def verdict(self, margin: float, higher_is_better: bool, *, strict: bool = False) -> Verdict:
        """A change has to pass the margin, and its interval to exclude zero or, if `strict`, the margin too.

        `ok` is a finding as well: the interval rules out a loss beyond the margin.
        """
        if self.interval is None:
            return "cannot tell"
        sign, clearance = 1 if higher_is_better else -1, margin if strict else 0
        gain, (least, most) = sign * (self.new - self.old), sorted(sign * bound for bound in self.interval)
        if gain < -margin and most < -clearance:
            return "regression"
        if gain > margin and least > clearance:
            return "improvement"
        return "ok" if least >= -margin else "cannot tell"


def all_far_worse(
    old: Sequence[float], new: Sequence[float], margin: float, higher_is_better: bool, confidence: float
) -> bool:
    """Whether every new value is beyond the margin, and beyond the prediction interval of the old ones.

    A broken model can score so erratically that its own spread would excuse it.
    """
    if (count := len(old)) < 3:
        return False
    centre = statistics.fmean(old)
    reach = Interval.around(0, statistics.stdev(old) * math.sqrt(1 + 1 / count), count, confidence).high
    return all((centre - value if higher_is_better else value - centre) > max(margin, reach) for value in new)


def is_settled(old_rates: Sequence[float], new_rates: Sequence[float], threshold: float, confidence: float) -> bool:
    """Whether the interval lies wholly on one side of the threshold.

    That is more than a verdict needs, which makes up for looking again after every round.
    """
    change = Change.of_ratios(old_rates, new_rates, confidence)
    return change.interval is not None and not change.interval.low <= -threshold * change.old <= change.interval.high
