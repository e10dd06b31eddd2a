"""Small graphs as plain Python objects, and models whose every weight and statistic matters."""

import copy
import dataclasses
from dataclasses import dataclass, field
from typing import NamedTuple

import networkx as nx
import numpy as np
import torch

from graphgauge import ops
from graphgauge.data.graphs import Split, pack
from small_graphs import built, config_for

NODE_VOCABULARY, EDGE_VOCABULARY, OUTPUTS = (5, 3), (4, 2), 3


class Edge(NamedTuple):
    sender: int
    receiver: int
    categories: list[int]
    features: torch.Tensor


@dataclass
class Example:
    n: int
    edges: list[Edge]
    categories: np.ndarray
    features: torch.Tensor
    # What is random or arbitrary, and so has to come from the package: eigenvector bases, sampled edges, colours.
    given: dict = field(default_factory=dict)

    @property
    def simple(self):
        """Undirected, without repeated edges or self-loops: the graph that encodings describe."""
        graph = nx.empty_graph(self.n)
        graph.add_edges_from((e.sender, e.receiver) for e in self.edges if e.sender != e.receiver)
        return graph

    @property
    def adjacency(self):
        return torch.tensor(nx.to_numpy_array(self.simple, range(self.n)))

    def into(self, i):
        """The number and the sender of each edge that node i receives."""
        return [(number, edge.sender) for number, edge in enumerate(self.edges) if edge.receiver == i]


def _both_ways(graph):
    return len(graph), list(graph.to_directed().edges())


SHAPES = {
    "rings with a tail": _both_ways(nx.Graph([*nx.grid_graph([7]).edges(), (0, 3), (2, 5), (6, 7), (7, 8)])),
    "one node": (1, []),
    "a path through node 0": _both_ways(nx.Graph([(3, 2), (2, 0), (0, 1), (1, 4)])),
    "a directed star": (4, [(0, 1), (0, 2), (0, 3)]),
    "three components": _both_ways(nx.disjoint_union_all([nx.cycle_graph(3), nx.path_graph(2), nx.path_graph(1)])),
    "repeated edges and a self-loop": (3, [(0, 1), (0, 1), (1, 0), (1, 0), (1, 2), (2, 1), (2, 2)]),
    "large enough for an expander": _both_ways(nx.connected_watts_strogatz_graph(14, 4, 0.4, seed=1)),
}
_PATH_TYPES = {(2, 3): 0, (0, 2): 1, (0, 1): 2, (1, 4): 3}


def examples(features="categories", shapes=SHAPES):
    """`features` is `categories`, `reals`, `both` or `none`, on nodes and edges alike."""
    columns, reals = 2 * (features in ("categories", "both")), 3 * (features in ("reals", "both"))
    random, made = np.random.default_rng(0), []

    def normal(*shape):
        return torch.tensor(random.standard_normal(shape, np.float32)).double()

    for n, pairs in shapes.values():
        labels = {}
        for pair in pairs:  # the two directions differ, so that reading a path backwards shows
            kind = _PATH_TYPES.get(tuple(sorted(pair)), int(random.integers(4)))
            labels[pair] = [kind, int(pair[0] < pair[1])][:columns], normal(reals)
        categories = random.integers(NODE_VOCABULARY, size=(n, 2))[:, :columns]
        made.append(Example(n, [Edge(*pair, *labels[pair]) for pair in pairs], categories, normal(n, reals)))
    return made


def packed(graphs, level="graph"):
    edges, columns = [edge for g in graphs for edge in g.edges], graphs[0].categories.shape[1]
    items = len(graphs) if level == "graph" else sum(g.n for g in graphs)
    return pack(
        level=level,
        kind="regression",
        node_counts=[g.n for g in graphs],
        edge_counts=[len(g.edges) for g in graphs],
        senders=np.array([edge.sender for edge in edges]),
        receivers=np.array([edge.receiver for edge in edges]),
        y=np.zeros((items, OUTPUTS)),
        splits=[Split(*[np.arange(len(graphs))] * 3)],
        node_categories=np.concatenate([g.categories for g in graphs]),
        node_features=torch.cat([g.features for g in graphs]).numpy(),
        edge_categories=np.array([edge.categories for edge in edges]),
        edge_features=torch.stack([edge.features for edge in edges]).numpy(),
        node_vocabulary=NODE_VOCABULARY[:columns],
        edge_vocabulary=EDGE_VOCABULARY[:columns],
    )


@torch.no_grad()
def jitter(model):
    """Fresh norms are the identity and fresh biases are zero, which would hide their misuse."""
    for parameter in model.parameters():
        parameter += 0.2 * torch.randn_like(parameter)
    for part in model.modules():
        if isinstance(part, torch.nn.BatchNorm1d):
            part.running_mean.normal_(std=0.3)
            part.running_var.uniform_(0.5, 2)
    return model


def prepared(name, settings, graphs, level="graph"):
    """A jittered model in evaluation mode, and all the graphs as one batch. Fills in each graph's `given`."""
    small = {"model.width": 12, "model.heads": 2, "model.layers": 2, "model.rwse.width": 4, "model.heat.width": 4}
    config = config_for(name, small | {f"model.{key}": value for key, value in settings.items()}, level)
    model, encoded = built(config, packed(graphs, level))
    for number, graph in enumerate(graphs):
        graph.given = encoded.batch(np.array([number])).encodings
    return jitter(model).eval(), encoded.batch(np.arange(len(graphs)))


def in_float64(batch):
    def widened(value):
        return value.double() if isinstance(value, torch.Tensor) and value.is_floating_point() else value

    encodings = {name: widened(value) for name, value in batch.encodings.items()}
    features = {name: getattr(batch, name).double() for name in ("node_features", "edge_features")}
    return dataclasses.replace(batch, encodings=encodings, **features)


@torch.no_grad()
def assert_both_back_ends_give(oracle, model, batch):
    """`oracle` is given the model in float64. Encodings are stored in float32, which bounds the agreement."""
    wide = copy.deepcopy(model).double()
    expected = oracle(wide)
    scale = expected.abs().max().item()
    with ops.backend("reference"):
        torch.testing.assert_close(wide(in_float64(batch)), expected, rtol=0, atol=2e-6 * scale)
    with ops.backend("fused") as used:
        torch.testing.assert_close(model(batch).double(), expected, rtol=0, atol=5e-5 * scale)
    assert "fused" in used.values() or set(used) == {"linear"}
    return expected
