"""FAVOR+ within each graph. Random features exist only as one block of rows at a time.

A unit of work is one head of one graph. Its keys are summed into a context [features, head_size] and a
total [features], which its queries then read. The backward pass recomputes all of them.
"""

import itertools
from typing import Any

import numpy as np
from torch import Tensor

from graphgauge.data.graphs import offsets
from graphgauge.data.structure import Segments
from graphgauge.ops.attention import FEATURE_FLOOR
from graphgauge.ops.cpu import buffers
from graphgauge.ops.cpu.buffers import empty, whole_lines
from graphgauge.ops.cpu.kernel import (
    Fused,
    Index,
    Kernel,
    Matrix,
    Vector,
    helper,
    own_rows,
    parts_for,
    rows_adjacent,
    subroutine,
    view_helper,
)
from graphgauge.ops.cpu.lanes import add_to, exp, largest, load, maximum, splat, store, total
from graphgauge.ops.cpu.llvm import LANES
from graphgauge.ops.cpu.ragged_attention import head_columns
from graphgauge.ops.cpu.tiles import LOWEST, fill, product, transpose

_ROWS = 96
_ALL, _PEAKS, _SUMS, _QUERIES, _KEYS = range(5)  # the stages of a call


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
    context: Matrix, key_total: Matrix, peak: Vector, features: Matrix, keys: Matrix, values: Matrix,
    projection_t: Matrix, stage: int,
) -> None:  # fmt: skip
    """`peak` is the keys' largest logit. In one stage, keys that fit in one block leave their features behind."""
    if stage in (_ALL, _PEAKS):
        peak[0] = LOWEST
        for first in range(0, len(keys), _ROWS):
            block = keys[first : first + _ROWS]
            product(features[: len(block)], block, projection_t, False)
            for row in range(len(block)):
                peak[0] = max(peak[0], _row_peak(features, row))
    if stage in (_ALL, _SUMS):
        fill(key_total, 0)
        for first in range(0, len(keys), _ROWS):
            block = keys[first : first + _ROWS]
            if len(keys) > _ROWS or stage != _ALL:
                product(features[: len(block)], block, projection_t, False)
            _exponentiate(features, block, peak[0], False)
            product(context, features[: len(block)].T, values[first : first + _ROWS], first > 0)
            for row in range(len(block)):
                for column in range(0, features.shape[1], LANES):
                    add_to(key_total, 0, column, load(features, row, column))


@view_helper
def _slot(contexts: Matrix, totals: Matrix, slot: int) -> tuple[Matrix, Matrix]:
    return contexts[slot * totals.shape[1] : (slot + 1) * totals.shape[1]], totals[slot : slot + 1]


@Kernel
def _forward(
    part: int, parts: int, stage: int, out: Matrix, qkv: Matrix, projection_t: Matrix, ptr: Index,
    contexts: Matrix, totals: Matrix, peaks: Vector, wide: Matrix,
) -> None:  # fmt: skip
    """`wide` is scratch space with a column for each feature."""
    size = len(projection_t)
    heads, features = out.shape[1] // size, own_rows(part, parts, wide)[:_ROWS]
    for unit in range(part, (len(ptr) - 1) * heads, parts):
        graph, head = divmod(unit, heads)
        queries, keys, values = head_columns(qkv[ptr[graph] : ptr[graph + 1]], head, size)
        results = out[ptr[graph] : ptr[graph + 1], head * size : (head + 1) * size]
        slot = part if stage == _ALL else unit
        context, key_total = _slot(contexts, totals, slot)
        _summarise_keys(context, key_total, peaks[slot : slot + 1], features, keys, values, projection_t, stage)
        for first in range(0, len(queries) if stage in (_ALL, _QUERIES) else 0, _ROWS):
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
    part: int, parts: int, stage: int, d_qkv: Matrix, d_out: Matrix, out: Matrix, qkv: Matrix,
    projection: Matrix, projection_t: Matrix, ptr: Index, contexts: Matrix, totals: Matrix, peaks: Vector,
    d_contexts: Matrix, d_totals: Matrix, wide: Matrix, narrow: Matrix,
) -> None:  # fmt: skip
    size, count = projection_t.shape
    heads = out.shape[1] // size
    wide, d_sums = own_rows(part, parts, wide), own_rows(part, parts, narrow)
    transposed, blocks = wide[:size], wide[size:]
    key_features, features, d_features = blocks[:_ROWS], blocks[_ROWS : 2 * _ROWS], blocks[2 * _ROWS :]
    for unit in range(part, (len(ptr) - 1) * heads, parts):
        graph, head = divmod(unit, heads)
        start, stop = ptr[graph], ptr[graph + 1]
        queries, keys, values = head_columns(qkv[start:stop], head, size)
        d_queries, d_keys, d_values = head_columns(d_qkv[start:stop], head, size)
        results = out[start:stop, head * size : (head + 1) * size]
        upstream = d_out[start:stop, head * size : (head + 1) * size]
        slot = part if stage == _ALL else unit
        context, key_total = _slot(contexts, totals, slot)
        d_context, d_key_total = _slot(d_contexts, d_totals, slot)
        _summarise_keys(context, key_total, peaks[slot : slot + 1], key_features, keys, values, projection_t, stage)

        transpose(transposed, context)
        if stage != _KEYS:
            fill(d_key_total, 0)
        for first in range(0, len(queries) if stage in (_ALL, _QUERIES) else 0, _ROWS):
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
        for first in range(0, len(keys) if stage in (_ALL, _KEYS) else 0, _ROWS):
            block = keys[first : first + _ROWS]
            rows = len(block)
            if len(keys) > _ROWS or stage != _ALL:
                product(key_features[:rows], block, projection_t, False)
                _exponentiate(key_features, block, peaks[slot], False)
            product(d_values[first : first + _ROWS], key_features[:rows], d_context, False)
            for row in range(rows):
                for column in range(0, count, LANES):
                    store(d_features, row, column, load(d_key_total, 0, column))
            product(d_features[:rows], values[first : first + _ROWS], transposed, True)
            _through_features(d_keys[first : first + _ROWS], d_features, key_features, block, projection)


