"""A few small graphs for checking models: ordinary ones, one large one, and the odd ones that break things."""

import dataclasses

import numpy as np

from graphgauge.config.data import Level
from graphgauge.data.graphs import Graphs, Split, pack

ORDINARY = 6  # the first graphs
LARGE = ORDINARY  # the next one; the odd ones follow
_VOCABULARY, _EDGE_VOCABULARY = 5, 3


def _both_ways(*pairs: tuple[int, int]) -> list[tuple[int, int]]:
    return [*pairs, *((b, a) for a, b in pairs)]


ODD: dict[str, tuple[int, list[tuple[int, int]]]] = {
    "one node": (1, []),
    "no edges": (4, []),
    "two nodes": (2, _both_ways((0, 1))),
    "isolated nodes": (6, _both_ways((1, 2), (2, 4))),
    "many components": (14, _both_ways(*((i, i + 1) for i in range(0, 14, 2)))),
    "repeated edges and self-loops": (3, [(0, 0), (2, 2), *_both_ways((0, 1), (0, 1), (1, 2))]),
    "a directed star": (4, [(0, 1), (0, 2), (0, 3)]),
}


def _tree_with_rings(size: int, random: np.random.Generator) -> list[tuple[int, int]]:
    tree = {(int(random.integers(max(0, node - 4), node)), node) for node in range(1, size)}
    chords = {(a, b) for a, b in np.sort(random.integers(size, size=(size // 3, 2))).tolist() if a != b}
    return _both_ways(*sorted(tree | chords))


def probe_graphs(level: Level) -> Graphs:
    """With one categorical column on nodes and one on edges, like ZINC, and two regression targets."""
    random = np.random.default_rng(0)
    sizes = (12, 7, 19, 15, 23, 9, 150)
    graphs = [*((size, _tree_with_rings(size, random)) for size in sizes), *ODD.values()]
    senders, receivers = np.array([edge for _, edges in graphs for edge in edges]).T
    nodes = sum(size for size, _ in graphs)
    return pack(
        level=level,
        kind="regression",
        node_counts=[size for size, _ in graphs],
        edge_counts=[len(edges) for _, edges in graphs],
        senders=senders,
        receivers=receivers,
        node_categories=random.integers(_VOCABULARY, size=nodes),
        edge_categories=(senders + receivers + senders * receivers // 2) % _EDGE_VOCABULARY,
        y=random.standard_normal((len(graphs) if level == "graph" else nodes, 2)),
        splits=[Split(*[np.arange(len(graphs))] * 3)],
    )


def renumbered(graphs: Graphs, random: np.random.Generator) -> tuple[Graphs, np.ndarray]:
    """The same graphs with their nodes and edges shuffled, and each new node's old number in the dataset."""
    first = np.repeat(graphs.node_ptr[:-1], np.diff(graphs.node_ptr))
    old = np.lexsort((random.random(len(first)), first))
    senders, receivers = (np.argsort(old)[ends] for ends in graphs.global_edges())
    order = np.lexsort((random.random(len(senders)), receivers))
    shuffled = dataclasses.replace(
        graphs,
        senders=(senders - first[senders])[order],
        receivers=(receivers - first[receivers])[order],
        edge_types=graphs.edge_types[order],
        edge_features=graphs.edge_features[order],
        node_categories=graphs.node_categories[old],
        node_features=graphs.node_features[old],
        y=graphs.y[old] if graphs.info.level == "node" else graphs.y,
    )
    return shuffled, old
