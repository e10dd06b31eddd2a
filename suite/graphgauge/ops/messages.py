"""Ops that move values along edges. Node i receives and node j sends."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor

from graphgauge.data.structure import Edges, Segments
from graphgauge.ops.dispatch import op
from graphgauge.ops.rowwise import embed

GATE_EPSILON = 1e-6


class EdgeVectors(NamedTuple):
    """A vector for each edge, stored once for all edges of the same type."""

    table: Tensor  # [types, width]
    types: Tensor | None = None  # [edges]; None if the table has a row for each edge

    def per_edge(self) -> Tensor:
        return self.table if self.types is None else embed(self.table, self.types[:, None])

    def summed_at_receivers(self, edges: Edges) -> Tensor:
        rows = torch.arange(len(edges), device=self.table.device) if self.types is None else self.types
        return propagate(self.table, Edges(rows, edges.receivers, len(self.table), edges.receiver_count))


def _sum_at_receivers(messages: Tensor, edges: Edges) -> Tensor:
    index = edges.receivers[:, None].expand_as(messages)
    return messages.new_zeros(edges.receiver_count, messages.shape[1]).scatter_add_(0, index, messages)


def _max_at_receivers(messages: Tensor, edges: Edges) -> Tensor:
    """Zero where a node receives nothing."""
    index = edges.receivers[:, None].expand_as(messages)
    # Starting from zeros would give them a share of the gradient wherever the maximum is zero.
    lowest = messages.new_full((edges.receiver_count, messages.shape[1]), -torch.inf)
    return lowest.scatter_reduce(0, index, messages, "amax").masked_fill(edges.in_degree[:, None] == 0, 0)


@op
def propagate(x: Tensor, edges: Edges, weights: Tensor | None = None) -> Tensor:
    """out_i = sum_j w_ij x_j, where `weights` [edges, heads] scale each head's share of the columns."""
    messages = x.index_select(0, edges.senders)
    if weights is not None:
        messages = (messages.unflatten(1, (weights.shape[1], -1)) * weights[:, :, None]).flatten(1)
    return _sum_at_receivers(messages, edges)


@op
def relu_sum(
    x: Tensor, edges: Edges, vectors: EdgeVectors, scale: Tensor | None = None, add_self: bool = False
) -> Tensor:
    """out_i = sum_j scale_ij ReLU(x_j + e_ij), plus x_i on request: GINE's aggregation."""
    messages = (x.index_select(0, edges.senders) + vectors.per_edge()).relu()
    total = _sum_at_receivers(messages if scale is None else messages * scale, edges)
    return total + x if add_self else total


@op
def message_max(x: Tensor, edges: Edges, vectors: EdgeVectors) -> Tensor:
    """out_i = max_j (x_j + e_ij), or zero where there is no j."""
    return _max_at_receivers(x.index_select(0, edges.senders) + vectors.per_edge(), edges)


@op
def gated_mean(
    projected: Tensor, edges: Edges, edge_term: Tensor, scale: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """GatedGCN's aggregation m [nodes, width], and its gates before the sigmoid u [edges, width].

    `projected` is [nodes, 4 * width]: a node's own term, its message, and its gate terms as receiver and sender.
    """
    own, message, as_receiver, as_sender = projected.chunk(4, dim=1)
    u = as_receiver.index_select(0, edges.receivers) + as_sender.index_select(0, edges.senders) + edge_term
    gates = u.sigmoid() if scale is None else u.sigmoid() * scale
    total = _sum_at_receivers(gates * message.index_select(0, edges.senders), edges)
    return own + total / (_sum_at_receivers(gates, edges) + GATE_EPSILON), u


@op
def edge_softmax(scores: Tensor, edges: Edges, clamp: float | None = None, epsilon: float = 0.0) -> Tensor:
    """Softmax over the edges of each receiver. `epsilon` joins the denominator and needs a `clamp`."""
    if clamp is None:
        scores = scores - _max_at_receivers(scores.detach(), edges).index_select(0, edges.receivers)
    else:
        scores = scores.clamp(-clamp, clamp)
    weights = scores.exp()
    return weights / (_sum_at_receivers(weights, edges) + epsilon).index_select(0, edges.receivers)


def pool(x: Tensor, segments: Segments, how: Literal["sum", "mean", "max"]) -> Tensor:
    """[graphs, width]"""
    if how == "max":
        return _max_at_receivers(x, segments.membership)
    total = propagate(x, segments.membership)
    return total if how == "sum" else total / segments.counts[:, None]
