"""What a variant changes against its base: the test score, with an interval and a verdict, and the costs."""

import statistics
from dataclasses import dataclass
from typing import Literal

from graphgauge.analysis.grouping import VariantRuns, measured
from graphgauge.analysis.intervals import Interval, mean, paired_interval

Verdict = Literal["better", "worse", "unresolved"]


@dataclass(frozen=True)
class Effect:
    change: float  # variant minus base, in the metric's units, whichever direction is better
    pairs: int
    interval: Interval | None
    verdict: Verdict


def effect(variant: VariantRuns, base: VariantRuns) -> Effect | None:
    """Over the seeds and splits on which both ran ok. None if there are none, or if the metrics differ."""
    if variant.metric != base.metric:
        return None
    by_draw, base_by_draw = _test_scores(variant), _test_scores(base)
    shared = sorted(by_draw.keys() & base_by_draw.keys())
    if not shared:
        return None
    scores = [by_draw[draw] for draw in shared]
    base_scores = [base_by_draw[draw] for draw in shared]
    interval = paired_interval(scores, base_scores)
    return Effect(
        change=statistics.fmean(by_draw[draw] - base_by_draw[draw] for draw in shared),
        pairs=len(shared),
        interval=interval,
        verdict=_verdict(interval, variant.higher_is_better),
    )


def cost_ratio(variant: VariantRuns, base: VariantRuns, field: str) -> float | None:
    """The variant's mean of an outcome field over the base's. None across devices or thread counts."""
    if len({(record.device, record.threads) for record in variant.ok + base.ok}) != 1:
        return None
    cost, base_cost = mean(variant.values(field)), mean(base.values(field))
    return cost / base_cost if cost is not None and base_cost else None


def _test_scores(variant: VariantRuns) -> dict[tuple[int, int], float]:
    return {
        (record.seed, record.split): score
        for record in variant.ok
        if (score := measured(record, "test_score")) is not None
    }


def _verdict(interval: Interval | None, higher_is_better: bool) -> Verdict:
    if interval is None or interval.low <= 0 <= interval.high:
        return "unresolved"
    return "better" if (interval.low > 0) == higher_is_better else "worse"
