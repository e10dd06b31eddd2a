"""Weighted sums, dot products and softmax along edges, and sparse attention as their composition."""

from typing import Any

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from graphgauge.data.structure import Edges
from graphgauge.ops.cuda.edgewise import by_head, each, empty, product, reduced, table_gradient
from graphgauge.ops.messages import EdgeVectors


class _Propagate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Tensor | None, edges: Edges) -> Tensor:
        ctx.edges = edges
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weights)
        out = empty(x, edges.receiver_count, x.shape[1])
        return reduced(out, edges.of_receivers, product, (x, edges.senders), weights)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (x, weights), edges, width = ctx.saved_tensors, ctx.edges, d_out.shape[1]
        dx, d_weights, upstream = None, None, (d_out, edges.receivers)
        if ctx.needs_input_grad[0]:
            dx = reduced(empty(d_out, edges.sender_count, width), edges.of_senders, product, upstream, weights)
        if x is not None:
            d_weights = by_head(empty(x, *weights.shape), width, product, upstream, (x, edges.senders))
        return dx, d_weights, None


def propagate(x: Tensor, edges: Edges, weights: Tensor | None = None) -> Tensor:
    return _Propagate.apply(x, weights, edges)


@triton.jit
def _exponential(score: tl.tensor, limit: tl.tensor, peak: tl.tensor) -> Any:
    return tl.exp(tl.where(score > limit, limit, tl.where(score < -limit, -limit, score)) - peak)


@triton.jit
def _weight(score: tl.tensor, limit: tl.tensor, peak: tl.tensor, total: tl.tensor, epsilon: tl.tensor) -> Any:
    return _exponential(score, limit, peak) / (total + epsilon)


@triton.jit
def _through_softmax(
    weight: tl.tensor, d_weight: tl.tensor, mean: tl.tensor, score: tl.tensor, limit: tl.tensor
) -> Any:
    return tl.where(tl.abs(score) > limit, 0.0, weight * (d_weight - mean))


class _EdgeSoftmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, edges: Edges, clamp: float | None, epsilon: float) -> Tensor:
        ctx.edges, ctx.limit = edges, torch.finfo().max if clamp is None else float(clamp)
        shape, groups = (edges.receiver_count, scores.shape[1]), edges.of_receivers
        peaks = reduced(empty(scores, *shape), groups, product, scores, is_max=True) if clamp is None else None
        terms = scores, ctx.limit, 0.0 if peaks is None else (peaks, edges.receivers)
        totals = reduced(empty(scores, *shape), groups, _exponential, *terms)
        weights = each(empty(scores, *scores.shape), _weight, *terms, (totals, edges.receivers), float(epsilon))
        ctx.save_for_backward(weights, None if clamp is None else scores)
        return weights

    @staticmethod
    def backward(ctx: Any, d_weights: Tensor) -> tuple[Tensor | None, ...]:
        (weights, scores), edges = ctx.saved_tensors, ctx.edges
        means = empty(weights, edges.receiver_count, weights.shape[1])
        reduced(means, edges.of_receivers, product, weights, d_weights)
        terms = weights, d_weights, (means, edges.receivers), scores, ctx.limit
        return each(empty(weights, *weights.shape), _through_softmax, *terms), None, None, None


def edge_softmax(scores: Tensor, edges: Edges, clamp: float | None = None, epsilon: float = 0.0) -> Tensor:
    return _EdgeSoftmax.apply(scores, edges, clamp, epsilon)


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, keys: Tensor, table: Tensor | None, types: Tensor | None, edges: Edges, heads: int
    ) -> Tensor:
        ctx.edges = edges
        ctx.save_for_backward(queries, keys, table, types)
        terms = (queries, edges.receivers), (keys, edges.senders), None if table is None else (table, types)
        return by_head(empty(keys, len(edges), heads), keys.shape[1], product, *terms)

    @staticmethod
    def backward(ctx: Any, d_dots: Tensor) -> tuple[Tensor | None, ...]:
        (queries, keys, table, types), edges = ctx.saved_tensors, ctx.edges
        query, key, vector = (
            (queries, edges.receivers),
            (keys, edges.senders),
            None if table is None else (table, types),
        )
        return (
            reduced(empty(keys, *keys.shape), edges.of_receivers, product, d_dots, key, vector),
            reduced(empty(keys, *keys.shape), edges.of_senders, product, d_dots, query, vector),
            None if table is None else table_gradient(table, types, edges, product, d_dots, query, key),
            *(None,) * 3,
        )


def sparse_attention(
    qkv: Tensor,
    edges: Edges,
    heads: int,
    vectors: EdgeVectors | None = None,
    clamp: float | None = None,
    epsilon: float = 0.0,
    dropout: float = 0.0,
) -> Tensor:
    queries, keys, values = qkv.chunk(3, dim=1)
    scores = _Dots.apply(queries, keys, *(vectors or (None, None)), edges, heads) * (keys.shape[1] // heads) ** -0.5
    return propagate(values, edges, F.dropout(edge_softmax(scores, edges, clamp, epsilon), dropout))
