"""A batch: some graphs, end to end, with no padding."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphgauge.data.graphs import Graphs, spans
from graphgauge.data.structure import Edges, Segments
from graphgauge.data.transfer import moved


@dataclass(frozen=True, eq=False)
class Batch:
    """Everything that a model may see. Labels are not in it."""

    segments: Segments
    edges: Edges
    node_categories: Tensor  # [nodes, columns]
    node_features: Tensor  # [nodes, features]
    edge_types: Tensor  # [edges]: a row of type_categories
    type_categories: Tensor  # [types, columns]
    edge_features: Tensor  # [edges, features]
    encodings: dict[str, Any]  # tensors, or structures that have `.to(device)`
    targets: Tensor | None = None  # on a node-level task, the nodes to predict; None for all
    # What stays on the host, so that no shape waits for a device: `targets` again, and arrays with a row for each node
    on_host: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)

    @property
    def nodes(self) -> int:
        return self.edges.receiver_count

    def to(self, device: torch.device) -> "Batch":
        if device == self.segments.device:
            return self
        parts = {name: moved(value, device) for name, value in vars(self).items() if hasattr(value, "to")}
        encodings = {name: moved(value, device) for name, value in self.encodings.items()}
        return dataclasses.replace(self, **parts, encodings=encodings)

    def with_targets(self, nodes: np.ndarray) -> "Batch":
        targets = moved(nodes.copy(), self.segments.device)
        return dataclasses.replace(self, targets=targets, on_host=self.on_host | {"targets": nodes})


def gather(graphs: Graphs, chosen: np.ndarray, node_arrays: Mapping[str, np.ndarray]) -> Batch:
    """The chosen graphs as a batch, with their rows of each per-node array as its encodings."""
    nodes: np.ndarray | slice
    edges: np.ndarray | slice
    nodes, node_ptr = spans(graphs.node_ptr, chosen)
    edges, edge_ptr = spans(graphs.edge_ptr, chosen)
    if len(chosen) == 1:  # views, so that a large graph's features stay in the shared mapping
        nodes = slice(*graphs.node_ptr[chosen[0] : chosen[0] + 2])
        edges = slice(*graphs.edge_ptr[chosen[0] : chosen[0] + 2])
    first_node = np.repeat(node_ptr[:-1], np.diff(edge_ptr))
    count = int(node_ptr[-1])
    tensor = torch.from_numpy
    return Batch(
        segments=Segments(np.diff(node_ptr)),
        edges=Edges(
            tensor(graphs.senders[edges] + first_node),
            tensor(graphs.receivers[edges] + first_node),
            count,
            count,
        ),
        node_categories=tensor(graphs.node_categories[nodes].astype(np.int64)),
        node_features=tensor(graphs.node_features[nodes]),
        edge_types=tensor(graphs.edge_types[edges].astype(np.int64)),
        type_categories=tensor(graphs.type_categories.astype(np.int64)),
        edge_features=tensor(graphs.edge_features[edges]),
        encodings={name: tensor(array[nodes]) for name, array in node_arrays.items()},
    )
