import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

from fake_records import fake_predictor, fake_record, summary_of
from graphgauge.analysis import bootstrap
from graphgauge.analysis.bootstrap import Bootstrap, weighted_scores
from graphgauge.predictions import Predictions

ORACLES = {
    "mae": sk.mean_absolute_error,
    "rmse": sk.root_mean_squared_error,
    "roc-auc": sk.roc_auc_score,
    "ap": sk.average_precision_score,
    "accuracy": sk.accuracy_score,
    "mean-recall": lambda truth, guess: sk.recall_score(truth, guess, labels=np.unique(truth), average="macro"),
    "macro-f1": lambda truth, guess: sk.f1_score(truth, guess, average="macro"),
}
DIFFERENCE = np.array([1.0, -1.0])


def oracle(metric, kind, labels, values):
    is_ranked, scores = metric in ("roc-auc", "ap"), []
    for truth, guess in zip(labels.T, (values > 0 if kind == "binary" and not is_ranked else values).T, strict=True):
        known = ~np.isnan(truth)
        if len(set(truth[known])) > is_ranked:
            scores.append(ORACLES[metric](truth[known], guess[known].astype(float)))
    return np.mean(scores)


@pytest.mark.parametrize(
    ("kind", "metric"),
    [("regression", "mae"), ("regression", "rmse"), *(("binary", metric) for metric in list(ORACLES)[2:]),
     *(("multiclass", metric) for metric in list(ORACLES)[4:])],
)  # fmt: skip
def test_a_resample_scores_as_scikit_learn_does_on_its_graphs_rows(kind, metric):
    random = np.random.default_rng(0)
    graph = np.repeat(np.arange(12), random.integers(1, 6, 12))
    labels, values = random.normal(size=(2, len(graph), 1 if kind == "multiclass" else 3)).round(1)
    if kind == "binary":
        labels = (labels > 0).astype(float)
        labels[:, 2] = graph == 0  # a resample without the first graph cannot rank this target
    elif kind == "multiclass":
        labels, values = np.abs(2 * labels).round(), np.abs(2 * values).astype(int)
    labels[(random.random(labels.shape) < 0.25) & (graph > 0)[:, None]] = np.nan
    counts = random.multinomial(12, [1 / 12] * 12, size=8).T
    assert counts[0].any() and not counts[0].all()

    record = fake_record(metric=metric, config={"data.kind": kind})
    found = weighted_scores(record, Predictions(graph, labels, values), graph, counts.astype(float))
    drawn = [np.repeat(np.arange(len(graph)), sample[graph]) for sample in counts.T]
    assert found == pytest.approx([oracle(metric, kind, labels[rows], values[rows]) for rows in drawn], abs=1e-12)


def test_links_are_averaged_within_each_graph_drawn():
    graph, ranks = np.array([0, 0, 0, 1, 2]), np.array([[1.0], [0.5], [0], [0.25], [0]])
    labels = np.array([[1, 1 / 6], [1, 1 / 6], [0, 0], [1, 1 / 3], [0, 0]])
    counts = np.array([[1.0, 1, 1, 1], [2, 0, 1, 1], [0, 1, 0, 3]]).T  # the fourth graph is another split's
    found = weighted_scores(fake_record(metric="mrr-raw"), Predictions(graph, labels, ranks), graph, counts)
    assert found == pytest.approx([(0.75 + 0.25) / 3, 2 * 0.75 / 3, 0.25])


def spread_of(variant, base):
    return Bootstrap(variant + base).spread([variant, base], DIFFERENCE)


@pytest.mark.parametrize("block", [10_000_000, 3000])
def test_standard_error_agrees_with_scipys_paired_bootstrap(monkeypatch, block):
    monkeypatch.setattr(bootstrap, "_BLOCK_ENTRIES", block)
    random = np.random.default_rng(1)
    errors = random.exponential(size=65) * (1 + random.uniform(0, 0.3, (2, 3, 65)))
    expected = stats.bootstrap(
        tuple(errors.mean(1)), lambda a, b, axis: (a - b).mean(axis), paired=True, random_state=0
    )
    found = spread_of(fake_predictor("a", errors[0]), fake_predictor("b", errors[1]))
    assert found == (pytest.approx(expected.standard_error, rel=0.1), 65)


def test_the_interval_covers_the_effect_on_the_population(monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 200)
    random, covered = np.random.default_rng(2), []
    for _ in range(300):
        base, other = random.gamma(4, 0.25, (2, 1, 65))
        base_runs, runs = fake_predictor("gps", base), fake_predictor("other", base + other)
        error = spread_of(runs, base_runs).standard_error
        covered.append(abs(other.mean() - 1) < stats.t.ppf(0.975, 64) * error)
    assert 0.91 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize(("second", "examples"), [(np.arange(400), 400), (np.arange(400, 800), 800)])
def test_splits_that_share_examples_are_no_new_evidence(second, examples):
    gaps = np.random.default_rng(3).uniform(0, 1, 800)

    def runs(name, errors):
        each = (Predictions(items, np.zeros((400, 1)), errors[items, None]) for items in (np.arange(400), second))
        return [
            fake_record(name, seed, found.values.mean(), split=seed, test_predictions=found.encode())
            for seed, found in enumerate(each)
        ]

    found = spread_of(runs("a", 1 + gaps), runs("b", np.ones(800)))
    assert found == (pytest.approx(np.sqrt(1 / 12 / examples), rel=0.1), examples)


@pytest.mark.parametrize(
    "change",
    [
        {"test_predictions": None},
        {"test_predictions": "UEsDBBQAAAA="},
        {"test_score": 2.5},
        {"test_predictions": Predictions(np.arange(3), np.ones((3, 1)), np.full((3, 1), 3.0)).encode()},
        {"test_predictions": Predictions(np.arange(1, 4), np.zeros((3, 1)), np.full((3, 1), 2.0)).encode()},
    ],
    ids=["absent", "damaged", "not behind the score", "other labels", "other examples"],
)
def test_unusable_predictions_cost_only_the_bootstrap(change):
    records = fake_predictor("gps", [[1, 1, 2], [1, 2, 2]]) + fake_predictor("other", [[3, 1, 3], [1, 2, 3]])
    assert summary_of(records).loc[1, ["effect_low", "test_set_low"]].notna().all()
    records[-1] = records[-1].model_copy(update={"outcome": records[-1].outcome.model_copy(update=change)})
    assert list(summary_of(records).loc[1, ["effect_low", "test_set_low"]].notna()) == [True, False]
