"""A dataset that lives on a device, where its batches are gathered."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from graphgauge.data.batch import Batch
from graphgauge.data.graphs import Graphs
from graphgauge.data.structure import Edges, Segments
from graphgauge.data.transfer import moved

_OF_NODES = ("node_categories", "node_features")
_OF_EDGES = ("senders", "receivers", "edge_types", "edge_features")
_SHARE_OF_FREE_MEMORY = 0.25


def fits(graphs: Graphs, node_arrays: Mapping[str, np.ndarray], device: torch.device) -> bool:
    arrays = *(getattr(graphs, name) for name in (*_OF_NODES, *_OF_EDGES)), *node_arrays.values()
    return sum(array.nbytes for array in arrays) <= _SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]


class Resident:
    def __init__(self, graphs: Graphs, node_arrays: Mapping[str, np.ndarray], device: torch.device) -> None:
        self.graphs, self.device = graphs, device
        self.arrays = {name: moved(getattr(graphs, name), device) for name in (*_OF_NODES, *_OF_EDGES)}
        self.encodings = {name: moved(array, device) for name, array in node_arrays.items()}
        self.type_categories = moved(graphs.type_categories, device).long()

    def spans(self, chosen: np.ndarray) -> np.ndarray:
        """[4, graphs]: each one's first node and node count, and its first edge and edge count."""
        nodes, edges = self.graphs.node_ptr, self.graphs.edge_ptr
        return np.stack(
            [nodes[chosen], nodes[chosen + 1] - nodes[chosen], edges[chosen], edges[chosen + 1] - edges[chosen]]
        )

    def batch(self, chosen: np.ndarray) -> Batch:
        spans = self.spans(chosen)
        return self.gather(moved(spans, self.device), Segments(spans[1], self.device), int(spans[3].sum()))

    def gather(self, spans: Tensor, segments: Segments, edge_count: int) -> Batch:
        """A span that runs past the dataset's end repeats its last row."""
        first_node, _, first_edge, edge_counts = spans
        nodes = (first_node[segments.graph] + segments.position).clamp_(max=self.graphs.info.nodes - 1)
        graph = torch.repeat_interleave(edge_counts, output_size=edge_count)
        edges = (first_edge + edge_counts - edge_counts.cumsum(0))[graph] + torch.arange(edge_count, device=self.device)
        edges.clamp_(max=self.graphs.info.edges - 1)
        rows = {
            name: array.index_select(0, nodes if name in _OF_NODES else edges) for name, array in self.arrays.items()
        }
        first_row = segments.starts[graph]
        return Batch(
            segments=segments,
            edges=Edges(rows["senders"] + first_row, rows["receivers"] + first_row, segments.rows, segments.rows),
            node_categories=rows["node_categories"].long(),
            node_features=rows["node_features"],
            edge_types=rows["edge_types"].long(),
            type_categories=self.type_categories,
            edge_features=rows["edge_features"],
            encodings={name: array.index_select(0, nodes) for name, array in self.encodings.items()},
        )
