"""Scores over a whole split, with missing labels left out, as OGB computes them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn import metrics

from graphgauge.config.data import Kind
from graphgauge.config.train import Metric
from graphgauge.errors import InputError


class Score(NamedTuple):
    value: float
    columns: int  # the target columns that could be scored


def _mean_recall(truth: np.ndarray, guess: np.ndarray) -> float:
    return float(np.mean([np.mean(guess[truth == label] == label) for label in np.unique(truth)]))


_OF_VALUES: dict[Metric, Callable[[np.ndarray, np.ndarray], float]] = {
    "mae": lambda truth, guess: np.abs(truth - guess).mean(),
    "rmse": lambda truth, guess: np.sqrt(np.square(truth - guess).mean()),
    "roc-auc": metrics.roc_auc_score,
    "ap": metrics.average_precision_score,
}
_OF_CLASSES: dict[Metric, Callable[[np.ndarray, np.ndarray], float]] = {
    "accuracy": lambda truth, guess: np.mean(truth == guess),
    "mean-recall": _mean_recall,
    "macro-f1": lambda truth, guess: metrics.f1_score(truth, guess, average="macro", zero_division=0),
}


def scorable_columns(metric: Metric, y: np.ndarray) -> list[int]:
    """Those with a known label, and for a ranking metric with both classes."""
    needed = 2 if metric in ("roc-auc", "ap") else 1
    return [number for number, column in enumerate(y.T) if len(np.unique(column[~np.isnan(column)])) >= needed]


def require_scorable(metric: Metric, y: np.ndarray, part: str) -> None:
    if metric.startswith("mrr") and not (y[:, 0] == 1).any():
        raise InputError(f"The {part} split cannot be scored by {metric}: it has no true link.")
    if not scorable_columns(metric, y):
        lacks = "both classes" if metric in ("roc-auc", "ap") else "a known label"
        raise InputError(f"The {part} split cannot be scored by {metric}: none of its targets has {lacks}.")


def score(metric: Metric, kind: Kind, y: np.ndarray, outputs: np.ndarray) -> Score | None:
    """The mean over target columns. `outputs` are values in the targets' units, or logits."""
    if metric in _OF_CLASSES:
        outputs = outputs.argmax(1, keepdims=True) if kind == "multiclass" else outputs > 0
    function, values = (_OF_VALUES | _OF_CLASSES)[metric], []
    for column in scorable_columns(metric, y):
        known = ~np.isnan(y[:, column])
        values.append(function(y[known, column], outputs[known, column].astype(float)))
    return Score(float(np.mean(values)), len(values)) if values else None


def clustering_scores(embeddings: np.ndarray, y: np.ndarray, classes: int, seed: int) -> dict[str, float]:
    """k-means with one cluster for each class, scored against the known labels."""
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
