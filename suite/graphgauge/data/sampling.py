"""Subgraphs around chosen nodes of one large graph, in work that grows with the sample and not with the graph."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from graphgauge.data.graphs import Graphs, offsets, spans

_OUTSIDE = -1


class NeighbourSampler:
    def __init__(self, graphs: Graphs, fanout: Sequence[int]) -> None:
        """`fanout` has, for each hop, how many of its senders a node brings in at most."""
        self.graphs, self.fanout = graphs, fanout
        self.ptr = offsets(np.bincount(graphs.receivers, minlength=graphs.info.nodes))
        self.place = np.full(graphs.info.nodes, _OUTSIDE, np.int32)

    def sample(self, targets: np.ndarray, random: np.random.Generator) -> tuple[Graphs, np.ndarray]:
        """The sampled nodes with every edge among them, and their numbers in the whole graph. Targets come first."""
        nodes = frontier = targets
        self.place[targets] = np.arange(len(targets))
        for count in self.fanout:
            senders = np.unique(self._some_senders(frontier, count, random))
            frontier = senders[self.place[senders] == _OUTSIDE]
            self.place[frontier] = len(nodes) + np.arange(len(frontier))
            nodes = np.concatenate([nodes, frontier])
        subgraph = self._induced(nodes)
        self.place[nodes] = _OUTSIDE
        return subgraph, nodes

    def _some_senders(self, receivers: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        edges, ptr = spans(self.ptr, receivers)
        first = np.repeat(ptr[:-1], np.diff(ptr))
        shuffled = np.argsort(first + random.random(len(edges)))  # within each receiver's run of edges
        return self.graphs.senders[edges[shuffled[np.arange(len(edges)) - first < count]]]

    def _induced(self, nodes: np.ndarray) -> Graphs:
        graphs, edges = self.graphs, spans(self.ptr, nodes)[0]
        edges = edges[self.place[graphs.senders[edges]] != _OUTSIDE]
        return dataclasses.replace(
            graphs,
            info=dataclasses.replace(graphs.info, nodes=len(nodes), edges=len(edges), largest_graph=len(nodes)),
            node_ptr=offsets([len(nodes)]),
            edge_ptr=offsets([len(edges)]),
            senders=self.place[graphs.senders[edges]],
            receivers=self.place[graphs.receivers[edges]],
            node_categories=graphs.node_categories[nodes],
            node_features=graphs.node_features[nodes],
            edge_types=graphs.edge_types[edges],
            edge_features=graphs.edge_features[edges],
            y=graphs.y[nodes],
            splits=(),
        )
