"""The paired bootstrap: how much an effect owes to the choice of test examples.

Every run is scored on the same resamples. An example is a graph, or a node on a task with one graph, so the nodes or
links of a graph are drawn together.
"""

import functools
import math
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from graphgauge.predictions import Predictions
from graphgauge.records import Record
from graphgauge.training import metrics

RESAMPLES = 1000
_FEWEST_RESAMPLES = 200
_BLOCK_ENTRIES = 10_000_000  # of the counts that are worked on at once, in float64


class Spread(NamedTuple):
    standard_error: float
    examples: int


class _Resampled(NamedTuple):
    scores: np.ndarray  # [resamples]; NaN where one cannot be scored
    test_set: int  # a checksum of the examples and their labels


def _predictions(record: Record) -> Predictions | None:
    try:
        return Predictions.decode(text) if (text := record.outcome.test_predictions) else None
    except (ValueError, TypeError, OSError, EOFError, zipfile.BadZipFile, zlib.error):
        return None  # the record's scores still stand


def weighted_scores(record: Record, predictions: Predictions, example: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[samples], for `counts` [examples, samples] of how often each is drawn. `example` is each row's place in it."""
    from scipy.sparse import coo_array

    def tally(rows: np.ndarray, bins: np.ndarray, amounts: np.ndarray, count: int) -> np.ndarray:
        adds = amounts != 0
        terms = amounts[adds].astype(float), (bins[adds], example[rows][adds])
        return coo_array(terms, shape=(count, len(counts))).tocsr() @ counts

    _, labels, values = predictions
    if not record.metric.startswith("mrr"):
        kind = record.config["data.kind"]
        return metrics.sample_scores(record.metric, kind, labels, values, lambda rows: functools.partial(tally, rows))
    # A link's weight holds one over the number of graphs, which a resample of several splits changes.
    graphs = np.unique(example)
    total = np.bincount(example, values[:, 0] * labels[:, 1], len(counts)) @ counts
    with np.errstate(invalid="ignore"):
        return total / counts[graphs].mean(axis=0)


class Bootstrap:
    """Resamples of the test examples of some runs.

    With several splits, all their examples are resampled at once and each run is scored on its own, so that an
    example that two test sets share is drawn equally often in both.
    """

    def __init__(self, records: Iterable[Record]) -> None:
        by_split: dict[int, Predictions] = {}
        for record in records:
            if record.split not in by_split and (found := _predictions(record)):
                by_split[record.split] = found
        self._by_split = {split: np.unique(found.items) for split, found in by_split.items()}
        self._examples = np.unique(np.concatenate([np.zeros(0, int), *self._by_split.values()]))
        self._rows = max((len(found.items) for found in by_split.values()), default=0)
        self._blocks: list[np.ndarray] = []
        self._done: dict[str, _Resampled | None] = {}

    def spread(self, runs: Sequence[Sequence[Record]], weights: np.ndarray) -> Spread | None:
        """Of `weights` @ the variants' mean scores. `runs` is [variants][seeds], and the seeds stay as they are."""
        changes = []
        for paired in zip(*runs, strict=True):
            found = [resampled for record in paired if (resampled := self._resampled(record))]
            if len(found) < len(paired) or len({resampled.test_set for resampled in found}) > 1:
                return None
            changes.append(weights @ [resampled.scores for resampled in found])
        # A resample can leave a small split without one of its classes. The other splits then speak for it.
        is_scored = ~np.isnan(changes)
        means = np.nansum(changes, axis=0)[is_scored.any(axis=0)] / is_scored.sum(axis=0)[is_scored.any(axis=0)]
        examples = len(np.unique(np.concatenate([self._by_split[split] for split in {run.split for run in runs[0]}])))
        return Spread(float(means.std(ddof=1)), examples) if min(len(means), examples) > 1 else None

    def _resampled(self, record: Record) -> _Resampled | None:
        if record.run_id not in self._done:
            self._done[record.run_id] = self._score(record)
        return self._done[record.run_id]

    def _score(self, record: Record) -> _Resampled | None:
        predictions = _predictions(record)
        if predictions is None or not np.array_equal(np.unique(predictions.items), self._by_split[record.split]):
            return None
        self._blocks = self._blocks or self._draw(record.metric)
        example = np.searchsorted(self._examples, predictions.items)
        scores = np.concatenate(
            [weighted_scores(record, predictions, example, np.asarray(counts, float)) for counts in self._blocks]
        )
        if not math.isclose(scores[0], record.outcome.test_score or 0, rel_tol=1e-5, abs_tol=1e-12):
            return None  # an interval around another number than the reported one would mislead
        return _Resampled(scores[1:], zlib.crc32(predictions.labels.tobytes()))

    def _draw(self, metric: str) -> list[np.ndarray]:
        """Blocks of counts, each [examples, samples]. The first sample is the test set itself."""
        examples, random = len(self._examples), np.random.default_rng(0)
        size = max(examples, self._rows) if metric in metrics.OF_RANKS else examples  # ranking keeps a sum a row
        counts = np.ones((1 + min(max(_BLOCK_ENTRIES // size, _FEWEST_RESAMPLES), RESAMPLES), examples), np.uint8)
        for sample in counts[1:]:
            sample[:] = np.bincount(random.integers(examples, size=examples), minlength=examples)
        blocks = np.array_split(counts, min(math.ceil((len(counts) - 1) * size / _BLOCK_ENTRIES), len(counts)))
        return [np.ascontiguousarray(block.T, float if len(blocks) == 1 else np.uint8) for block in blocks]
