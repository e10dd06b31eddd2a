"""Graphs that message passing cannot tell apart, since colour refinement gives them the same colours."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphgauge.data.edges import both_ways
from graphgauge.data.generators import Generator
from graphgauge.data.graphs import Graphs, pack_each
from graphgauge.data.splits import folds

_CSL_NODES, _CSL_SKIPS = 41, (2, 3, 4, 5, 6, 9, 11, 12, 13, 16)
_FOLDS = 5

Shape = tuple[int, np.ndarray]  # the number of nodes, and [pairs, 2] of linked ones


def renumbered_copies(shapes: Sequence[Shape], copies: int, random: np.random.RandomState, **labels: Any) -> Graphs:
    """A class for each shape, unless `labels` gives another `y` and `kind`. Five stratified folds, 3:1:1."""
    graphs = [
        {"nodes": nodes, "edges": both_ways(random.permutation(nodes)[pairs])}
        for nodes, pairs in shapes
        for _ in range(copies)
    ]
    shape = np.repeat(np.arange(len(shapes)), copies)
    labels = {"y": shape, "kind": "multiclass"} | labels
    return pack_each(graphs, level="graph", splits=folds(len(graphs), shape, _FOLDS), **labels)


def _ring(nodes: int, step: int = 1) -> np.ndarray:
    return np.column_stack([np.arange(nodes), (np.arange(nodes) + step) % nodes])


class Csl(Generator):
    """Circular skip links (Murphy et al. 2019): rings of 41 nodes, whose class is the length of their chords."""

    def load(self) -> Graphs:
        shapes = [(_CSL_NODES, np.r_[_ring(_CSL_NODES), _ring(_CSL_NODES, skip)]) for skip in _CSL_SKIPS]
        return renumbered_copies(shapes, 15, self.random)


class RingPair(Generator):
    """The carbon skeletons of decalin (two fused six-rings) and bicyclopentyl (two five-rings and a bond)."""

    def load(self) -> Graphs:
        bridge = [[0, 5]]
        decalin, bicyclopentyl = np.r_[_ring(10), bridge], np.r_[_ring(5), _ring(5) + 5, bridge]
        return renumbered_copies([(10, decalin), (10, bicyclopentyl)], 50, self.random)
