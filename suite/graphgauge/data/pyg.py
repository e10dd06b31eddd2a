"""Between PyG's `Data` objects and packed graphs."""

from collections.abc import Sequence
from typing import Any

import torch
from torch_geometric.data import Data

from graphgauge.config.data import Kind, Level
from graphgauge.data.batch import Batch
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


def to_pyg(batch: Batch) -> Any:
    """`x` and `edge_attr` as PyG's loaders give them: categories as integers, unless there are features too."""

    def joined(categories: torch.Tensor, features: torch.Tensor) -> torch.Tensor | None:
        given = [part for part in (categories, features) if part.shape[1]]
        return torch.cat(given, dim=1) if len(given) > 1 else next(iter(given), None)

    segments = batch.segments
    return Data(
        x=joined(batch.node_categories, batch.node_features),
        edge_index=torch.stack([batch.edges.senders, batch.edges.receivers]),
        edge_attr=joined(batch.type_categories[batch.edge_types], batch.edge_features),
        batch=segments.graph,
        ptr=segments.tensor(segments.ptr),
        num_nodes=batch.nodes,
        num_graphs=len(segments),
    )
