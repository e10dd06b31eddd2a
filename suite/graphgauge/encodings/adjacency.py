"""The graph that structural encodings see: undirected, unweighted, without repeated edges or self-loops."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphgauge.data.graphs import Graphs, offsets
from graphgauge.ops.cpu.kernel import Index, helper

# What computing an encoding yields: arrays with a row for each node, and facts about the whole dataset.
Computed = tuple[dict[str, np.ndarray], dict[str, Any]]


@dataclass(frozen=True)
class Adjacency:
    """Nodes are numbered across all graphs. Node i's neighbours are neighbours[ptr[i] : ptr[i + 1]], ascending."""

    node_ptr: np.ndarray  # [graphs + 1]
    ptr: np.ndarray  # [nodes + 1]
    neighbours: np.ndarray
    origin: np.ndarray  # for each entry of `neighbours`, an input edge behind it, in the same direction if one is

    @classmethod
    def from_edges(cls, node_ptr: np.ndarray, senders: np.ndarray, receivers: np.ndarray) -> "Adjacency":
        nodes = int(node_ptr[-1])
        kept = np.flatnonzero(senders != receivers)
        tails, heads = senders[kept], receivers[kept]
        cells, first = np.unique(np.concatenate([tails * nodes + heads, heads * nodes + tails]), return_index=True)
        rows, columns = np.divmod(cells, nodes)
        return cls(node_ptr, offsets(np.bincount(rows, minlength=nodes)), columns, np.tile(kept, 2)[first])

    @classmethod
    def of(cls, graphs: Graphs) -> "Adjacency":
        return cls.from_edges(graphs.node_ptr, *graphs.global_edges())

    @property
    def nodes(self) -> int:
        return len(self.ptr) - 1

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.node_ptr)

    @property
    def degree(self) -> np.ndarray:
        return np.diff(self.ptr)

    @property
    def owners(self) -> np.ndarray:
        """The node that each entry of `neighbours` is a neighbour of."""
        return np.repeat(np.arange(self.nodes), self.degree)

    @property
    def csr(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.node_ptr, self.ptr, self.neighbours

    def matrix(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((np.ones(len(self.neighbours)), self.neighbours, self.ptr), (self.nodes, self.nodes))

    def spans(self) -> Iterator[tuple[int, int]]:
        """Each graph's first node, and the node after its last."""
        return itertools.pairwise(self.node_ptr.tolist())

    def all_sources_work(self) -> float:
        """About how many edges a search from every node visits."""
        return float(self.sizes @ np.diff(self.ptr[self.node_ptr]).astype(float))


@helper
def breadth_first(source: int, start: int, ptr: Index, neighbours: Index, hops: Index, queue: Index) -> int:
    """Lists the nodes that `source` reaches, nearest first, in `queue`, and returns how many they are.

    `hops` is indexed from the graph's first node, `start`. It must hold -1 throughout, and keeps it where unreached.
    """
    queue[0], hops[source - start] = source, 0
    head, count = 0, 1
    while head < count:
        node = queue[head]
        head += 1
        for position in range(ptr[node], ptr[node + 1]):
            other = neighbours[position]
            if hops[other - start] < 0:
                hops[other - start] = hops[node - start] + 1
                queue[count] = other
                count += 1
    return count
