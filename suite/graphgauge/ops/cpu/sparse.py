"""Weighted sums, dot products and softmax along edges: the parts of sparse attention and of message passing.

The gradient of a weighted sum is a dot product and the other way round, so two kernels serve both.
A gradient that flows to the senders walks the edges grouped by sender, so no two parts write to one row.
"""

from typing import Any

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
from graphgauge.ops.cpu.kernel import (
    Fused,
    Index,
    Kernel,
    Matrix,
    rows_adjacent,
    share,
    share_by_size,
    view_helper,
)
from graphgauge.ops.cpu.lanes import (
    add_to,
    exp,
    if_equal,
    load,
    maximum,
    minimum,
    splat,
    store,
    total,
)
from graphgauge.ops.cpu.llvm import LANES
from graphgauge.ops.cpu.tiles import LOWEST

_RUN = 32  # edges
# The table and types of `EdgeVectors` that multiply each edge's term.
Factors = tuple[Tensor | None, Tensor | None]
NO_FACTORS: Factors = (None, None)


@view_helper
def _head(x: Matrix, head: int, size: int) -> Matrix:
    return x[:, head * size : (head + 1) * size]


@Kernel
def _weighted_sum(
    part: int, parts: int, out: Matrix, x: Matrix, ptr: Index, order: Index, sources: Index,
    weights: Matrix, table: Matrix, types: Index,
) -> None:  # fmt: skip
    """`sources` are listed in the order of the walk; `order` has the edges' own numbers."""
    heads = max(1, weights.shape[1])
    size = out.shape[1] // heads
    for node in range(*share_by_size(part, parts, ptr)):
        # A hub's edges go a few at a time, so that each row is still in the cache when its last head is read.
        for first in range(ptr[node], max(ptr[node + 1], ptr[node] + 1), _RUN):
            last = min(first + _RUN, ptr[node + 1])
            fetch_ahead(x, sources, first, last)
            if len(weights):
                fetch_ahead(weights, order, first, last)
            if len(types):
                fetch_ahead(types[:, None], order, first, last)
            for head in range(heads):
                head_x, head_table, head_out = _head(x, head, size), _head(table, head, size), _head(out, head, size)
                for column in range(0, size, LANES):
                    summed = load(head_out, node, column) if first > ptr[node] else splat(0)
                    for position in range(first, last):
                        message = load(head_x, sources[position], column)
                        if len(table):
                            message *= load(head_table, through(types, through(order, position)), column)
                        summed += message * weights[through(order, position), head] if len(weights) else message
                    store(head_out, node, column, summed)


@Kernel
def _dots(
    part: int, parts: int, out: Matrix, a: Matrix, b: Matrix, receivers: Index, senders: Index,
    table: Matrix, types: Index,
) -> None:  # fmt: skip
    size = a.shape[1] // out.shape[1]
    for edge in range(*share(part, parts, len(out))):
        fetch_ahead(b, senders, edge, edge + 1)
        for head in range(out.shape[1]):
            summed = splat(0)
            for column in range(0, size, LANES):
                term = load(_head(a, head, size), receivers[edge], column)
                if len(table):
                    term *= load(_head(table, head, size), through(types, edge), column)
                summed += term * load(_head(b, head, size), senders[edge], column)
            out[edge, head] = total(summed)


@Kernel
def _table_gradient(
    part: int, parts: int, d_table: Matrix, weights: Matrix, a: Matrix, b: Matrix,
    receivers: Index, senders: Index, types: Index,
) -> None:  # fmt: skip
    size, d_table = a.shape[1] // weights.shape[1], own_table(part, parts, d_table, types)
    for edge in range(*share(part, parts, len(weights))):
        fetch_ahead(b, senders, edge, edge + 1)
        for head in range(weights.shape[1]):
            for column in range(0, size, LANES):
                term = load(_head(a, head, size), receivers[edge], column) * weights[edge, head]
                term *= load(_head(b, head, size), senders[edge], column)
                add_to(_head(d_table, head, size), through(types, edge), column, term)


def to_receivers(out: Tensor, x: Tensor, edges: Edges, weights: Tensor | None, vectors: Factors = NO_FACTORS) -> Tensor:
    _weighted_sum(parts_for_edges(edges, x.shape[1]), out, x, edges.ptr, None, edges.senders, weights, *vectors)
    return out


def to_senders(out: Tensor, x: Tensor, edges: Edges, weights: Tensor | None, vectors: Factors = NO_FACTORS) -> Tensor:
    _weighted_sum(parts_for_edges(edges, x.shape[1]), out, x, *by_sender(edges), weights, *vectors)
    return out


