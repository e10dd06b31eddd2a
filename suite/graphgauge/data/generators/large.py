"""One sparse graph of any size, drawn in time and memory that grow with its edges."""

from abc import abstractmethod

import numpy as np

from graphgauge.data.edges import simple_undirected
from graphgauge.data.generators import Generator
from graphgauge.data.graphs import Graphs, pack_one_graph
from graphgauge.data.splits import NODE_SHARES, random_split
from graphgauge.errors import InputError

FEATURES = 16
_CLASS_SIGNAL = 0.25  # against noise of spread 1, so that a node alone says little about its class


class _OneGraph(Generator):
    @abstractmethod
    def _partners(self, nodes: np.ndarray) -> np.ndarray:
        """The other end of an edge from each of these nodes."""

    def _edges(self) -> np.ndarray:
        """[2, edges]. The few self-loops and repeats that are drawn are dropped."""
        nodes, degree = self.config.nodes, self.config.degree
        if degree >= nodes:
            raise InputError(f"data.degree ({degree:g}) must be less than data.nodes ({nodes}).")
        ends = self.random.randint(nodes, size=round(nodes * degree / 2))
        return simple_undirected(ends, self._partners(ends), nodes)

    def _noise(self) -> np.ndarray:
        return self.random.standard_normal((self.config.nodes, FEATURES)).astype(np.float32)

    def _pack(self, edges: np.ndarray, features: np.ndarray, y: np.ndarray) -> Graphs:
        splits = [random_split(len(y), 0, *NODE_SHARES, y)]
        return pack_one_graph(edges, y, kind="multiclass", node_features=features, splits=splits)


class SparseGraph(_OneGraph):
    """Uniformly random edges. The class is the sign of the first feature, summed over a node and its neighbours."""

    def _partners(self, nodes: np.ndarray) -> np.ndarray:
        return self.random.randint(self.config.nodes, size=len(nodes))

    def load(self) -> Graphs:
        edges, features = self._edges(), self._noise()
        around = np.bincount(edges[1], features[edges[0], 0], len(features))
        return self._pack(edges, features, (features[:, 0] + around > 0).astype(int))


class BlockModel(_OneGraph):
    """Classes of equal size, with `data.homophily` of the edges inside one. Features: the class's mean plus noise."""

    def _partners(self, nodes: np.ndarray) -> np.ndarray:
        count, classes = self.config.nodes, self.config.classes
        crosses = self.random.random_sample(len(nodes)) >= self.config.homophily
        block = (nodes + crosses * self.random.randint(1, classes, len(nodes))) % classes
        return block + classes * self.random.randint((count - block + classes - 1) // classes)

    def load(self) -> Graphs:
        count, classes = self.config.nodes, self.config.classes
        if classes > count:
            raise InputError(f"data.classes ({classes}) must not exceed data.nodes ({count}).")
        # Shuffled, or a node's number would give its class away.
        edges, new_number = self._edges(), self.random.permutation(count)
        y = np.argsort(new_number) % classes
        means = _CLASS_SIGNAL * self.random.standard_normal((classes, FEATURES)).astype(np.float32)
        return self._pack(new_number[edges], means[y] + self._noise(), y)
