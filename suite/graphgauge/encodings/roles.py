"""Encodings of structure that take linear time: degrees, edge counts, WL roles and ring systems."""

import numpy as np

from graphgauge.data.graphs import Graphs
from graphgauge.encodings.adjacency import Adjacency, Computed
from graphgauge.ops.cpu.kernel import Index, IndexMatrix, Kernel


def degrees(graphs: Graphs) -> Computed:
    """[nodes, 2]: the number of other nodes that send to each node, and that receive from it."""
    nodes, (senders, receivers) = graphs.info.nodes, graphs.global_edges()
    ends = np.divmod(np.unique((receivers * nodes + senders)[senders != receivers]), nodes)
    counts = np.stack([np.bincount(end, minlength=nodes) for end in ends], axis=1)
    return {"degree": counts}, {"degree.rows": int(counts.max()) + 1}


def edge_count(graph: Adjacency) -> Computed:
    counts = np.log1p(np.diff(graph.ptr[graph.node_ptr]) / 2).astype(np.float32)
    return {"edge-count": np.repeat(counts, graph.sizes)[:, None]}, {}


def _scramble(x: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x = (x ^ (x >> np.uint64(shift))) * np.uint64(multiplier)
    return x ^ (x >> np.uint64(31))


def wl_colours(graph: Adjacency, rounds: int) -> np.ndarray:
    """[nodes]: Weisfeiler-Lehman colours from a uniform start, as hashes that mean the same in any dataset."""
    colour = np.zeros(graph.nodes, np.uint64)
    for _ in range(rounds):
        # A sum of hashes stands for the multiset of the neighbours' colours.
        running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(_scramble(colour)[graph.neighbours])])
        colour = _scramble(_scramble(np.diff(running[graph.ptr])) ^ colour)
    return colour


def wl_roles(graph: Adjacency, rounds: int) -> Computed:
    """The colours, numbered across the dataset."""
    distinct, roles = np.unique(wl_colours(graph, rounds), return_inverse=True)
    return {"wl": roles[:, None]}, {"wl.rows": len(distinct)}


@Kernel
def _two_edge_components(
    part: int, parts: int, out: Index, ptr: Index, neighbours: Index, scratch: IndexMatrix
) -> None:
    """Depth-first search with low links. A node whose subtree links to nothing above it closes a component."""
    entered, low, parent, cursor, waiting = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    clock = count = 0
    for root in range(len(out)):
        node = root if entered[root] == 0 else -1
        if node >= 0:
            parent[root] = -1
        while node >= 0:
            if entered[node] == 0:
                clock += 1
                entered[node], low[node], cursor[node], waiting[count] = clock, clock, ptr[node], node
                count += 1
            if cursor[node] < ptr[node + 1]:
                other = neighbours[cursor[node]]
                cursor[node] += 1
                if entered[other] == 0:
                    parent[other] = node
                    node = other
                elif other != parent[node]:
                    low[node] = min(low[node], entered[other])
                continue
            if low[node] < entered[node]:
                low[parent[node]] = min(low[parent[node]], low[node])
            else:
                while count and entered[waiting[count - 1]] >= entered[node]:
                    count -= 1
                    out[waiting[count]] = node
            node = parent[node]


def ring_systems(graph: Adjacency) -> Computed:
    """A label that two nodes share if they stay connected once all bridges are deleted."""
    out = np.empty(graph.nodes, np.int64)
    _two_edge_components(1, out, graph.ptr, graph.neighbours, np.zeros((5, graph.nodes), np.int64))
    return {"ring-system": out}, {}
