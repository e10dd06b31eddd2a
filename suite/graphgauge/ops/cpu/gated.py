"""GatedGCN's gates and gated mean, in one pass over the edges."""

from typing import Any

import torch
from torch import Tensor

from graphgauge.data.structure import Edges
from graphgauge.ops.cpu.buffers import empty
from graphgauge.ops.cpu.edge_tables import by_sender, fetch_ahead, parts_for_edges
from graphgauge.ops.cpu.kernel import (
    Fused,
    Index,
    Kernel,
    Matrix,
    helper,
    rows_adjacent,
    share_by_size,
    view_helper,
)
from graphgauge.ops.cpu.lanes import Lanes, exp, load, splat, store, total
from graphgauge.ops.cpu.llvm import LANES
from graphgauge.ops.messages import GATE_EPSILON


@view_helper
def _quarters(x: Matrix) -> tuple[Matrix, Matrix, Matrix, Matrix]:
    width = x.shape[1] // 4
    return x[:, :width], x[:, width : 2 * width], x[:, 2 * width : 3 * width], x[:, 3 * width :]


@helper
def _sigmoid(x: Lanes) -> Lanes:
    return 1 / (1 + exp(0 - x))


@Kernel
def _forward(
    part: int, parts: int, out: Matrix, u: Matrix, mean: Matrix, inverse: Matrix,
    projected: Matrix, edge_term: Matrix, scale: Matrix, ptr: Index, senders: Index,
) -> None:  # fmt: skip
    own, message, as_receiver, as_sender = _quarters(projected)
    for node in range(*share_by_size(part, parts, ptr)):
        fetch_ahead(message, senders, ptr[node], ptr[node + 1])
        fetch_ahead(as_sender, senders, ptr[node], ptr[node + 1])
        for column in range(0, out.shape[1], LANES):
            summed, gates, receiving = splat(0), splat(GATE_EPSILON), load(as_receiver, node, column)
            for edge in range(ptr[node], ptr[node + 1]):
                logit = receiving + load(as_sender, senders[edge], column) + load(edge_term, edge, column)
                store(u, edge, column, logit)
                gate = _sigmoid(logit) * scale[edge, 0] if len(scale) else _sigmoid(logit)
                gates += gate
                summed += gate * load(message, senders[edge], column)
            per_gate = 1 / gates
            store(inverse, node, column, per_gate)
            store(mean, node, column, summed * per_gate)
            store(out, node, column, load(own, node, column) + summed * per_gate)


@Kernel
def _backward_at_receivers(
    part: int, parts: int, d_projected: Matrix, d_logits: Matrix, d_scale: Matrix, d_out: Matrix, du: Matrix,
    u: Matrix, mean: Matrix, inverse: Matrix, message: Matrix, scale: Matrix, ptr: Index, senders: Index,
) -> None:  # fmt: skip
    d_own, _, d_as_receiver, _ = _quarters(d_projected)
    for node in range(*share_by_size(part, parts, ptr)):
        fetch_ahead(message, senders, ptr[node], ptr[node + 1])
        for column in range(0, u.shape[1], LANES):
            upstream, summed = load(d_out, node, column), splat(0)
            per_gate, average = upstream * load(inverse, node, column), load(mean, node, column)
            for edge in range(ptr[node], ptr[node + 1]):
                gate = _sigmoid(load(u, edge, column))
                gradient = per_gate * (load(message, senders[edge], column) - average) * gate
                if len(scale):
                    d_scale[edge, 0] += total(gradient)
                    gradient *= scale[edge, 0]
                gradient *= 1 - gate
                if len(du):
                    gradient += load(du, edge, column)
                store(d_logits, edge, column, gradient)
                summed += gradient
            store(d_own, node, column, upstream)
            store(d_as_receiver, node, column, summed)


@Kernel
def _backward_at_senders(
    part: int, parts: int, d_projected: Matrix, d_logits: Matrix, d_out: Matrix,
    u: Matrix, inverse: Matrix, scale: Matrix, ptr: Index, order: Index, receivers: Index,
) -> None:  # fmt: skip
    _, d_message, _, d_as_sender = _quarters(d_projected)
    for node in range(*share_by_size(part, parts, ptr)):
        fetch_ahead(u, order, ptr[node], ptr[node + 1])
        fetch_ahead(d_logits, order, ptr[node], ptr[node + 1])
        fetch_ahead(inverse, receivers, ptr[node], ptr[node + 1])
        fetch_ahead(d_out, receivers, ptr[node], ptr[node + 1])
        for column in range(0, u.shape[1], LANES):
            through_mean, through_gates = splat(0), splat(0)
            for position in range(ptr[node], ptr[node + 1]):
                edge = order[position]
                weight = _sigmoid(load(u, edge, column)) * load(inverse, receivers[position], column)
                if len(scale):
                    weight *= scale[edge, 0]
                through_mean += weight * load(d_out, receivers[position], column)
                through_gates += load(d_logits, edge, column)
            store(d_message, node, column, through_mean)
            store(d_as_sender, node, column, through_gates)


class _GatedMean(Fused):
    @staticmethod
    def forward(
        ctx: Any, projected: Tensor, edge_term: Tensor, scale: Tensor | None, edges: Edges
    ) -> tuple[Tensor, Tensor]:
        projected, edge_term, width = rows_adjacent(projected), rows_adjacent(edge_term), edge_term.shape[1]
        out, mean, inverse = (empty(edges.receiver_count, width) for _ in range(3))
        u = empty(*edge_term.shape)
        ctx.edges, ctx.parts = edges, parts_for_edges(edges, 3 * width)
        _forward(ctx.parts, out, u, mean, inverse, projected, edge_term, scale, edges.ptr, edges.senders)
        # A copy of the one quarter that the gradient needs lets the other three be freed.
        message = empty(*mean.shape).copy_(projected[:, width : 2 * width]) if any(ctx.needs_input_grad) else None
        ctx.save_for_backward(u, mean, inverse, message, scale)
        ctx.set_materialize_grads(False)  # the last layer's gates go nowhere
        return out, u

    @staticmethod
    def backward(ctx: Any, d_out: Tensor | None, du: Tensor | None) -> tuple[Tensor | None, ...]:
        u, mean, inverse, _, scale = saved = ctx.saved_tensors
        edges, parts = ctx.edges, ctx.parts
        d_out = torch.zeros(mean.shape) if d_out is None else rows_adjacent(d_out)
        du = None if du is None else rows_adjacent(du)
        d_projected, d_logits = empty(len(mean), 4 * mean.shape[1]), empty(*u.shape)
        d_scale = None if scale is None else torch.zeros(scale.shape)
        _backward_at_receivers(parts, d_projected, d_logits, d_scale, d_out, du, *saved, edges.ptr, edges.senders)
        _backward_at_senders(parts, d_projected, d_logits, d_out, u, inverse, scale, *by_sender(edges))
        return d_projected, d_logits, d_scale, None


def gated_mean(
    projected: Tensor, edges: Edges, edge_term: Tensor, scale: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    return _GatedMean.apply(projected, edge_term, scale, edges)
