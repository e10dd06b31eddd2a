import itertools

import numpy as np
import pytest
from scipy import stats

from fake_records import fake_record, fake_variant, summary_of
from graphgauge.analysis.comparisons import compare_tasks
from graphgauge.analysis.effects import Standard, contrast, cost_ratio
from graphgauge.analysis.grouping import VariantRuns, group_by_task
from graphgauge.analysis.intervals import seeds_needed


def runs(scores, **fields):
    return VariantRuns(fake_variant("any", scores, **fields))


def effect(variant, base, **standard):
    return contrast({variant: 1, base: -1}, Standard(**standard))


@pytest.mark.parametrize(("seeds", "comparisons"), [(2, 1), (3, 1), (10, 1), (5, 7)])
def test_interval_equals_scipys_paired_test(seeds, comparisons):
    scores, base = np.random.default_rng(seeds).normal(0.3, 0.02, (2, seeds))
    found = effect(runs(scores), runs(base), comparisons=comparisons)
    assert found.change == pytest.approx(scores.mean() - base.mean())
    assert found.interval == pytest.approx(
        tuple(stats.ttest_rel(scores, base).confidence_interval(1 - 0.05 / comparisons))
    )
    assert found.pairs == seeds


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


def test_other_splits_are_not_paired():
    assert effect(runs([0.3, 0.4], split=1), runs([0.1, 0.2])) is None


def test_cost_ratio_needs_like_hardware_and_a_base_cost():
    fast, base = runs([0.2], graphs_per_s=3000.0), runs([0.2], graphs_per_s=1200.0, peak_memory_mb=0.0)
    assert cost_ratio(fast, base, "graphs_per_s") == 2.5
    assert cost_ratio(fast, base, "peak_memory_mb") is None
    assert cost_ratio(runs([0.2], device="cuda"), base, "graphs_per_s") is None
    assert cost_ratio(runs([0.2], environment={"cpu": "another"}), base, "graphs_per_s") is None
    assert cost_ratio(runs([0.2], threads=8), base, "graphs_per_s") is None
    older, newer = (runs([0.2], environment={"cpu": "one name", "cpu_model": model}) for model in ("25/1", "26/2"))
    assert cost_ratio(newer, older, "graphs_per_s") is None


def test_two_versions_of_a_variant_are_never_pooled():
    with pytest.raises(ValueError, match="two versions of 'gps'"):
        group_by_task([fake_record(seed=0), fake_record(seed=1, version_id="other")])


@pytest.mark.parametrize(
    ("shift", "margin", "verdict"),
    [(0, 0.05, "equivalent"), (0, 0.02, "unresolved"), (0, None, "unresolved"), (0.03, 0.06, "equivalent"),
     (0.03, 0.05, "worse")],
)  # fmt: skip
def test_equivalence_needs_the_whole_interval_within_the_margin(shift, margin, verdict):
    scores = np.array([0.19, 0.20, 0.21]) + shift  # the interval is the shift ± 0.0248
    assert effect(runs(scores), runs([0.2] * 3), margin=margin).verdict == verdict


@pytest.mark.parametrize(("metric", "verdict"), [("mae", "equivalent"), ("accuracy", "unresolved")])
def test_equal_scores_show_equivalence_only_where_they_cannot_be_chance(metric, verdict):
    assert effect(runs([0.7, 0.8], metric=metric), runs([0.7, 0.8], metric=metric), margin=0.01).verdict == verdict


@pytest.mark.parametrize(("change", "seeds"), [(0.2, 199), (0.5, 34), (-0.8, 15), (0.01, None)])
def test_seeds_needed_match_cohens_sample_sizes(change, seeds):
    assert seeds_needed(change, 1.0, None, 0.95, done=3) == seeds


