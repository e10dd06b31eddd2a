import numpy as np
import pytest
from scipy import stats

from fake_records import fake_record, fake_variant
from graphgauge.analysis.effects import cost_ratio, effect
from graphgauge.analysis.grouping import VariantRuns, group_by_task
from graphgauge.analysis.intervals import paired_interval


def runs(scores, **fields):
    return VariantRuns(fake_variant("any", scores, **fields))


@pytest.mark.parametrize("seeds", [2, 3, 10])
def test_interval_equals_scipys_paired_test(seeds):
    scores, base = np.random.default_rng(seeds).normal(0.3, 0.02, (2, seeds))
    found = effect(runs(scores), runs(base))
    assert found.change == pytest.approx(scores.mean() - base.mean())
    assert found.interval == pytest.approx(tuple(stats.ttest_rel(scores, base).confidence_interval(0.95)))
    assert found.pairs == seeds


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_interval_covers_the_true_effect_95_times_in_100(seeds):
    random = np.random.default_rng(seeds)
    luck_of_the_seed = random.normal(0.7, 0.05, (2000, seeds))
    base, scores = luck_of_the_seed + random.normal(0, 0.01, (2, 2000, seeds))
    intervals = [paired_interval(a.tolist(), b.tolist()) for a, b in zip(scores + 0.02, base, strict=True)]
    assert 0.935 <= np.mean([low <= 0.02 <= high for low, high in intervals]) <= 0.965


@pytest.mark.parametrize(
    ("metric", "scores", "verdict"),
    [
        ("mae", [0.30, 0.33, 0.31], "worse"),
        ("mae", [0.10, 0.13, 0.11], "better"),
        ("roc-auc", [0.30, 0.33, 0.31], "better"),
        ("roc-auc", [0.10, 0.13, 0.11], "worse"),
        ("mae", [0.22, 0.20, 0.23], "unresolved"),
    ],
)
def test_verdict_knows_which_way_is_better(metric, scores, verdict):
    assert effect(runs(scores, metric=metric), runs([0.20, 0.21, 0.22], metric=metric)).verdict == verdict


@pytest.mark.parametrize("scores", [[0.2, 0.25, 0.22], [0.5, 0.5, 0.5], [0.0, 0.0], [0.2]])
def test_a_variant_does_not_beat_itself(scores):
    found = effect(runs(scores), runs(scores))
    assert (found.change, found.verdict) == (0, "unresolved")


def test_differences_that_tie_by_chance_crown_no_winner():
    scores, base = np.float32([0.81, 0.85, 0.78]).tolist(), np.float32([0.80, 0.84, 0.77]).tolist()
    found = effect(runs(scores, metric="accuracy"), runs(base, metric="accuracy"))
    half_width = 4.302653 * np.sqrt((np.var(scores, ddof=1) + np.var(base, ddof=1)) / 3)
    assert found.interval == pytest.approx((0.01 - half_width, 0.01 + half_width), abs=1e-6)
    assert found.verdict == "unresolved"


def test_scores_that_never_vary_are_resolved():
    assert effect(runs([0.1] * 5, metric="accuracy"), runs([1.0] * 5, metric="accuracy")).verdict == "worse"


def test_pairs_need_both_runs_ok_in_any_order():
    variant = VariantRuns(fake_variant("any", [0.5, None, 0.7, 0.9, 5.0])[::-1])
    found = effect(variant, runs([0.4, 0.1, 0.4, None]))
    assert (found.pairs, found.change) == (2, pytest.approx(0.2))


def test_a_failed_runs_score_and_a_nan_enter_no_pair():
    variant = VariantRuns([*fake_variant("a", [0.3, np.nan]), fake_record("a", 2, status="oom", test_score=9)])
    found = effect(variant, runs([0.2, 0.2, 0.2]))
    assert (found.pairs, found.change) == (1, pytest.approx(0.1))
    assert (found.interval, found.verdict) == (None, "unresolved")


@pytest.mark.parametrize("unlike", [{"metric": "rmse"}, {"split": 1}])
def test_other_metrics_and_splits_are_not_compared(unlike):
    assert effect(runs([0.3, 0.4], **unlike), runs([0.1, 0.2])) is None


def test_cost_ratio_needs_like_hardware_and_a_base_cost():
    fast, base = runs([0.2], graphs_per_s=3000.0), runs([0.2], graphs_per_s=1200.0, peak_memory_mb=0.0)
    assert cost_ratio(fast, base, "graphs_per_s") == 2.5
    assert cost_ratio(fast, base, "peak_memory_mb") is None
    assert cost_ratio(runs([0.2], device="cuda"), base, "graphs_per_s") is None
    assert cost_ratio(runs([0.2], threads=8), base, "graphs_per_s") is None


def test_two_versions_of_a_variant_are_never_pooled():
    with pytest.raises(ValueError, match="two versions of 'gps'"):
        group_by_task([fake_record(seed=0), fake_record(seed=1, version_id="other")])
