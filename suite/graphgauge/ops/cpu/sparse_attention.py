"""Attention along given edges. It keeps [edges, heads] numbers, and never an [edges, width] tensor."""

from typing import Any

from torch import Tensor

from graphgauge.data.structure import Edges
from graphgauge.ops.cpu import masks
from graphgauge.ops.cpu.buffers import empty
from graphgauge.ops.cpu.kernel import Fused, rows_adjacent
from graphgauge.ops.cpu.rowwise import dropped
from graphgauge.ops.cpu.sparse import along_edges, softmax, table_gradient, through_softmax, to_receivers, to_senders
from graphgauge.ops.messages import EdgeVectors


class _SparseAttention(Fused):
    @staticmethod
    def forward(
        ctx: Any, qkv: Tensor, table: Tensor | None, types: Tensor | None,
        edges: Edges, heads: int, clamp: float, epsilon: float, rate: float,
    ) -> Tensor:  # fmt: skip
        qkv, table = rows_adjacent(qkv), None if table is None else rows_adjacent(table)
        queries, keys, values = qkv.chunk(3, dim=1)
        scale, mask = (keys.shape[1] // heads) ** -0.5, masks.draw(rate) if rate else None
        scores = along_edges(queries, keys, edges, heads, (table, types)).mul_(scale)
        weights = softmax(scores, edges, clamp, epsilon)
        ctx.save_for_backward(qkv, table, types, weights, scores if clamp else None)
        ctx.settings = edges, clamp, scale, mask
        return to_receivers(empty(*values.shape), values, edges, _masked(weights, mask))

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (qkv, table, types, weights, scores), (edges, clamp, scale, mask) = ctx.saved_tensors, ctx.settings
        (queries, keys, values), d_out = qkv.chunk(3, dim=1), rows_adjacent(d_out)
        d_dots = _masked(along_edges(d_out, values, edges, weights.shape[1]), mask)
        through_softmax(d_dots, d_dots, weights, scores, edges, clamp).mul_(scale)
        d_qkv = empty(*qkv.shape)
        d_queries, d_keys, d_values = d_qkv.chunk(3, dim=1)
        to_receivers(d_queries, keys, edges, d_dots, (table, types))
        to_senders(d_keys, queries, edges, d_dots, (table, types))
        d_table = None if table is None else table_gradient(d_dots, queries, keys, edges, table, types)
        to_senders(d_values, d_out, edges, _masked(weights, mask))
        return d_qkv, d_table, *(None,) * 6


def _masked(x: Tensor, mask: tuple[int, int, float] | None) -> Tensor:
    if mask is None:
        return x
    # As one long row, since a row of a few heads would leave most lanes idle.
    return dropped(x.view(1, -1), None, mask).view(x.shape)


def sparse_attention(
    qkv: Tensor,
    edges: Edges,
    heads: int,
    vectors: EdgeVectors | None = None,
    clamp: float | None = None,
    epsilon: float = 0.0,
    dropout: float = 0.0,
) -> Tensor:
    return _SparseAttention.apply(qkv, *(vectors or (None, None)), edges, heads, float(clamp or 0), epsilon, dropout)
