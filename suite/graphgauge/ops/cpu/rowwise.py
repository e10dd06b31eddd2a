"""Embeddings, dropout and GELU."""

import math
from typing import Any

import torch
from torch import Tensor

from graphgauge.ops.cpu import masks
from graphgauge.ops.cpu.buffers import empty
from graphgauge.ops.cpu.kernel import (
    Fused,
    IndexMatrix,
    Kernel,
    Matrix,
    add_parts,
    own_rows,
    parts_for,
    rows_adjacent,
    share,
)
from graphgauge.ops.cpu.lanes import add_to, exp, load, magnitude, splat, store, with_sign_of
from graphgauge.ops.cpu.llvm import LANES
from graphgauge.ops.cpu.masks import kept, lane_keys


@Kernel
def _embed(part: int, parts: int, out: Matrix, table: Matrix, rows: IndexMatrix) -> None:
    for item in range(*share(part, parts, len(out))):
        for column in range(0, out.shape[1], LANES):
            summed = splat(0)
            for k in range(rows.shape[1]):
                summed += load(table, rows[item, k], column)
            store(out, item, column, summed)


@Kernel
def _embed_backward(part: int, parts: int, d_table: Matrix, d_out: Matrix, rows: IndexMatrix) -> None:
    d_table = own_rows(part, parts, d_table)
    for item in range(*share(part, parts, len(d_out))):
        for column in range(0, d_out.shape[1], LANES):
            for k in range(rows.shape[1]):
                add_to(d_table, rows[item, k], column, load(d_out, item, column))


class _Embed(Fused):
    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor) -> Tensor:
        out = empty(rows.shape[0], table.shape[1])
        ctx.rows, ctx.table_rows = rows, table.shape[0]
        ctx.parts = parts_for(out.numel() * rows.shape[1] / LANES)
        _embed(ctx.parts, out, rows_adjacent(table), rows)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, None]:
        # Each part needs a copy of the table, which is only worth it for a small one.
        parts = max(1, min(ctx.parts, len(d_out) // max(1, 4 * ctx.table_rows)))
        d_table = torch.zeros(parts * ctx.table_rows, d_out.shape[1])
        _embed_backward(parts, d_table, rows_adjacent(d_out), ctx.rows)
        return add_parts(d_table, parts), None


def embed(table: Tensor, rows: Tensor) -> Tensor:
    rows = rows.contiguous()
    numbers = rows.numpy()
    if numbers.size and not 0 <= numbers.min() <= numbers.max() < len(table):
        raise IndexError(f"rows {numbers.min()} to {numbers.max()} are not all in a table of {len(table)}")
    return _Embed.apply(table, rows)


@Kernel
def _drop(
    part: int, parts: int, out: Matrix, x: Matrix, residual: Matrix, seed: int, threshold: int, scale: float
) -> None:
    for row in range(*share(part, parts, len(x))):
        for column in range(0, x.shape[1], LANES):
            value = kept(load(x, row, column) * scale, lane_keys(seed, column), seed, row, threshold)
            store(out, row, column, value + load(residual, row, column) if len(residual) else value)


def dropped(x: Tensor, residual: Tensor | None, mask: tuple[int, int, float]) -> Tensor:
    out = empty(*x.shape)
    _drop(parts_for(4 * x.numel() / LANES), out, rows_adjacent(x), residual, *mask)
    return out


class _Dropout(Fused):
    @staticmethod
    def forward(ctx: Any, x: Tensor, residual: Tensor | None, rate: float) -> Tensor:
        ctx.mask = masks.draw(rate)
        return dropped(x, None if residual is None else rows_adjacent(residual), ctx.mask)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        needs_dx, needs_residual, _ = ctx.needs_input_grad
        return dropped(d_out, None, ctx.mask) if needs_dx else None, d_out if needs_residual else None, None


def dropout(x: Tensor, rate: float, residual: Tensor | None = None) -> Tensor:
    return _Dropout.apply(x, residual, rate)


# Abramowitz and Stegun's formula 7.1.26 for erf, whose error is at most 1.5e-7.
_ERF_SLOPE = 0.3275911
_ERF_SERIES = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)


@Kernel
def _gelu(part: int, parts: int, out: Matrix, x: Matrix, d_out: Matrix) -> None:
    """GELU, or given `d_out`, the gradient through it."""
    a, b, c, d, e = _ERF_SERIES
    for row in range(*share(part, parts, len(x))):
        for column in range(0, x.shape[1], LANES):
            value = load(x, row, column)
            t, bell = 1 / (1 + magnitude(value) * (_ERF_SLOPE / math.sqrt(2))), exp(value * value * -0.5)
            below = 0.5 + with_sign_of(0.5 - 0.5 * bell * t * ((((t * a + b) * t + c) * t + d) * t + e), value)
            if len(d_out):
                slope = below + value * bell * (1 / math.sqrt(2 * math.pi))
                store(out, row, column, slope * load(d_out, row, column))
            else:
                store(out, row, column, value * below)


def _through_gelu(x: Tensor, d_out: Tensor | None) -> Tensor:
    out = empty(*x.shape)
    _gelu(parts_for(10 * x.numel() / LANES), out, rows_adjacent(x), d_out)
    return out


class _Gelu(Fused):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        return _through_gelu(x, None)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Tensor:
        return _through_gelu(ctx.saved_tensors[0], rows_adjacent(d_out))


def gelu(x: Tensor) -> Tensor:
    return _Gelu.apply(x)
