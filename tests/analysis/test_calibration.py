"""Error rates of the verdicts on simulated studies. Run as a script, it prints the table in docs/effects.md."""

from types import SimpleNamespace

import numpy as np
import pytest

from graphgauge.analysis.effects import Standard, contrast

STUDIES = 2000


class Runs:
    """As much of a variant's runs as an effect reads. Whole records would take most of the time."""

    def __init__(self, scores, metric):
        shared = {"metric": metric, "higher_is_better": True}
        runs = (SimpleNamespace(outcome=SimpleNamespace(test_score=score), **shared) for score in scores)
        self.scored = dict(enumerate(runs))


def simulate(seeds, shifts, *, noise="normal", margin=None, studies=STUDIES):
    """For each study, the effect of each variant. Shifts and margin are in standard deviations of one run's score."""
    random, shape = np.random.default_rng(seeds), (studies, 1 + len(shifts), seeds)
    means = np.array([0, *shifts])[:, None]
    if noise == "accuracy":  # on 100 test examples
        scores = random.binomial(100, 0.8 + 0.04 * means, shape) / 4
    else:
        scores = random.exponential(size=shape) if noise == "skewed" else random.normal(size=shape)
        scores[:, 1:] *= 4 if noise == "unequal" else 1
        scores += means + random.normal(20, 3, (studies, 1, seeds))  # each seed's luck, which pairing removes
    standard = Standard(len(shifts), margin)
    for study in scores:
        base, *variants = (Runs(row, "accuracy" if noise == "accuracy" else "ap") for row in study)
        yield [contrast({variant: 1, base: -1}, standard) for variant in variants]


def coverage(seeds, **options):
    return np.mean([found.interval.low <= 1 <= found.interval.high for (found,) in simulate(seeds, [1], **options)])


def false_winners(seeds, variants, **options):
    studies = simulate(seeds, [0] * variants, **options)
    return np.mean([any(found.verdict in ("better", "worse") for found in study) for study in studies])


def power(seeds, variants, **options):
    return np.mean([study[0].verdict == "better" for study in simulate(seeds, [3] + [0] * (variants - 1), **options)])


def false_equivalence(seeds, **options):
    return np.mean([found.verdict == "equivalent" for (found,) in simulate(seeds, [3], margin=3, **options)])


@pytest.fixture(autouse=True)
def without_planning(monkeypatch):
    monkeypatch.setattr("graphgauge.analysis.effects.seeds_needed", lambda *arguments: None)


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_intervals_cover_and_identical_variants_seldom_have_a_winner(seeds):
    assert 0.93 <= coverage(seeds) <= 0.97
    assert false_winners(seeds, 1) <= 0.065
    assert false_winners(seeds, 4) <= 0.065


def test_five_seeds_find_three_sigma_and_do_not_call_the_margin_equivalent():
    assert power(5, 1) >= 0.9
    assert false_equivalence(5) <= 0.05


if __name__ == "__main__":
    rows = {f"coverage, {noise}": (coverage, {"noise": noise}) for noise in ("normal", "unequal", "skewed", "accuracy")}
    rows |= {f"false winners, {count}": (false_winners, {"variants": count}) for count in (1, 3, 29)}
    rows |= {f"power, {count}": (power, {"variants": count}) for count in (1, 3, 7)}
    for name, (rate, options) in (rows | {"false equivalence": (false_equivalence, {})}).items():
        print(name, *(f"{rate(seeds, **options):.1%}" for seeds in (3, 5, 10)), sep=" | ", flush=True)
