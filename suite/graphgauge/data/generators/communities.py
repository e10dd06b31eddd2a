"""Many small block-model graphs, by the definitions of PATTERN and CLUSTER (Dwivedi et al. 2020)."""

from abc import abstractmethod
from typing import Any

import numpy as np

from graphgauge.config.data import Kind
from graphgauge.data.generators import Generator
from graphgauge.data.graphs import Graphs, pack_each
from graphgauge.data.splits import consecutive

_SIZES = (5, 35)  # of a community, in a graph of the benchmarks' mean size
_MEAN_NODES = 117
_PATTERNS = 100


class _Communities(Generator):
    kind: Kind
    held_out: float  # the share of graphs for validation, and again for testing

    @abstractmethod
    def _draw(self, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A graph's adjacency matrix, node categories and labels."""

    def _sizes(self, count: int) -> np.ndarray:
        scaled = self.random.randint(*_SIZES, count) * self.config.nodes / _MEAN_NODES
        return scaled.round().astype(int).clip(min=1)

    def _linked(self, chance: np.ndarray) -> np.ndarray:
        upper = np.triu(self.random.random_sample(chance.shape) < chance, 1)
        return upper | upper.T

    def _shuffled(self, number: int) -> dict[str, Any]:
        linked, categories, y = self._draw(number)
        order = self.random.permutation(len(y))
        edges = np.array(linked[np.ix_(order, order)].nonzero(), np.int32)
        return {"nodes": len(y), "edges": edges, "node_categories": categories[order], "y": y[order]}

    def load(self) -> Graphs:
        count = self.config.graphs
        held_out = round(count * self.held_out)
        splits = [consecutive(count - 2 * held_out, held_out, held_out)]
        return pack_each([*map(self._shuffled, range(count))], level="node", kind=self.kind, splits=splits)


class Cluster(_Communities):
    kind, held_out = "multiclass", 1 / 12

    def _draw(self, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        community = np.repeat(np.arange(6), self._sizes(6))
        is_told = np.diff(community, prepend=-1) > 0  # one node of each
        return self._linked(np.where(community[:, None] == community, 0.55, 0.25)), is_told * (community + 1), community


class Pattern(_Communities):
    kind, held_out = "binary", 1 / 7

    def load(self) -> Graphs:
        # No more patterns than test graphs, so that every split holds each of them.
        sizes = self._sizes(min(_PATTERNS, round(self.config.graphs * self.held_out)))
        self.patterns = [(self._linked(np.full((n, n), 0.5)), self.random.randint(3, size=n)) for n in sizes]
        return super().load()

    def _draw(self, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        pattern, pattern_categories = self.patterns[number % len(self.patterns)]
        community = np.repeat(np.arange(6), [*self._sizes(5), len(pattern)])
        planted = community == 5
        linked = self._linked(np.where((community[:, None] == community) | planted[:, None] | planted, 0.5, 0.35))
        linked[np.ix_(planted, planted)] = pattern
        categories = self.random.randint(3, size=len(community))
        categories[planted] = pattern_categories
        return linked, categories, planted
