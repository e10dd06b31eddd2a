"""FAVOR+ within each graph. The random features are found again wherever they are needed, and never stored.

A graph's summary in one head is [features, head size] sums of the features times values, and [features] sums of
the features times a weight. The gradient has the same form, so the same kernels serve both passes.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from graphgauge.data.structure import Segments
from graphgauge.ops.attention import FEATURE_FLOOR
from graphgauge.ops.cuda.edgewise import product, reduced
from graphgauge.ops.cuda.tiles import dot, load, padded_size, place, product_kind, require_small, store

_FLOOR = tl.constexpr(FEATURE_FLOOR)
_BLOCK = tl.constexpr(32)  # rows, and features
_PIECE = tl.constexpr(1024)  # rows that one program sums


@triton.jit
def _exponentials(y: tl.tensor, directions: tl.tensor, peaks: tl.tensor, KIND: tl.constexpr) -> Any:
    return tl.exp(dot(y, tl.trans(directions), KIND) - (tl.sum(y * y, 1) / 2 + peaks)[:, None])


@triton.jit(do_not_specialize=["pieces"])
def _peaks(
    out: tl.tensor, x: tl.tensor, projection: tl.tensor, starts: tl.tensor, counts: tl.tensor, pieces: tl.tensor,
    FEATURES: tl.constexpr, HEADS: tl.constexpr, SIZE: tl.constexpr, PADDED: tl.constexpr, KIND: tl.constexpr,
) -> None:  # fmt: skip
    _, block, head, start, count = place(starts, counts, pieces, HEADS)
    if block * _BLOCK < count:
        rows, stop = start + block * _BLOCK + tl.arange(0, _BLOCK), start + count
        y = load(x + head * SIZE, rows, stop, 3 * HEADS * SIZE, SIZE, PADDED) * SIZE**-0.25
        peaks = tl.full([_BLOCK, _BLOCK], -float("inf"), tl.float32)
        for first in range(0, FEATURES, _BLOCK):
            features = first + tl.arange(0, _BLOCK)
            logits = dot(y, tl.trans(load(projection, features, FEATURES, SIZE, SIZE, PADDED)), KIND)
            peaks = tl.where((features < FEATURES)[None, :], tl.maximum(peaks, logits), peaks)
        tl.store(out + rows * HEADS + head, tl.max(peaks, 1), rows < stop)


@triton.jit(do_not_specialize=["pieces"])
def _summarise(
    sums: tl.tensor, totals: tl.tensor, values: tl.tensor, weights: tl.tensor, x: tl.tensor, peaks: tl.tensor,
    STRIDE: tl.constexpr, projection: tl.tensor, starts: tl.tensor, counts: tl.tensor, pieces: tl.tensor,
    FEATURES: tl.constexpr, HEADS: tl.constexpr, SIZE: tl.constexpr, PADDED: tl.constexpr, KIND: tl.constexpr,
) -> None:  # fmt: skip
    _, piece, head, start, count = place(starts, counts, pieces, HEADS)
    features = tl.program_id(1) * _BLOCK + tl.arange(0, _BLOCK)
    directions = load(projection, features, FEATURES, SIZE, SIZE, PADDED)
    summed, total = tl.zeros([_BLOCK, PADDED], tl.float32), tl.zeros([_BLOCK], tl.float32)
    first, stop = start + piece * _PIECE, start + tl.minimum(count, (piece + 1) * _PIECE)
    while first < stop:
        rows = first + tl.arange(0, _BLOCK)
        y = load(x + head * SIZE, rows, stop, 3 * HEADS * SIZE, SIZE, PADDED) * SIZE**-0.25
        phi = _exponentials(y, directions, tl.load(peaks + rows * HEADS + head, rows < stop, 0.0), KIND) + _FLOOR
        summed += dot(tl.trans(phi), load(values + head * SIZE, rows, stop, STRIDE, SIZE, PADDED), KIND)
        total += tl.sum(phi * tl.load(weights + rows * HEADS + head, rows < stop, 0.0)[:, None], 0)
        first += _BLOCK
    summary = tl.program_id(0).to(tl.int64) * FEATURES
    store(sums + summary * SIZE, summed, features, FEATURES, SIZE, SIZE)
    tl.store(totals + summary + features, total, features < FEATURES)


@triton.jit(do_not_specialize=["pieces"])
def _read(
    out: tl.tensor, out_totals: tl.tensor, dx: tl.tensor, sums: tl.tensor, totals: tl.tensor,
    values: tl.tensor, weights: tl.tensor, x: tl.tensor, peaks: tl.tensor, STRIDE: tl.constexpr,
    projection: tl.tensor, starts: tl.tensor, counts: tl.tensor, pieces: tl.tensor,
    FEATURES: tl.constexpr, HEADS: tl.constexpr, SIZE: tl.constexpr, PADDED: tl.constexpr, KIND: tl.constexpr,
) -> None:  # fmt: skip
    """Each row's features times its graph's summary, into `out`, which is divided by `out_totals` if there are any.

    `dx` gets the gradient of that product's dot with the row's `values` and `weights`.
    """
    graph, block, head, start, count = place(starts, counts, pieces, HEADS)
    if block * _BLOCK < count:
        rows, stop = start + block * _BLOCK + tl.arange(0, _BLOCK), start + count
        summary = (graph * HEADS + head).to(tl.int64) * FEATURES
        y = load(x + head * SIZE, rows, stop, 3 * HEADS * SIZE, SIZE, PADDED) * SIZE**-0.25
        peak = tl.load(peaks + rows * HEADS + head, rows < stop, 0.0)
        if dx is not None:
            value = load(values + head * SIZE, rows, stop, STRIDE, SIZE, PADDED)
            weight = tl.load(weights + rows * HEADS + head, rows < stop, 0.0)
        result, dy = tl.zeros([_BLOCK, PADDED], tl.float32), tl.zeros([_BLOCK, PADDED], tl.float32)
        result_total, d_square = tl.zeros([_BLOCK], tl.float32), tl.zeros([_BLOCK], tl.float32)
        for first in range(0, FEATURES, _BLOCK):
            features = first + tl.arange(0, _BLOCK)
            directions = load(projection, features, FEATURES, SIZE, SIZE, PADDED)
            summed = load(sums + summary * SIZE, features, FEATURES, SIZE, SIZE, PADDED)
            total = tl.load(totals + summary + features, features < FEATURES, 0.0)[None, :]
            exponentials = tl.where((features < FEATURES)[None, :], _exponentials(y, directions, peak, KIND), 0.0)
            if out is not None:
                result += dot(exponentials + _FLOOR, summed, KIND)
                result_total += tl.sum((exponentials + _FLOOR) * total, 1)
            if dx is not None:
                d_logits = exponentials * (dot(value, tl.trans(summed), KIND) + weight[:, None] * total)
                dy += dot(d_logits, directions, KIND)
                d_square += tl.sum(d_logits, 1)
        if out_totals is not None:
            tl.store(out_totals + rows * HEADS + head, result_total, rows < stop)
            result /= result_total[:, None]
        if out is not None:
            store(out + head * SIZE, result, rows, stop, STRIDE, SIZE)
        if dx is not None:
            store(dx + head * SIZE, (dy - y * d_square[:, None]) * SIZE**-0.25, rows, stop, 3 * HEADS * SIZE, SIZE)


class _Launcher:
    def __init__(self, segments: Segments, heads: int, projection: Tensor) -> None:
        self.segments, self.heads, self.projection = segments, heads, projection
        features, size = projection.shape
        self.constants = features, heads, size, padded_size(size), product_kind(projection)

    def _launch(self, kernel: Any, rows: Any, columns: int, *arguments: Any) -> None:
        segments, pieces = self.segments, triton.cdiv(self.segments.longest, rows.value)
        kernel[(len(segments) * pieces * self.heads, columns)](
            *arguments, self.projection, segments.starts, segments.counts, pieces, *self.constants, num_stages=1
        )

    def peaks(self, x: Tensor) -> Tensor:
        out = x.new_empty(len(x), self.heads)
        self._launch(_peaks, _BLOCK, 1, out, x)
        return out

    def summarise(self, values: Tensor, weights: Tensor, x: Tensor, peaks: Tensor) -> tuple[Tensor, ...]:
        pieces, (features, size) = triton.cdiv(self.segments.longest, _PIECE.value), self.projection.shape
        parts = [x.new_empty(len(self.segments), pieces, self.heads, features, width) for width in (size, 1)]
        blocks = triton.cdiv(features, _BLOCK.value)
        self._launch(_summarise, _PIECE, blocks, *parts, values, weights, x, peaks, values.stride(0))
        return tuple(part.sum(1) if pieces > 1 else part for part in parts)

    def read(self, *arguments: Any) -> None:
        self._launch(_read, _BLOCK, 1, *arguments)


class _LinearAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, qkv: Tensor, segments: Segments, heads: int, projection: Tensor) -> Tensor:
        qkv, launcher = qkv.contiguous(), _Launcher(segments, heads, projection.contiguous())
        queries, keys, values = qkv.chunk(3, dim=1)
        query_peaks, by_graph = launcher.peaks(queries), qkv.new_empty(len(segments), heads)
        reduced(by_graph, segments.membership.of_receivers, product, launcher.peaks(keys), is_max=True)
        key_peaks = by_graph.index_select(0, segments.graph)
        summary = launcher.summarise(values, torch.ones_like(key_peaks), keys, key_peaks)
        out, totals = qkv.new_empty(values.shape), torch.empty_like(key_peaks)
        launcher.read(out, totals, None, *summary, None, None, queries, query_peaks, out.stride(0))
        ctx.launcher = launcher
        ctx.save_for_backward(qkv, out, totals, query_peaks, key_peaks, *summary)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (qkv, out, totals, query_peaks, key_peaks, *summary), launcher = ctx.saved_tensors, ctx.launcher
        (queries, keys, values), d_qkv = qkv.chunk(3, dim=1), torch.empty_like(qkv)
        d_queries, d_keys, d_values = d_qkv.chunk(3, dim=1)
        d_sums = (d_out.contiguous().view(*totals.shape, -1) / totals[:, :, None]).view(out.shape)
        of_queries = d_sums, -(d_sums * out).view(*totals.shape, -1).sum(2), queries, query_peaks
        launcher.read(None, None, d_queries, *summary, *of_queries, d_sums.stride(0))
        of_keys = values, torch.ones_like(totals), keys, key_peaks
        launcher.read(d_values, None, d_keys, *launcher.summarise(*of_queries), *of_keys, qkv.stride(0))
        return d_qkv, None, None, None


def linear_attention(qkv: Tensor, segments: Segments, heads: int, projection: Tensor) -> Tensor:
    require_small(projection.shape[1])
    return _LinearAttention.apply(qkv, segments, heads, projection)