def along_edges(a: Tensor, b: Tensor, edges: Edges, heads: int, vectors: Factors = NO_FACTORS) -> Tensor:
    """[edges, heads]: each head's dot product of the receiver's row of `a` and the sender's row of `b`."""
    out = empty(len(edges), heads)
    _dots(parts_for_edges(edges, a.shape[1]), out, a, b, edges.receivers, edges.senders, *vectors)
    return out


def table_gradient(d_dots: Tensor, a: Tensor, b: Tensor, edges: Edges, table: Tensor, types: Tensor | None) -> Tensor:
    parts = parts_for_edges(edges, a.shape[1])
    sums = TableGradient(table, types, parts)
    _table_gradient(parts, sums.partial, d_dots, a, b, edges.receivers, edges.senders, types)
    return sums.total()


class _Propagate(Fused):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Tensor | None, edges: Edges) -> Tensor:
        x, ctx.edges = rows_adjacent(x), edges
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weights)
        return to_receivers(empty(edges.receiver_count, x.shape[1]), x, edges, weights)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (x, weights), d_out = ctx.saved_tensors, rows_adjacent(d_out)
        dx = None
        if ctx.needs_input_grad[0]:
            dx = to_senders(empty(ctx.edges.sender_count, d_out.shape[1]), d_out, ctx.edges, weights)
        return (
            dx,
            None if x is None else along_edges(d_out, x, ctx.edges, weights.shape[1]),
            None,
        )


def propagate(x: Tensor, edges: Edges, weights: Tensor | None = None) -> Tensor:
    return _Propagate.apply(x, weights, edges)


@Kernel
def _softmax(part: int, parts: int, out: Matrix, scores: Matrix, ptr: Index, clamp: float, epsilon: float) -> None:
    """The lanes run over heads. A clamp of zero is none."""
    for node in range(*share_by_size(part, parts, ptr)):
        for column in range(0, scores.shape[1], LANES):
            peak, summed = splat(LOWEST), splat(epsilon)
            for edge in range(ptr[node], ptr[node] if clamp else ptr[node + 1]):
                peak = maximum(peak, load(scores, edge, column))
            for edge in range(ptr[node], ptr[node + 1]):
                score = load(scores, edge, column)
                weight = exp(minimum(maximum(score, -clamp), clamp) if clamp else score - peak)
                summed += weight
                store(out, edge, column, weight)
            inverse = 1 / summed
            for edge in range(ptr[node], ptr[node + 1]):
                store(out, edge, column, load(out, edge, column) * inverse)


@Kernel
def _softmax_backward(
    part: int,
    parts: int,
    d_scores: Matrix,
    d_out: Matrix,
    out: Matrix,
    scores: Matrix,
    ptr: Index,
    clamp: float,
) -> None:
    for node in range(*share_by_size(part, parts, ptr)):
        for column in range(0, out.shape[1], LANES):
            mean = splat(0)
            for edge in range(ptr[node], ptr[node + 1]):
                mean += load(out, edge, column) * load(d_out, edge, column)
            for edge in range(ptr[node], ptr[node + 1]):
                gradient = load(out, edge, column) * (load(d_out, edge, column) - mean)
                if clamp:
                    score = load(scores, edge, column)
                    gradient = if_equal(minimum(maximum(score, -clamp), clamp), score, gradient)
                store(d_scores, edge, column, gradient)


def softmax(scores: Tensor, edges: Edges, clamp: float, epsilon: float) -> Tensor:
    out = empty(*scores.shape)
    _softmax(parts_for_edges(edges, 4 * LANES), out, scores, edges.ptr, clamp, epsilon)
    return out


def through_softmax(
    d_scores: Tensor, d_out: Tensor, out: Tensor, scores: Tensor | None, edges: Edges, clamp: float
) -> Tensor:
    """Fills `d_scores`, which may be `d_out` itself. The scores are needed only if they were clamped."""
    _softmax_backward(parts_for_edges(edges, 4 * LANES), d_scores, d_out, out, scores, edges.ptr, clamp)
    return d_scores


class _EdgeSoftmax(Fused):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, edges: Edges, clamp: float, epsilon: float) -> Tensor:
        scores, ctx.shared = rows_adjacent(scores), (edges, clamp)
        out = softmax(scores, edges, clamp, epsilon)
        ctx.save_for_backward(out, scores if clamp else None)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        return (
            through_softmax(empty(*d_out.shape), rows_adjacent(d_out), *ctx.saved_tensors, *ctx.shared),
            None,
            None,
            None,
        )


def edge_softmax(scores: Tensor, edges: Edges, clamp: float | None = None, epsilon: float = 0.0) -> Tensor:
    return _EdgeSoftmax.apply(scores, edges, float(clamp or 0), epsilon)
