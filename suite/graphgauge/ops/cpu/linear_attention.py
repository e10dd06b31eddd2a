"""FAVOR+ within each graph. Random features exist only as one block of rows at a time.

A unit of work is one head of one graph. Its keys are summed into a context [features, head_size] and a
total [features], which its queries then read. The backward pass recomputes all of them.
"""

from typing import Any

import numpy as np
from torch import Tensor

from graphgauge.data.structure import Segments
from graphgauge.ops.attention import FEATURE_FLOOR
from graphgauge.ops.cpu import buffers
from graphgauge.ops.cpu.buffers import empty, whole_lines
from graphgauge.ops.cpu.kernel import (
    Fused,
    Index,
    Kernel,
    Matrix,
    helper,
    own_rows,
    parts_for,
    rows_adjacent,
    subroutine,
)
from graphgauge.ops.cpu.lanes import add_to, exp, largest, load, maximum, splat, store, total
from graphgauge.ops.cpu.llvm import LANES
from graphgauge.ops.cpu.ragged_attention import head_columns
from graphgauge.ops.cpu.tiles import LOWEST, fill, product, transpose

_ROWS = 96


@helper
def _dot(a: Matrix, a_row: int, b: Matrix, b_row: int) -> float:
    summed = splat(0)
    for column in range(0, a.shape[1], LANES):
        summed += load(a, a_row, column) * load(b, b_row, column)
    return total(summed)


@helper
def _row_peak(x: Matrix, row: int) -> float:
    peak, whole = splat(LOWEST), x.shape[1] // LANES * LANES
    for column in range(0, whole, LANES):
        peak = maximum(peak, load(x, row, column))
    result = largest(peak)
    for column in range(whole, x.shape[1]):  # a partial vector would be filled up with zeros
        result = max(result, x[row, column])
    return result


@subroutine
def _exponentiate(logits: Matrix, x: Matrix, peak: float, per_row: bool) -> None:
    """Turns the logits of the rows of `x` into their features, in place."""
    for row in range(len(x)):
        shift = splat(_dot(x, row, x, row) * x.shape[1] ** -0.5 / 2 + (_row_peak(logits, row) if per_row else peak))
        for column in range(0, logits.shape[1], LANES):
            store(logits, row, column, exp(load(logits, row, column) - shift) + FEATURE_FLOOR)


@subroutine
def _summarise_keys(
    context: Matrix, key_total: Matrix, features: Matrix, keys: Matrix, values: Matrix, projection_t: Matrix
) -> float:
    """Returns the keys' largest logit. Keys that fit in one block leave their features in `features`."""
    peak = LOWEST
    for first in range(0, len(keys), _ROWS):
        block = keys[first : first + _ROWS]
        product(features[: len(block)], block, projection_t, False)
        for row in range(len(block)):
            peak = max(peak, _row_peak(features, row))
    fill(key_total, 0)
    for first in range(0, len(keys), _ROWS):
        block = keys[first : first + _ROWS]
        if len(keys) > _ROWS:
            product(features[: len(block)], block, projection_t, False)
        _exponentiate(features, block, peak, False)
        product(context, features[: len(block)].T, values[first : first + _ROWS], first > 0)
        for row in range(len(block)):
            for column in range(0, features.shape[1], LANES):
                add_to(key_total, 0, column, load(features, row, column))
    return peak


@Kernel
def _forward(
    part: int,
    parts: int,
    out: Matrix,
    qkv: Matrix,
    projection_t: Matrix,
    ptr: Index,
    wide: Matrix,
    narrow: Matrix,
) -> None:
    """`wide` is scratch space with a column for each feature, and `narrow` with one for each head channel."""
    size, count = projection_t.shape
    heads = out.shape[1] // size
    wide, context = own_rows(part, parts, wide), own_rows(part, parts, narrow)[:count]
    key_total, features = wide[:1], wide[1 : 1 + _ROWS]
    for unit in range(part, (len(ptr) - 1) * heads, parts):
        graph, head = divmod(unit, heads)
        queries, keys, values = head_columns(qkv[ptr[graph] : ptr[graph + 1]], head, size)
        results = out[ptr[graph] : ptr[graph + 1], head * size : (head + 1) * size]
        _summarise_keys(context, key_total, features, keys, values, projection_t)
        for first in range(0, len(queries), _ROWS):
            block, result = queries[first : first + _ROWS], results[first : first + _ROWS]
            product(features[: len(block)], block, projection_t, False)
            _exponentiate(features, block, 0, True)
            product(result, features[: len(block)], context, False)
            for row in range(len(block)):
                inverse = 1 / _dot(features, row, key_total, 0)
                for column in range(0, size, LANES):
                    store(result, row, column, load(result, row, column) * inverse)


