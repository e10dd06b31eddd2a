"""GINE's and PNA's aggregations of x_j + e_ij, which never store a message."""

from typing import Any

import torch
from torch import Tensor

from graphgauge.data.structure import Edges
from graphgauge.ops.cpu.buffers import empty
from graphgauge.ops.cpu.edge_tables import (
    TableGradient,
    by_sender,
    fetch_ahead,
    own_table,
    parts_for_edges,
    through,
)
from graphgauge.ops.cpu.kernel import Fused, Index, Kernel, Matrix, rows_adjacent, share_by_size
from graphgauge.ops.cpu.lanes import add_to, if_equal, if_greater, load, maximum, splat, store, total
from graphgauge.ops.cpu.llvm import LANES
from graphgauge.ops.cpu.tiles import LOWEST
from graphgauge.ops.messages import EdgeVectors


@Kernel
def _relu_sum(
    part: int, parts: int, out: Matrix, ptr: Index, senders: Index,
    x: Matrix, table: Matrix, types: Index, scale: Matrix, add_self: bool,
) -> None:  # fmt: skip
    for node in range(*share_by_size(part, parts, ptr)):
        fetch_ahead(x, senders, ptr[node], ptr[node + 1])
        for column in range(0, x.shape[1], LANES):
            summed = load(x, node, column) if add_self else splat(0)
            for edge in range(ptr[node], ptr[node + 1]):
                message = maximum(load(x, senders[edge], column) + load(table, through(types, edge), column), 0)
                summed += message * scale[edge, 0] if len(scale) else message
            store(out, node, column, summed)


@Kernel
def _relu_sum_backward(
    part: int, parts: int, dx: Matrix, d_table: Matrix, d_scale: Matrix, d_out: Matrix, ptr: Index, order: Index,
    receivers: Index, x: Matrix, table: Matrix, types: Index, scale: Matrix, add_self: bool,
) -> None:  # fmt: skip
    d_table = own_table(part, parts, d_table, types)
    for node in range(*share_by_size(part, parts, ptr)):
        fetch_ahead(d_out, receivers, ptr[node], ptr[node + 1])
        for column in range(0, x.shape[1], LANES):
            own, summed = load(x, node, column), load(d_out, node, column) if add_self else splat(0)
            for position in range(ptr[node], ptr[node + 1]):
                edge = order[position]
                message = own + load(table, through(types, edge), column)
                gradient = if_greater(message, 0, load(d_out, receivers[position], column))
                if len(scale):
                    d_scale[edge, 0] += total(gradient * message)
                    gradient *= scale[edge, 0]
                summed += gradient
                add_to(d_table, through(types, edge), column, gradient)
            store(dx, node, column, summed)


class _ReluSum(Fused):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        table: Tensor,
        types: Tensor | None,
        scale: Tensor | None,
        edges: Edges,
        add_self: bool,
    ) -> Tensor:
        x, table, out = rows_adjacent(x), rows_adjacent(table), empty(edges.receiver_count, x.shape[1])
        ctx.edges, ctx.add_self, ctx.parts = edges, add_self, parts_for_edges(edges, x.shape[1])
        _relu_sum(ctx.parts, out, edges.ptr, edges.senders, x, table, types, scale, add_self)
        ctx.save_for_backward(x, table, types, scale)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        x, table, types, scale = inputs = ctx.saved_tensors
        dx, d_table = empty(*x.shape), TableGradient(table, types, ctx.parts)
        d_scale = None if scale is None else torch.zeros(scale.shape)
        routes = by_sender(ctx.edges)
        _relu_sum_backward(
            ctx.parts, dx, d_table.partial, d_scale, rows_adjacent(d_out), *routes, *inputs, ctx.add_self
        )
        return dx, d_table.total(), None, d_scale, None, None


def relu_sum(
    x: Tensor, edges: Edges, vectors: EdgeVectors, scale: Tensor | None = None, add_self: bool = False
) -> Tensor:
    return _ReluSum.apply(x, *vectors, scale, edges, add_self)


@Kernel
def _max(
    part: int,
    parts: int,
    out: Matrix,
    ties: Matrix,
    ptr: Index,
    senders: Index,
    x: Matrix,
    table: Matrix,
    types: Index,
) -> None:
    for node in range(*share_by_size(part, parts, ptr)):
        fetch_ahead(x, senders, ptr[node], ptr[node + 1])
        for column in range(0, x.shape[1], LANES):
            peak, count = splat(LOWEST if ptr[node + 1] > ptr[node] else 0.0), splat(0)
            for edge in range(ptr[node], ptr[node + 1]):
                message = load(x, senders[edge], column) + load(table, through(types, edge), column)
                higher = maximum(message, peak)
                count = if_equal(peak, higher, count) + if_equal(message, higher, 1)
                peak = higher
            store(out, node, column, peak)
            store(ties, node, column, count)


@Kernel
def _max_backward(
    part: int, parts: int, dx: Matrix, d_table: Matrix, d_each: Matrix, ptr: Index, order: Index, receivers: Index,
    out: Matrix, x: Matrix, table: Matrix, types: Index,
) -> None:  # fmt: skip
    """`d_each` is the gradient of each of the messages that tie for the maximum."""
    d_table = own_table(part, parts, d_table, types)
    for node in range(*share_by_size(part, parts, ptr)):
        fetch_ahead(d_each, receivers, ptr[node], ptr[node + 1])
        for column in range(0, x.shape[1], LANES):
            own, summed = load(x, node, column), splat(0)
            for position in range(ptr[node], ptr[node + 1]):
                edge = order[position]
                message, receiver = own + load(table, through(types, edge), column), receivers[position]
                gradient = if_equal(message, load(out, receiver, column), load(d_each, receiver, column))
                summed += gradient
                add_to(d_table, through(types, edge), column, gradient)
            store(dx, node, column, summed)


class _MessageMax(Fused):
    @staticmethod
    def forward(ctx: Any, x: Tensor, table: Tensor, types: Tensor | None, edges: Edges) -> Tensor:
        x, table = rows_adjacent(x), rows_adjacent(table)
        out, ties = (
            empty(edges.receiver_count, x.shape[1]),
            empty(edges.receiver_count, x.shape[1]),
        )
        ctx.edges, ctx.parts = edges, parts_for_edges(edges, x.shape[1])
        _max(ctx.parts, out, ties, edges.ptr, edges.senders, x, table, types)
        ctx.save_for_backward(ties, out, x, table, types)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        ties, out, x, table, types = ctx.saved_tensors
        dx, d_table = empty(*x.shape), TableGradient(table, types, ctx.parts)
        d_each, routes = rows_adjacent(d_out / ties), by_sender(ctx.edges)
        _max_backward(ctx.parts, dx, d_table.partial, d_each, *routes, out, x, table, types)
        return dx, d_table.total(), None, None


def message_max(x: Tensor, edges: Edges, vectors: EdgeVectors) -> Tensor:
    return _MessageMax.apply(x, *vectors, edges)
