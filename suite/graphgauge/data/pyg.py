"""A batch as a PyG `Data` object."""

from typing import Any

import torch
from torch_geometric.data import Data

from graphgauge.data.batch import Batch
from graphgauge.data.transfer import moved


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
        ptr=moved(segments.ptr, segments.device),
        num_nodes=batch.nodes,
        num_graphs=len(segments),
    )