@subroutine
def _through_features(dx: Matrix, d_features: Matrix, features: Matrix, x: Matrix, projection: Matrix) -> None:
    """The gradient of `x` from that of its features, which is overwritten."""
    for row in range(len(x)):
        summed = splat(0)
        for column in range(0, features.shape[1], LANES):
            d_logit = load(d_features, row, column) * (load(features, row, column) - FEATURE_FLOOR)
            store(d_features, row, column, d_logit)
            summed += d_logit
        through_norm = splat(-total(summed) * x.shape[1] ** -0.5)
        for column in range(0, x.shape[1], LANES):
            store(dx, row, column, load(x, row, column) * through_norm)
    product(dx, d_features[: len(x)], projection, True)


@Kernel
def _backward(
    part: int, parts: int, d_qkv: Matrix, d_out: Matrix, out: Matrix, qkv: Matrix,
    projection: Matrix, projection_t: Matrix, ptr: Index, wide: Matrix, narrow: Matrix,
) -> None:  # fmt: skip
    size, count = projection_t.shape
    heads = out.shape[1] // size
    wide, narrow = own_rows(part, parts, wide), own_rows(part, parts, narrow)
    key_total, d_key_total, transposed, blocks = wide[:1], wide[1:2], wide[2 : 2 + size], wide[2 + size :]
    key_features, features, d_features = blocks[:_ROWS], blocks[_ROWS : 2 * _ROWS], blocks[2 * _ROWS :]
    context, d_context, d_sums = narrow[:count], narrow[count : 2 * count], narrow[2 * count :]
    for unit in range(part, (len(ptr) - 1) * heads, parts):
        graph, head = divmod(unit, heads)
        start, stop = ptr[graph], ptr[graph + 1]
        queries, keys, values = head_columns(qkv[start:stop], head, size)
        d_queries, d_keys, d_values = head_columns(d_qkv[start:stop], head, size)
        results = out[start:stop, head * size : (head + 1) * size]
        upstream = d_out[start:stop, head * size : (head + 1) * size]
        peak = _summarise_keys(context, key_total, key_features, keys, values, projection_t)

        transpose(transposed, context)
        fill(d_key_total, 0)
        for first in range(0, len(queries), _ROWS):
            block = queries[first : first + _ROWS]
            rows = len(block)
            product(features[:rows], block, projection_t, False)
            _exponentiate(features, block, 0, True)
            for row in range(rows):
                inverse = 1 / _dot(features, row, key_total, 0)
                d_denominator = splat(-inverse * _dot(upstream, first + row, results, first + row))
                for column in range(0, size, LANES):
                    store(d_sums, row, column, load(upstream, first + row, column) * inverse)
                for column in range(0, count, LANES):
                    store(d_features, row, column, load(key_total, 0, column) * d_denominator)
                    add_to(d_key_total, 0, column, load(features, row, column) * d_denominator)
            product(d_features[:rows], d_sums[:rows], transposed, True)
            product(d_context, features[:rows].T, d_sums[:rows], first > 0)
            _through_features(d_queries[first : first + _ROWS], d_features, features, block, projection)

        transpose(transposed, d_context)
        for first in range(0, len(keys), _ROWS):
            block = keys[first : first + _ROWS]
            rows = len(block)
            if len(keys) > _ROWS:
                product(key_features[:rows], block, projection_t, False)
                _exponentiate(key_features, block, peak, False)
            product(d_values[first : first + _ROWS], key_features[:rows], d_context, False)
            for row in range(rows):
                for column in range(0, count, LANES):
                    store(d_features, row, column, load(d_key_total, 0, column))
            product(d_features[:rows], values[first : first + _ROWS], transposed, True)
            _through_features(d_keys[first : first + _ROWS], d_features, key_features, block, projection)


def _spaces(parts: int, count: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    return buffers.scratch(parts * (2 + size + 3 * _ROWS), count), buffers.scratch(parts * (2 * count + _ROWS), size, 1)


class _LinearAttention(Fused):
    @staticmethod
    def forward(ctx: Any, qkv: Tensor, projection: Tensor, segments: Segments) -> Tensor:
        qkv, (count, size) = rows_adjacent(qkv), projection.shape
        projection = (projection * size**-0.25).contiguous()
        projection_t = empty(size, whole_lines(count))[:, :count].copy_(projection.T)
        out = empty(qkv.shape[0], qkv.shape[1] // 3)
        ctx.parts, ctx.ptr = parts_for(out.numel() * count / LANES), segments.ptr
        _forward(ctx.parts, out, qkv, projection_t, ctx.ptr, *_spaces(ctx.parts, count, size))
        ctx.save_for_backward(out, qkv, projection, projection_t)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        out, qkv, projection, projection_t = ctx.saved_tensors
        d_qkv, scratch = empty(*qkv.shape), _spaces(ctx.parts, *projection.shape)
        _backward(ctx.parts, d_qkv, rows_adjacent(d_out), out, qkv, projection, projection_t, ctx.ptr, *scratch)
        return d_qkv, None, None


def linear_attention(qkv: Tensor, segments: Segments, heads: int, projection: Tensor) -> Tensor:
    return _LinearAttention.apply(qkv, projection, segments)
