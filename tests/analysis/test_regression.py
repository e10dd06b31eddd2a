"""The gate's verdicts, from records that are made up."""

import numpy as np
import pytest
from scipy import stats

from fake_records import ENVIRONMENT, fake_record, fake_variant
from graphgauge.analysis.changes import THRESHOLDS, Change, is_settled, thresholds_of
from graphgauge.analysis.matching import changed_settings
from graphgauge.analysis.regression import compare_records
from graphgauge.errors import InputError
from graphgauge.studies.alternation import Rounds

SCORES = [0.50, 0.53, 0.48, 0.51, 0.49]
WOBBLE = np.array([1.002, 0.997, 1.001, 0.999, 1.001])
QUIET = {"waited_share": 0.0, "probe_ms": 5.0}


def runs(variant="gps", scores=SCORES, rates=1000.0, peaks=200.0, **fields):
    measured = zip(scores, np.broadcast_to(rates, len(scores)), np.broadcast_to(peaks, len(scores)), strict=True)
    return [
        fake_record(variant, seed, score, graphs_per_s=rate, peak_memory_mb=peak, **QUIET | fields)
        for seed, (score, rate, peak) in enumerate(measured)
    ]


def gate(old, new, thresholds=THRESHOLDS, rounds=None):
    return compare_records(old, new, thresholds, ("old", "new"), rounds)


def check(comparison, measure, variant="gps"):
    [found] = [check for check in comparison.checks if (check.measure, check.variant) == (measure, variant)]
    return found


@pytest.mark.parametrize(
    ("metric", "factors", "verdict"),
    [
        ("mae", 1.10 * WOBBLE, "regression"),
        ("mae", 0.90 * WOBBLE, "improvement"),
        ("accuracy", 0.90 * WOBBLE, "regression"),
        ("accuracy", 1.10 * WOBBLE, "improvement"),
        ("mae", 1.01 * WOBBLE, "ok"),  # beyond noise, within the threshold
        ("mae", [1.4, 0.8, 1.3, 0.9, 1.1], "cannot tell"),  # beyond the threshold, within noise
        ("mae", 1, "ok"),
        ("mae", [3, 900, 2, 40, 5], "regression"),  # so erratic that the interval holds zero
        ("mae", [3, 900, 1, 40, 5], "cannot tell"),
    ],
)
def test_a_change_has_to_be_both_large_and_real(metric, factors, verdict):
    comparison = gate(runs(metric=metric), runs(scores=np.multiply(SCORES, factors), metric=metric))
    assert check(comparison, "score").verdict == verdict
    assert bool(comparison) == comparison.passed == (verdict != "regression")


def test_intervals_are_scipys_corrected_for_the_number_of_variants():
    new = [0.52, 0.58, 0.47, 0.56, 0.55]
    others = [*runs("a", config={"model.width": 1}), *runs("b", config={"model.width": 2})]
    found = check(gate(runs() + others, (runs(scores=new) + others)[::-1]), "score")
    assert (found.low, found.high) == pytest.approx(stats.ttest_rel(new, SCORES).confidence_interval(1 - 0.05 / 3))

    old_rates, new_rates = [100, 140, 90, 120], [80, 100, 75, 99]
    change = Change.of_ratios(old_rates, new_rates, 0.95)
    expected = np.expm1(stats.ttest_rel(np.log(new_rates), np.log(old_rates)).confidence_interval())
    assert np.divide(change.interval, stats.gmean(old_rates)) == pytest.approx(expected)


def test_one_seed_passes_if_equal_and_otherwise_cannot_tell():
    assert check(gate(runs(scores=[0.5]), runs(scores=[0.5])), "score").verdict == "ok"
    found = check(gate(runs(scores=[0.5]), runs(scores=[5.0])), "score")
    assert found.verdict == "cannot tell" and "one seed" in found.reason


@pytest.mark.parametrize(
    ("old", "new", "verdict"), [(200, 250, "regression"), (200, 215, "ok"), (2, 2.8, "ok"), (0, 30, "regression")]
)
def test_memory_has_a_floor(old, new, verdict):
    assert check(gate(runs(peaks=old), runs(peaks=new * WOBBLE)), "memory").verdict == verdict


@pytest.mark.parametrize(
    ("new", "verdict", "reason"),
    [
        ({"rates": 800 * WOBBLE}, "regression", ""),
        ({"rates": 980 * WOBBLE}, "ok", ""),
        ({"rates": 500 * WOBBLE, "waited_share": 0.5}, "ok", ""),
        ({"rates": 400 * WOBBLE, "waited_share": 0.5}, "regression", ""),
        ({"rates": 800 * WOBBLE, "probe_ms": 6.25}, "cannot tell", "own speed changed by -20%"),
        ({"rates": 1000 * WOBBLE, "probe_ms": 4.0}, "cannot tell", "own speed changed by +25%"),
        ({"rates": [760, 840, 790, 850, 770]}, "cannot tell", "vary too much"),
        ({"rates": 500 * WOBBLE, "jobs": 2}, "cannot tell", "--jobs 1"),
        ({"rates": 500 * WOBBLE, "probe_ms": None}, "cannot tell", "how busy"),
    ],
)
def test_a_stored_timing_counts_only_if_the_machine_cannot_explain_it(new, verdict, reason):
    found = check(gate(runs(), runs(**new)), "throughput")
    assert found.verdict == verdict and reason in found.reason


def test_waiting_cannot_be_taken_out_of_several_threads():
    found = check(gate(runs(threads=2), runs(rates=500 * WOBBLE, threads=2, waited_share=0.3)), "throughput")
    assert found.verdict == "cannot tell" and "waited" in found.reason


