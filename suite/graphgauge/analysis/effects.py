"""What a variant changes against another: the test score, with intervals and a verdict, and the costs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from graphgauge.analysis.bootstrap import Bootstrap
from graphgauge.analysis.grouping import VariantRuns
from graphgauge.analysis.intervals import Interval, contrast_spread, corrected, mean, seeds_needed
from graphgauge.training.metrics import OF_CLASSES

Verdict = Literal["better", "worse", "equivalent", "unresolved"]


@dataclass(frozen=True)
class Standard:
    """What an effect is judged by."""

    comparisons: int = 1  # the number of intervals that must hold together
    margin: float | None = None  # without one, nothing is called equivalent
    bootstrap: Bootstrap | None = None


@dataclass(frozen=True)
class Effect:
    change: float  # in the metric's units, whichever direction is better
    pairs: int
    standard: Standard
    verdict: Verdict = "unresolved"
    interval: Interval | None = None  # over seeds. The verdict follows from it and the margin alone
    seeds_needed: int | None = None  # in all, if it is unresolved
    test_set_interval: Interval | None = None
    test_examples: int | None = None


def contrast(terms: Mapping[VariantRuns, float], standard: Standard) -> Effect | None:
    """A weighted sum of variants' test scores, over the seeds and splits on which all of them ran ok."""
    draws = sorted(set.intersection(*(set(variant.scored) for variant in terms)))
    if not draws:
        return None
    runs, weights = [[variant.scored[draw] for draw in draws] for variant in terms], np.array([*terms.values()], float)
    scores = np.array([[run.outcome.test_score for run in of_variant] for of_variant in runs], float)
    change, pairs, first = float((weights @ scores).mean()), len(draws), runs[0][0]
    confidence = corrected(standard.comparisons)

    interval = needed = test_set_interval = examples = None
    verdict: Verdict = "unresolved"
    if pairs > 1:
        spread = contrast_spread(scores, weights, ties_by_chance=first.metric in OF_CLASSES)
        interval = Interval.around(change, spread / math.sqrt(pairs), pairs, confidence)
        verdict = verdict_of(interval, first.higher_is_better, standard.margin)
        if verdict == "unresolved":
            needed = seeds_needed(change, spread, standard.margin, confidence, pairs)
    if standard.bootstrap and (found := standard.bootstrap.spread(runs, weights)):
        test_set_interval, examples = Interval.around(change, *found, confidence), found.examples
    return Effect(change, pairs, standard, verdict, interval, needed, test_set_interval, examples)


def verdict_of(interval: Interval, higher_is_better: bool, margin: float | None) -> Verdict:
    """A change that is sure to be within the margin is equivalent, even if it is also sure not to be zero."""
    if margin is not None and -margin < interval.low and interval.high < margin:
        return "equivalent"
    if interval.low <= 0 <= interval.high:
        return "unresolved"
    return "better" if (interval.low > 0) == higher_is_better else "worse"


def cost_ratio(variant: VariantRuns, base: VariantRuns, field: str) -> float | None:
    """The variant's mean of an outcome field over the base's. None across unlike hardware or thread counts."""
    machines = {run.hardware for run in variant.ok + base.ok}
    cost, base_cost = mean(variant.values(field)), mean(base.values(field))
    return cost / base_cost if len(machines) == 1 and cost is not None and base_cost else None