def test_the_seeds_needed_for_equivalence_show_it_four_times_in_five():
    seeds = seeds_needed(0.1, 1.0, 0.6, 0.99, done=3)
    differences = np.random.default_rng(0).normal(0.1, 1, (4000, seeds))
    low, high = stats.ttest_1samp(differences, 0, axis=1).confidence_interval(0.99)
    assert 0.78 < np.mean((low > -0.6) & (high < 0.6)) < 0.84


def test_variants_are_compared_only_on_their_own_data():
    records = [
        record
        for name, nodes, attention, score in [
            ("none 16", 16, "none", 0.3), ("gps", 16, "dense", 0.2), ("none 64", 64, "none", 0.9),
            ("dense 64", 64, "dense", 0.5), ("dense 256", 256, "dense", 0.7),
        ]
        for record in fake_variant(name, [score] * 2, varied={"data.nodes": nodes, "model.attention": attention})
    ]  # fmt: skip
    summary = summary_of(records)
    assert list(summary["data"]) == ["nodes=16"] * 2 + ["nodes=64"] * 2 + ["nodes=256"]
    assert list(summary["base"]) == ["gps", None, "dense 64", None, None]
    assert list(summary["effect"].dropna()) == pytest.approx([0.1, 0.4])
    assert list(summary["comparisons"].dropna()) == [2, 2]


@pytest.mark.parametrize(
    ("fields", "is_compared"),
    [
        ({"config": {"data.standardize_features": True}}, True),
        ({"config": {"data.path": "moved.csv"}, "data_hash": fake_record().data_hash}, True),
        ({"config": {"data.standardize_features": True, "data.targets": ["y"]}}, False),
        ({"data_hash": "edited"}, False),
        ({"metric": "rmse"}, False),
    ],
)
def test_inputs_may_differ_but_not_the_test_set_or_metric(fields, is_compared):
    summary = summary_of([fake_record("gps"), fake_record("other", **fields)])
    assert summary["effect"].notna()[1] == is_compared
    assert len(summary.drop_duplicates(["data", "metric"])) == 2 - is_compared


def factorial_of(scores, names, left_out=()):
    """`scores` is [levels of a, levels of b, ..., seeds]."""
    records = []
    for place in sorted(set(np.ndindex(scores.shape[:-1])) - set(left_out)):
        levels = dict(zip(names, map(str, place), strict=True))
        records += fake_variant(str(place), scores[place], levels=levels, is_base=not any(place))
    return {term.name: found for _, term, found in compare_tasks(records)[0].factorial}


def test_factorial_terms_are_differences_of_marginal_means():
    y = np.random.default_rng(0).normal(1, 0.1, (2, 3, 2, 4))
    found = factorial_of(y, ["model.a", "b", "c"])
    expected = {
        "a: 1 vs 0": (y[1] - y[0]).mean((0, 1)),
        "b: 2 vs 0": (y[:, 2] - y[:, 0]).mean((0, 1)),
        "a: 1 vs 0 x b: 1 vs 0": (y[1, 1] - y[1, 0] - y[0, 1] + y[0, 0]).mean(0),
        "a: 1 vs 0 x b: 2 vs 0 x c: 1 vs 0": np.diff(np.diff(np.diff(y[:, ::2], axis=0), axis=1), axis=2).ravel(),
    }
    assert len(found) == 11
    for name, by_seed in expected.items():
        assert found[name].interval == pytest.approx(stats.ttest_1samp(by_seed, 0).confidence_interval(1 - 0.05 / 11))


def test_a_factorial_uses_only_whole_seeds_and_needs_every_cell():
    y = np.array([[1.0 + a + 2 * b + seed * a / 10 for seed in range(3)] for a, b in itertools.product((0, 1), (0, 1))])
    y = y.reshape(2, 2, 3).astype(object)
    y[1, 1, 2] = None
    found = factorial_of(y, "ab")
    assert [(one.change, one.pairs) for one in found.values()] == [(pytest.approx(c), 2) for c in (1.05, 2, 0)]
    assert not factorial_of(y, "ab", left_out=[(1, 1)])