@pytest.mark.parametrize("other", [{"environment": ENVIRONMENT | {"cpu": "Other"}}, {"threads": 4}, {"device": "cuda"}])
def test_costs_on_unlike_machines_are_not_compared_but_scores_are(other):
    new = runs(scores=2 * WOBBLE * SCORES, rates=100 * WOBBLE, peaks=900 * WOBBLE, **other)
    verdicts = {found.measure: found.verdict for found in gate(runs(), new).checks}
    assert verdicts == {"runs": "ok", "score": "regression", "throughput": "not compared", "memory": "not compared"}
    with pytest.raises(InputError, match="Nothing could be compared: unlike machines"):
        gate(runs(), new, {"throughput": 0.1})


@pytest.mark.parametrize(
    ("old", "new", "verdict", "reason"),
    [
        (SCORES, [*SCORES[:4], None], "regression", "seed 4: diverged: The loss became nan"),
        (SCORES, SCORES[:3], "regression", "seeds 3, 4: missing"),
        (SCORES, [*SCORES[:4], float("nan")], "regression", "seed 4: no finite score"),
        ([None, *SCORES[1:]], [*SCORES[:4], None], "regression", "seed 4"),
        ([None, *SCORES[1:]], SCORES, "improvement", ""),
        ([None, *SCORES[1:]], [None, *SCORES[1:]], "not compared", "fail on both sides"),
        (SCORES[:3], SCORES, "ok", ""),
        (SCORES[:3], [*SCORES[:3], None], "regression", "seed 3: diverged"),
    ],
)
def test_a_run_that_newly_fails_or_is_missing_fails_the_gate(old, new, verdict, reason):
    found = check(gate(fake_variant("gps", old), fake_variant("gps", new)), "runs")
    assert found.verdict == verdict and reason in found.reason


def test_variants_match_through_new_keys_new_names_and_new_recipes():
    def variant(name, score, **config):
        return runs(name, score * WOBBLE, config=config)

    old = [*variant("gps", 1), *variant("wide", 2, w=1), *variant("slow", 3, w=2), *variant("gone", 4, w=3)]
    for record in old[:5]:
        record.config["w"] = 0
    new = [
        *variant("half", 9, w=0, precision=16),  # on the old keys, it looks just like gps
        *variant("gps", 1, w=0, precision=32),
        *variant("wider", 2, w=1, precision=32),
        *variant("slow", 6, w=5, precision=32),
    ]
    comparison = gate(old, new)
    scores = {found.variant: found.verdict for found in comparison.checks if found.measure == "score"}
    assert scores == {"gps": "ok", "wider": "ok", "slow": "regression"}
    assert check(comparison, "runs", "gone").verdict == "regression"
    assert comparison.notes[:3] == [
        "zinc / wider was called wide.",
        "zinc / slow changed w from 2 to 5.",
        "zinc / half is new.",
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (runs(), runs(data_hash="other"), "data of zinc changed"),
        (runs(), runs(metric="rmse"), "from mae to rmse"),
        (runs(), runs(task="cora"), "share no task and variant"),
        (fake_variant("gps", [None]), runs(), "No run of the old side is ok"),
    ],
)
def test_what_cannot_be_compared_is_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        gate(old, new)


def test_rounds_replace_the_stored_timings():
    drift = np.array([1, 0.5, 0.7, 1.3, 0.9, 0.6])  # common to both sides
    slow = Rounds(list(1000 * drift), list(800 * drift * [*WOBBLE, 1]))
    found = check(gate(runs(jobs=2), runs(jobs=2), rounds={("zinc", "gps"): slow}), "throughput")
    assert (found.verdict, found.pairs) == ("regression", 6) and found.new / found.old == pytest.approx(0.8, 0.01)
    for side, verdict in (("new", "regression"), ("old", "cannot tell")):
        failed = {("zinc", "gps"): Rounds(failure=(side, "crash"))}
        assert check(gate(runs(), runs(), rounds=failed), "throughput").verdict == verdict


@pytest.mark.parametrize(("factor", "least", "most"), [(1.0, 0, 0.02), (0.8, 0.95, 1)])
def test_looking_after_every_second_round_keeps_both_errors_rare(factor, least, most):
    random, alarms = np.random.default_rng(0), []
    for _ in range(200):
        old, new = np.exp(random.normal(0, 0.12, (2, 60))) * [[1], [factor]]
        count = next((n for n in range(6, 60, 2) if is_settled(old[:n], new[:n], 0.1, 0.975)), 60)
        change = Change.of_ratios(old[:count], new[:count], 0.975)
        alarms.append(change.verdict(0.1 * change.old, True) == "regression")
    assert least <= np.mean(alarms) <= most


def test_thresholds_are_read_as_typed():
    assert thresholds_of(["Memory", "score"], {"score": " 5 %"}) == {"score": 0.05, "memory": 0.1}
    assert thresholds_of(None, {"throughput": 0.2})["throughput"] == 0.2
    for on, given, message in [
        (None, {"score": 5}, "such as 5% or 0.05"),
        (None, {"score": "-1%"}, "such as"),
        (None, {"score": "nan"}, "such as"),
        (None, {"memroy": "5%"}, "Did you mean 'memory'"),
        (["score"], {"memory": "5%"}, "not among the measures"),
        ([], {}, "at least one"),
    ]:
        with pytest.raises(InputError, match=message):
            thresholds_of(on, given)


def test_data_in_another_place_is_no_changed_setting():
    old, new = (fake_record(config={"data.path": place, "w": width}) for place, width in (("a", 1), ("b", 2)))
    assert changed_settings(old, new) == ["w from 1 to 2"]
