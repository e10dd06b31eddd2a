"""Sums along shortest paths, and GRIT's pair states."""

from typing import Any

import torch
from torch import Tensor

from graphgauge.data.structure import Segments
from graphgauge.ops.cpu.buffers import empty
from graphgauge.ops.cpu.kernel import (
    Fused,
    Index,
    Kernel,
    Matrix,
    ShortIndex,
    Vector,
    parts_for,
    rows_adjacent,
    share_by_size,
    view_helper,
)
from graphgauge.ops.cpu.lanes import (
    add_to,
    if_greater,
    load,
    magnitude,
    maximum,
    splat,
    sqrt,
    store,
    with_sign_of,
)
from graphgauge.ops.cpu.llvm import LANES
from graphgauge.ops.cpu.tiles import fill
from graphgauge.ops.pairs import PathSteps


@Kernel
def _path_sums(
    part: int, parts: int, sums: Matrix, table: Matrix,
    rows: Index, pair: ShortIndex, previous: ShortIndex, share: Vector,
) -> None:  # fmt: skip
    # Scalars: rows are a few heads wide, and a vector would overlap the store just before it.
    for step in range(len(pair)):
        for head in range(sums.shape[1]):
            sums[pair[step], head] += share[step] * (sums[previous[step], head] + table[rows[step], head])


@Kernel
def _path_sums_backward(
    part: int, parts: int, d_sums: Matrix, d_table: Matrix,
    rows: Index, pair: ShortIndex, previous: ShortIndex, share: Vector,
) -> None:  # fmt: skip
    for step in range(len(pair) - 1, -1, -1):
        for head in range(d_sums.shape[1]):
            gradient = share[step] * d_sums[pair[step], head]
            d_sums[previous[step], head] += gradient
            d_table[rows[step], head] += gradient


class _PathSums(Fused):
    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor, steps: PathSteps) -> Tensor:
        sums = torch.zeros(steps.pairs, table.shape[1])
        ctx.table_shape, ctx.steps = table.shape, (rows, steps.pair, steps.previous, steps.share)
        _path_sums(1, sums, table, *ctx.steps)
        return sums

    @staticmethod
    def backward(ctx: Any, d_sums: Tensor) -> tuple[Tensor | None, ...]:
        d_table = torch.zeros(ctx.table_shape)
        _path_sums_backward(1, d_sums.clone(memory_format=torch.contiguous_format), d_table, *ctx.steps)
        return d_table, None, None


def path_sums(table: Tensor, rows: Tensor, steps: PathSteps) -> Tensor:
    return _PathSums.apply(table, rows.long(), steps)


@view_helper
def _halves(x: Matrix) -> tuple[Matrix, Matrix]:
    return x[:, : x.shape[1] // 2], x[:, x.shape[1] // 2 :]


@Kernel
def _grit(part: int, parts: int, out: Matrix, qk: Matrix, gain_and_shift: Matrix, ptr: Index, pair_ptr: Index) -> None:
    (queries, keys), (gain, shift) = _halves(qk), _halves(gain_and_shift)
    for graph in range(*share_by_size(part, parts, pair_ptr)):
        pair = pair_ptr[graph]
        for i in range(ptr[graph], ptr[graph + 1]):
            for j in range(ptr[graph], ptr[graph + 1]):
                for column in range(0, out.shape[1], LANES):
                    x = (load(queries, i, column) + load(keys, j, column)) * load(gain, pair, column)
                    state = with_sign_of(sqrt(magnitude(x)), x) + load(shift, pair, column)
                    store(out, pair, column, maximum(state, 0))
                pair += 1


@Kernel
def _grit_backward(
    part: int, parts: int, d_qk: Matrix, d_gain_and_shift: Matrix, d_out: Matrix,
    out: Matrix, qk: Matrix, gain_and_shift: Matrix, ptr: Index, pair_ptr: Index,
) -> None:  # fmt: skip
    (queries, keys), gain = _halves(qk), _halves(gain_and_shift)[0]
    (d_queries, d_keys), (d_gain, d_shift) = _halves(d_qk), _halves(d_gain_and_shift)
    for graph in range(*share_by_size(part, parts, pair_ptr)):
        pair = pair_ptr[graph]
        fill(d_qk[ptr[graph] : ptr[graph + 1]], 0)
        for i in range(ptr[graph], ptr[graph + 1]):
            for j in range(ptr[graph], ptr[graph + 1]):
                for column in range(0, out.shape[1], LANES):
                    both, factor = load(queries, i, column) + load(keys, j, column), load(gain, pair, column)
                    gradient = if_greater(load(out, pair, column), 0, load(d_out, pair, column))
                    root = sqrt(magnitude(both * factor))
                    dx = if_greater(root, 0, gradient * splat(0.5) / root)
                    store(d_shift, pair, column, gradient)
                    store(d_gain, pair, column, dx * both)
                    add_to(d_queries, i, column, dx * factor)
                    add_to(d_keys, j, column, dx * factor)
                pair += 1


class _GritPairs(Fused):
    @staticmethod
    def forward(ctx: Any, qk: Tensor, gain_and_shift: Tensor, segments: Segments) -> Tensor:
        qk, gain_and_shift = rows_adjacent(qk), rows_adjacent(gain_and_shift)
        out = empty(gain_and_shift.shape[0], qk.shape[1] // 2)
        ctx.parts, ctx.offsets = parts_for(10 * out.numel() / LANES), (segments.ptr, segments.pair_ptr)
        _grit(ctx.parts, out, qk, gain_and_shift, *ctx.offsets)
        ctx.save_for_backward(out, qk, gain_and_shift)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        out, qk, gain_and_shift = ctx.saved_tensors
        d_qk, d_pairs = empty(*qk.shape), empty(*gain_and_shift.shape)
        _grit_backward(ctx.parts, d_qk, d_pairs, rows_adjacent(d_out), out, qk, gain_and_shift, *ctx.offsets)
        return d_qk, d_pairs, None


def grit_pairs(qk: Tensor, gain_and_shift: Tensor, segments: Segments) -> Tensor:
    return _GritPairs.apply(qk, gain_and_shift, segments)