class _Plan:
    """A head of a graph is one thread's work. A graph with too many rows for that is cut into pieces.

    Pieces go through the stages together, and between stages each gets its graph's totals.
    """

    def __init__(self, segments: Segments, heads: int, count: int, size: int) -> None:
        self.count, self.size, self.ptr = count, size, segments.ptr
        self.parts = parts_for(segments.rows * heads * size * count / LANES)
        longest = max(_ROWS, -(-segments.rows * heads // (2 * self.parts)))
        self.is_cut, self.slots = self.parts > 1 and segments.longest > longest, self.parts
        if self.is_cut:
            self.pieces = -(-segments.sizes // longest)
            starts = [range(start, stop, longest) for start, stop in itertools.pairwise(segments.ptr)]
            self.ptr = np.array([*itertools.chain(*starts), segments.rows])
            self.slots = (len(self.ptr) - 1) * heads

    def summaries(self) -> tuple[np.ndarray, np.ndarray]:
        contexts = empty(self.slots * self.count, self.size).numpy()
        return contexts, empty(self.slots, whole_lines(self.count)).numpy()[:, : self.count]

    def share(self, combine: np.ufunc, *arrays: np.ndarray) -> None:
        for array in arrays:
            by_graph = combine.reduceat(array.reshape(len(self.ptr) - 1, -1), offsets(self.pieces)[:-1])
            array[:] = by_graph.repeat(self.pieces, axis=0).reshape(array.shape)

    def spaces(self) -> tuple[np.ndarray, np.ndarray]:
        wide = buffers.scratch(self.parts * (self.size + 3 * _ROWS), self.count)
        return wide, buffers.scratch(self.parts * _ROWS, self.size, 1)


class _LinearAttention(Fused):
    @staticmethod
    def forward(ctx: Any, qkv: Tensor, projection: Tensor, segments: Segments) -> Tensor:
        qkv, (count, size) = rows_adjacent(qkv), projection.shape
        projection = (projection * size**-0.25).contiguous()
        projection_t = empty(size, whole_lines(count))[:, :count].copy_(projection.T)
        out = empty(qkv.shape[0], qkv.shape[1] // 3)
        ctx.plan = plan = _Plan(segments, out.shape[1] // size, count, size)
        ctx.summaries = *plan.summaries(), np.empty(plan.slots, np.float32)
        arguments = out, qkv, projection_t, plan.ptr, *ctx.summaries, plan.spaces()[0]
        if plan.is_cut:
            _forward(plan.parts, _PEAKS, *arguments)
            plan.share(np.maximum, ctx.summaries[2])
            _forward(plan.parts, _SUMS, *arguments)
            plan.share(np.add, *ctx.summaries[:2])
        _forward(plan.parts, _QUERIES if plan.is_cut else _ALL, *arguments)
        ctx.save_for_backward(out, qkv, projection, projection_t)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (out, qkv, *projections), plan = ctx.saved_tensors, ctx.plan
        d_qkv, d_summaries = empty(*qkv.shape), plan.summaries()
        tensors = d_qkv, rows_adjacent(d_out), out, qkv, *projections
        arguments = *tensors, plan.ptr, *ctx.summaries, *d_summaries, *plan.spaces()
        if plan.is_cut:
            _backward(plan.parts, _QUERIES, *arguments)
            plan.share(np.add, *d_summaries)
        _backward(plan.parts, _KEYS if plan.is_cut else _ALL, *arguments)
        return d_qkv, None, None


def linear_attention(qkv: Tensor, segments: Segments, heads: int, projection: Tensor) -> Tensor:
    return _LinearAttention.apply(qkv, projection, segments)
