"""Scores over a whole split, with missing labels left out, as OGB computes them.

Each metric is written over weighted sums, so that one definition scores a split and a thousand resamples of it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphgauge.config.data import Kind
from graphgauge.config.train import Metric
from graphgauge.errors import InputError

# From each row's bin, each row's amount and the number of bins to the bins' sums in each sample: [bins, samples]
Tally = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


class Score(NamedTuple):
    value: float
    columns: int  # the target columns that could be scored


def _mean(amounts: np.ndarray, tally: Tally) -> np.ndarray:
    one_bin = np.zeros(len(amounts), int)
    return tally(one_bin, amounts, 1)[0] / tally(one_bin, np.ones(len(amounts)), 1)[0]


def _mean_of_defined(values: np.ndarray) -> np.ndarray:
    return np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)


def _class_counts(truth: np.ndarray, guess: np.ndarray, tally: Tally) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each class: the hits, its members, and the rows put in it."""
    truth, guess, ones = truth.astype(int), guess.astype(int), np.ones(len(truth))
    classes = max(truth.max(), guess.max()) + 1
    return tally(truth, truth == guess, classes), tally(truth, ones, classes), tally(guess, ones, classes)


def _mean_recall(truth: np.ndarray, guess: np.ndarray, tally: Tally) -> np.ndarray:
    hits, members, _ = _class_counts(truth, guess, tally)
    return _mean_of_defined(hits / members)


def _macro_f1(truth: np.ndarray, guess: np.ndarray, tally: Tally) -> np.ndarray:
    hits, members, guessed = _class_counts(truth, guess, tally)
    return _mean_of_defined(2 * hits / (members + guessed))


def _ranking_counts(truth: np.ndarray, guess: np.ndarray, tally: Tally) -> tuple[np.ndarray, ...]:
    """At each value that a positive has, from low to high: positives, lower negatives, tied negatives. And all
    negatives, as NaN where there are none."""
    is_positive = truth == 1
    steps = np.unique(guess[is_positive])
    place = np.searchsorted(steps, guess) + np.searchsorted(steps, guess, "right")  # odd on a step, even between
    negatives = tally(place, ~is_positive, 2 * len(steps) + 1)
    so_far = negatives.cumsum(axis=0)
    total = np.where(so_far[-1] > 0, so_far[-1], np.nan)
    return tally(place // 2, is_positive, len(steps) + 1)[:-1], so_far[:-1:2], negatives[1::2], total


def _roc_auc(truth: np.ndarray, guess: np.ndarray, tally: Tally) -> np.ndarray:
    positives, lower, tied, negatives = _ranking_counts(truth, guess, tally)
    return (positives * (lower + tied / 2)).sum(axis=0) / (positives.sum(axis=0) * negatives)


def _average_precision(truth: np.ndarray, guess: np.ndarray, tally: Tally) -> np.ndarray:
    positives, lower, _, negatives = _ranking_counts(truth, guess, tally)
    found = positives[::-1].cumsum(axis=0)[::-1]
    return (positives * found / np.maximum(found + negatives - lower, 1)).sum(axis=0) / positives.sum(axis=0)


_Definition = Callable[[np.ndarray, np.ndarray, Tally], np.ndarray]
OF_RANKS: dict[str, _Definition] = {"roc-auc": _roc_auc, "ap": _average_precision}
OF_CLASSES: dict[str, _Definition] = {
    "accuracy": lambda truth, guess, tally: _mean(truth == guess, tally),
    "mean-recall": _mean_recall,
    "macro-f1": _macro_f1,
}
_DEFINITIONS: dict[str, _Definition] = {
    "mae": lambda truth, guess, tally: _mean(np.abs(truth - guess), tally),
    "rmse": lambda truth, guess, tally: np.sqrt(_mean(np.square(truth - guess), tally)),
    **OF_RANKS,
    **OF_CLASSES,
}


def scorable_columns(metric: str, y: np.ndarray) -> list[int]:
    """Those with a known label, and for a ranking metric with both classes."""
    needed = 2 if metric in OF_RANKS else 1
    return [number for number, column in enumerate(y.T) if len(np.unique(column[~np.isnan(column)])) >= needed]


def require_scorable(metric: Metric, y: np.ndarray, part: str) -> None:
    if metric.startswith("mrr") and not (y[:, 0] == 1).any():
        raise InputError(f"The {part} split cannot be scored by {metric}: it has no true link.")
    if not scorable_columns(metric, y):
        lacks = "both classes" if metric in OF_RANKS else "a known label"
        raise InputError(f"The {part} split cannot be scored by {metric}: none of its targets has {lacks}.")


def sample_scores(
    metric: str, kind: str, y: np.ndarray, values: np.ndarray, tally_of: Callable[[np.ndarray], Tally]
) -> np.ndarray:
    """[samples]: the mean over the target columns that a sample can score.

    `values` are in the targets' units, logits if binary, or classes. `tally_of` is given a mask of the rows to sum.
    """
    guesses = values > 0 if kind == "binary" and metric in OF_CLASSES else values
    by_column = []
    with np.errstate(invalid="ignore"):  # 0 / 0 is a class or column that a sample lacks
        for column in scorable_columns(metric, y):
            known = ~np.isnan(y[:, column])
            truth, guess = y[known, column].astype(float), guesses[known, column].astype(float)
            by_column.append(_DEFINITIONS[metric](truth, guess, tally_of(known)))
        return _mean_of_defined(np.array(by_column))


def _each_row_once(bins: np.ndarray, amounts: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(bins, amounts, count)[:, None]


def score(metric: Metric, kind: Kind, y: np.ndarray, outputs: np.ndarray) -> Score | None:
    """The mean over target columns. `outputs` are values in the targets' units, or logits."""
    if not (columns := scorable_columns(metric, y)):
        return None
    values = outputs.argmax(1, keepdims=True) if kind == "multiclass" else outputs
    return Score(sample_scores(metric, kind, y, values, lambda known: _each_row_once).item(), len(columns))


def clustering_scores(embeddings: np.ndarray, y: np.ndarray, classes: int, seed: int) -> dict[str, float]:
    """k-means with one cluster for each class, scored against the known labels."""
    from sklearn import metrics
    from sklearn.cluster import KMeans

    clusters = KMeans(classes, n_init=10, random_state=seed % 2**32).fit_predict(embeddings)
    known = ~np.isnan(y)
    functions = {
        "ari": metrics.adjusted_rand_score,
        "nmi": metrics.normalized_mutual_info_score,
        "ami": metrics.adjusted_mutual_info_score,
        "homogeneity": metrics.homogeneity_score,
        "completeness": metrics.completeness_score,
    }
    return {f"cluster_{name}": float(function(y[known], clusters[known])) for name, function in functions.items()}
