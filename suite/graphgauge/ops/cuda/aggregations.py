"""The aggregations of GINE, PNA and GatedGCN."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from graphgauge.data.structure import Edges
from graphgauge.ops.cuda.edgewise import by_head, each, empty, product, reduced, table_gradient
from graphgauge.ops.messages import GATE_EPSILON, EdgeVectors


@triton.jit
def _relu_message(x: tl.tensor, vector: tl.tensor, factor: tl.tensor) -> Any:
    return tl.where(x + vector < 0, 0.0, x + vector) * factor


@triton.jit
def _through_relu(x: tl.tensor, vector: tl.tensor, scale: tl.tensor, upstream: tl.tensor) -> Any:
    return tl.where(x + vector > 0, upstream * scale, 0.0)


class _ReluSum(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, table: Tensor, types: Tensor | None, scale: Tensor | None, edges: Edges, add_self: bool
    ) -> Tensor:
        ctx.edges, ctx.add_self = edges, add_self
        ctx.save_for_backward(x, table, types, scale)
        out, terms = empty(x, edges.receiver_count, x.shape[1]), ((x, edges.senders), (table, types), scale)
        return reduced(out, edges.of_receivers, _relu_message, *terms, added=x if add_self else None)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (x, table, types, scale), edges = ctx.saved_tensors, ctx.edges
        message, upstream = ((x, edges.senders), (table, types)), (d_out, edges.receivers)
        gradient = _through_relu, *message, scale, upstream
        return (
            reduced(empty(x, *x.shape), edges.of_senders, *gradient, added=d_out if ctx.add_self else None),
            table_gradient(table, types, edges, *gradient),
            None,
            None if scale is None else by_head(empty(x, len(edges), 1), x.shape[1], _relu_message, *message, upstream),
            None,
            None,
        )


def relu_sum(
    x: Tensor, edges: Edges, vectors: EdgeVectors, scale: Tensor | None = None, add_self: bool = False
) -> Tensor:
    return _ReluSum.apply(x, *vectors, scale, edges, add_self)


@triton.jit
def _sum(a: tl.tensor, b: tl.tensor, c: tl.tensor = 0.0) -> Any:
    return a + b + c


@triton.jit
def _if_largest(x: tl.tensor, vector: tl.tensor, largest: tl.tensor, value: tl.tensor) -> Any:
    return tl.where(x + vector == largest, value, 0.0)


class _MessageMax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, table: Tensor, types: Tensor | None, edges: Edges) -> Tensor:
        out, ctx.edges = empty(x, edges.receiver_count, x.shape[1]), edges
        ctx.save_for_backward(x, table, types, out)
        return reduced(out, edges.of_receivers, _sum, (x, edges.senders), (table, types), is_max=True)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (x, table, types, out), edges = ctx.saved_tensors, ctx.edges
        winners = _if_largest, (x, edges.senders), (table, types), (out, edges.receivers)
        ties = reduced(empty(x, *out.shape), edges.of_receivers, *winners, 1.0)
        share = d_out / ties.clamp(min=1), edges.receivers
        dx = reduced(empty(x, *x.shape), edges.of_senders, *winners, share)
        return dx, table_gradient(table, types, edges, *winners, share), None, None


def message_max(x: Tensor, edges: Edges, vectors: EdgeVectors) -> Tensor:
    return _MessageMax.apply(x, *vectors, edges)


@triton.jit
def _gated(u: tl.tensor, scale: tl.tensor, value: tl.tensor) -> Any:
    return tl.sigmoid(u) * scale * value


@triton.jit
def _through_scale(u: tl.tensor, upstream: tl.tensor, message: tl.tensor, mean: tl.tensor) -> Any:
    return tl.sigmoid(u) * upstream * (message - mean)


@triton.jit
def _through_gate(
    u: tl.tensor, upstream: tl.tensor, message: tl.tensor, mean: tl.tensor, scale: tl.tensor, d_u: tl.tensor
) -> Any:
    return _through_scale(u, upstream, message, mean) * tl.sigmoid(-u) * scale + d_u


class _GatedMean(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, projected: Tensor, edge_term: Tensor, scale: Tensor | None, edges: Edges
    ) -> tuple[Tensor, Tensor]:
        own, message, as_receiver, as_sender = projected.chunk(4, dim=1)
        ends = (as_receiver, edges.receivers), (as_sender, edges.senders)
        u = each(empty(own, *edge_term.shape), _sum, *ends, edge_term)
        total = reduced(empty(own, *own.shape), edges.of_receivers, _gated, u, scale, (message, edges.senders))
        gates = reduced(empty(own, *own.shape), edges.of_receivers, _gated, u, scale, 1.0).add_(GATE_EPSILON)
        ctx.edges = edges
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(message, u, scale, total.div_(gates), gates)
        return own + total, u

    @staticmethod
    def backward(ctx: Any, d_out: Tensor | None, d_u: Tensor | None) -> tuple[Tensor | None, ...]:
        (message, u, scale, mean, gates), edges = ctx.saved_tensors, ctx.edges
        d_projected = empty(u, len(mean), 4 * mean.shape[1])
        d_own, d_message, d_as_receiver, d_as_sender = d_projected.chunk(4, dim=1)
        upstream = (d_own.zero_() if d_out is None else d_own.copy_(d_out)) / gates, edges.receivers
        terms = u, upstream, (message, edges.senders), (mean, edges.receivers)
        d_edges = each(empty(u, *u.shape), _through_gate, *terms, scale, 0.0 if d_u is None else d_u)
        reduced(d_message, edges.of_senders, _gated, u, scale, upstream)
        reduced(d_as_receiver, edges.of_receivers, product, d_edges)
        reduced(d_as_sender, edges.of_senders, product, d_edges)
        d_scale = None if scale is None else by_head(empty(u, len(u), 1), u.shape[1], _through_scale, *terms)
        return d_projected, d_edges, d_scale, None


def gated_mean(
    projected: Tensor, edges: Edges, edge_term: Tensor, scale: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    return _GatedMean.apply(projected, edge_term, scale, edges)
