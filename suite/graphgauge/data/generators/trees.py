"""Trees in which one node's label depends on something far from it."""

import math

import numpy as np

from graphgauge.data.edges import both_ways
from graphgauge.data.generators import Generator
from graphgauge.data.graphs import Graphs, pack_each
from graphgauge.data.splits import random_split
from graphgauge.errors import InputError


def _label_at_first_node(nodes: int, label: int) -> np.ndarray:
    y = np.full(nodes, np.nan)
    y[0] = label
    return y


class NeighborsMatch(Generator):
    """Alon and Yahav (2021): the root holds a key, and must name the value of the leaf that has the same key."""

    def load(self) -> Graphs:
        leaves = 2**self.config.depth
        nodes, keys = np.arange(2 * leaves - 1), np.arange(1, leaves + 1)
        # From child to parent only, and from each node to itself.
        edges = np.stack([np.r_[nodes[1:], nodes], np.r_[(nodes[1:] - 1) // 2, nodes]])
        permutations: dict[tuple[int, ...], None] = {}
        while len(permutations) < min(1000, math.factorial(leaves), 32000 // leaves):
            permutations[tuple(self.random.permutation(leaves))] = None
        graphs, answers = [], np.array([*permutations])
        for values in answers:
            for query in range(leaves):
                categories = np.zeros((len(nodes), 2), np.int32)
                categories[-leaves:, 0], categories[-leaves:, 1], categories[0, 0] = keys, values + 1, keys[query]
                y = _label_at_first_node(len(nodes), values[query])
                graphs.append({"nodes": len(nodes), "edges": edges, "node_categories": categories, "y": y})
        splits = [random_split(len(graphs), classes=answers.reshape(-1))]
        return pack_each(graphs, level="node", kind="multiclass", splits=splits, blank_category=True)


class DistantLabel(Generator):
    """One node must name the colour of the only coloured node, which is `data.distance` hops away."""

    def load(self) -> Graphs:
        nodes, distance, classes = self.config.nodes, self.config.distance, self.config.classes
        if distance >= nodes:
            raise InputError(f"data.distance ({distance}) must be less than data.nodes ({nodes}).")
        answers, children, graphs = np.arange(self.config.graphs) % classes, np.arange(1, nodes), []
        for answer in answers:
            # A path from the asking node to the coloured one, with the other nodes hung on at random.
            parents = np.where(children <= distance, children - 1, self.random.randint(children))
            categories = np.zeros(nodes, int)
            categories[[0, distance]] = 1, 2 + answer
            graphs.append(
                {
                    "nodes": nodes,
                    "edges": both_ways(np.column_stack([children, parents])),
                    "node_categories": categories,
                    "y": _label_at_first_node(nodes, int(answer)),
                }
            )
        splits = [random_split(len(graphs), 0, 0.6, 0.2, answers)]
        return pack_each(graphs, level="node", kind="multiclass", splits=splits, blank_category=True)
