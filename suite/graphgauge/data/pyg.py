"""PyG's `Data` objects as packed graphs."""

from collections.abc import Sequence
from typing import Any

import torch

from graphgauge.config.data import Kind, Level
from graphgauge.data.graphs import Graphs, pack


def from_pyg(graphs: Sequence[Any], *, level: Level, kind: Kind, **packing: Any) -> Graphs:
    """Integer `x` and `edge_attr` are categories; floating ones are features."""
    for owner, attribute in (("node", "x"), ("edge", "edge_attr")):
        if getattr(graphs[0], attribute) is not None:
            values = torch.cat([getattr(graph, attribute) for graph in graphs])
            packing[f"{owner}_{'features' if values.is_floating_point() else 'categories'}"] = values.numpy()
    senders, receivers = torch.cat([graph.edge_index for graph in graphs], dim=1).numpy()
    return pack(
        level=level,
        kind=kind,
        node_counts=[graph.num_nodes for graph in graphs],
        edge_counts=[graph.num_edges for graph in graphs],
        senders=senders,
        receivers=receivers,
        y=torch.cat([graph.y.reshape(1 if level == "graph" else graph.num_nodes, -1) for graph in graphs]).numpy(),
        **packing,
    )
