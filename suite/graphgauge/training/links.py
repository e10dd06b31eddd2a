"""Link-level prediction: a pair's score is the dot product of its two nodes' vectors, so any model will do."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from graphgauge.data.graphs import Graphs, spans
from graphgauge.data.transfer import moved

MRR_VARIANTS = ("mrr-raw", "mrr-filtered", "mrr-extended")


def link_labels(graphs: Graphs, chosen: np.ndarray) -> np.ndarray:
    """[links, 2]: the label, and the link's weight in a mean that is taken within each graph and then over graphs."""
    assert graphs.link_ptr is not None
    rows, ptr = spans(graphs.link_ptr, chosen)
    labels, graph = graphs.y[rows, 0], np.repeat(np.arange(len(chosen)), np.diff(ptr))
    is_true = labels == 1
    true_in_graph = np.bincount(graph, is_true)[graph]
    return np.column_stack([labels, is_true / true_in_graph.clip(min=1) / len(chosen)])


@dataclass(frozen=True)
class Links:
    """A batch's labelled pairs."""

    heads: np.ndarray  # [links]: rows of the batch
    tails: np.ndarray
    is_true: np.ndarray
    graph: np.ndarray
    node_ptr: np.ndarray  # [graphs + 1]

    @classmethod
    def of(cls, graphs: Graphs, chosen: np.ndarray) -> Self:
        assert graphs.link_ptr is not None and graphs.links is not None
        (rows, ptr), node_ptr = spans(graphs.link_ptr, chosen), spans(graphs.node_ptr, chosen)[1]
        graph = np.repeat(np.arange(len(chosen)), np.diff(ptr))
        heads, tails = graphs.links[rows].T + node_ptr[graph]
        return cls(heads, tails, graphs.y[rows, 0] == 1, graph, node_ptr)

    def logits(self, vectors: Tensor) -> Tensor:
        """[links, 1]"""
        return _dot(vectors, self.heads, self.tails)[:, None]

    def reciprocal_ranks(self, vectors: Tensor) -> Tensor:
        """[links, variants] of each true tail among its graph's nodes; 0 for a false link. A tie counts as half."""
        heads, tails, nodes = self.heads[self.is_true], self.tails[self.is_true], len(vectors)
        rivals, ptr = spans(self.node_ptr, self.graph[self.is_true])
        link = np.repeat(np.arange(len(heads)), np.diff(ptr))
        scores, is_tail = _dot(vectors, heads[link], rivals).cpu().numpy(), rivals == tails[link]
        ahead = (np.sign(scores - scores[is_tail][link]) + 1) / 2 * ~is_tail
        is_false = ~np.isin(heads[link] * nodes + rivals, heads * nodes + tails)
        ranks = np.zeros((len(self.heads), len(MRR_VARIANTS)), np.float32)
        for variant, counts in enumerate((True, is_false, is_false & (rivals != heads[link]))):
            ranks[self.is_true, variant] = 1 / (1 + np.bincount(link, ahead * counts, len(heads)))
        return torch.from_numpy(ranks).to(vectors.device)


def _dot(vectors: Tensor, left: np.ndarray, right: np.ndarray) -> Tensor:
    a, b = (vectors.index_select(0, moved(rows, vectors.device)) for rows in (left, right))
    return (a * b).sum(1)
