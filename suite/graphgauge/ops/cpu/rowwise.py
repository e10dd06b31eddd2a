"""Embeddings and dropout."""

from typing import Any

import torch
from torch import Tensor

from graphgauge.ops.cpu import masks
from graphgauge.ops.cpu.kernel import (
    IndexMatrix,
    Kernel,
    Matrix,
    add_parts,
    check_shape,
    own_rows,
    parts_for,
    rows_adjacent,
    share,
)
from graphgauge.ops.cpu.lanes import add_to, load, splat, store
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


class _Embed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor) -> Tensor:
        out = torch.empty(rows.shape[0], table.shape[1])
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


def _dropped(x: Tensor, residual: Tensor | None, mask: tuple[int, int, float]) -> Tensor:
    out = torch.empty(x.shape)
    _drop(parts_for(4 * x.numel() / LANES), out, rows_adjacent(x), residual, *mask)
    return out


class _Dropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, residual: Tensor | None, rate: float) -> Tensor:
        ctx.mask = masks.draw(rate)
        return _dropped(x, None if residual is None else rows_adjacent(residual), ctx.mask)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        needs_dx, needs_residual, _ = ctx.needs_input_grad
        return _dropped(d_out, None, ctx.mask) if needs_dx else None, d_out if needs_residual else None, None


def dropout(x: Tensor, rate: float, residual: Tensor | None = None) -> Tensor:
    check_shape("dropout's input", x, (None, None) if residual is None else (len(residual), residual.shape[-1]))
    return _Dropout.apply(x, residual, rate)
