"""Batch norm with its residual and ReLU. Each pass is two launches: sums over parts of the rows, then the rows.

Filler rows enter no sum, and come out as zeros in both passes.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

from graphgauge.ops.filler import real_rows
from graphgauge.ops.rowwise import uses_batch_statistics

_PARTS, _ROWS, _COLUMNS = tl.constexpr(128), tl.constexpr(32), tl.constexpr(32)


@triton.jit
def _own_share(real: tl.tensor, rows: tl.tensor) -> Any:
    """This program's columns, its run of rows, the end of the real ones among them, and the count of all real rows."""
    part, parts = tl.program_id(0).to(tl.int64), tl.num_programs(0)
    count = rows.to(tl.int64) if real is None else tl.load(real)
    stop = rows * (part + 1) // parts
    columns = tl.program_id(1) * _COLUMNS + tl.arange(0, _COLUMNS)
    return columns, rows * part // parts, stop, tl.minimum(stop, count), count


@triton.jit
def _cells(first: tl.tensor, stop: tl.tensor, columns: tl.tensor, WIDTH: tl.constexpr, ROWS: tl.constexpr) -> Any:
    rows = (first + tl.arange(0, ROWS))[:, None]
    return rows * WIDTH + columns[None, :], (rows < stop) & (columns < WIDTH)[None, :]


@triton.jit
def _in_first_part(columns: tl.tensor, WIDTH: tl.constexpr) -> Any:
    """One comparison, since the interpreter of Triton 3.9 refuses a scalar `&` a vector as a mask."""
    return columns + tl.program_id(0) * WIDTH < WIDTH


@triton.jit
def _input(x: tl.tensor, residual: tl.tensor, cells: tl.tensor, is_real: tl.tensor) -> Any:
    z = tl.load(x + cells, is_real, 0.0)
    if residual is not None:
        z += tl.load(residual + cells, is_real, 0.0)
    return z


@triton.jit
def _row(vector: tl.tensor, columns: tl.tensor, WIDTH: tl.constexpr) -> Any:
    return tl.load(vector + columns, columns < WIDTH, 0.0)


@triton.jit
def _give(partials: tl.tensor, first: tl.tensor, second: tl.tensor, columns: tl.tensor, WIDTH: tl.constexpr) -> None:
    cells = partials + tl.program_id(0) * WIDTH + columns
    tl.store(cells, first, columns < WIDTH)
    tl.store(cells + _PARTS * WIDTH, second, columns < WIDTH)


@triton.jit
def _take(partials: tl.tensor, columns: tl.tensor, WIDTH: tl.constexpr) -> Any:
    cells, is_part = _cells(0, tl.num_programs(0), columns, WIDTH, _PARTS)
    return tl.load(partials + cells, is_part, 0.0), tl.load(partials + _PARTS * WIDTH + cells, is_part, 0.0)


@triton.jit(do_not_specialize=["rows"])
def _moments(
    partials: tl.tensor, x: tl.tensor, residual: tl.tensor, real: tl.tensor, rows: tl.tensor, WIDTH: tl.constexpr
) -> None:
    """Each part's mean, and its squares about that mean: raw squares would cancel."""
    columns, start, _, stop, _ = _own_share(real, rows)
    total, first = tl.zeros([_ROWS, _COLUMNS], tl.float32), start
    while first < stop:
        cells, is_real = _cells(first, stop, columns, WIDTH, _ROWS)
        total += _input(x, residual, cells, is_real)
        first += _ROWS
    mean = tl.sum(total, 0) / tl.maximum(stop - start, 1)
    total, first = tl.zeros([_ROWS, _COLUMNS], tl.float32), start
    while first < stop:
        cells, is_real = _cells(first, stop, columns, WIDTH, _ROWS)
        centred = tl.where(is_real, _input(x, residual, cells, is_real) - mean[None, :], 0.0)
        total += centred * centred
        first += _ROWS
    _give(partials, mean, tl.sum(total, 0), columns, WIDTH)


@triton.jit(do_not_specialize=["rows"])
def _normalise(
    out: tl.tensor, statistics: tl.tensor, partials: tl.tensor, running_mean: tl.tensor, running_var: tl.tensor,
    weight: tl.tensor, bias: tl.tensor, momentum: tl.tensor, epsilon: tl.tensor, RELU: tl.constexpr,
    x: tl.tensor, residual: tl.tensor, real: tl.tensor, rows: tl.tensor, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """Without `partials` it takes the running statistics."""
    columns, first, stop, real_stop, count = _own_share(real, rows)
    is_first = _in_first_part(columns, WIDTH)
    mean, variance = _row(running_mean, columns, WIDTH), _row(running_var, columns, WIDTH)
    if partials is not None:
        old_mean, old_variance = mean, variance
        means, squares = _take(partials, columns, WIDTH)
        parts = tl.arange(0, _PARTS).to(tl.int64)[:, None]
        ends, starts = rows * (parts + 1) // tl.num_programs(0), rows * parts // tl.num_programs(0)
        sizes = (tl.minimum(ends, count) - tl.minimum(starts, count)).to(tl.float32)
        mean = tl.sum(means * sizes, 0) / count
        square = tl.sum(squares + sizes * (means - mean[None, :]) * (means - mean[None, :]), 0)
        variance = square / count
        tl.debug_barrier()  # every thread has read the running statistics
        tl.store(running_mean + columns, old_mean + momentum * (mean - old_mean), is_first)
        tl.store(running_var + columns, old_variance + momentum * (square / (count - 1) - old_variance), is_first)
    inverse = 1 / tl.sqrt(variance + epsilon)
    tl.store(statistics + columns, mean, is_first)
    tl.store(statistics + WIDTH + columns, inverse, is_first)
    gain, shift = (inverse * _row(weight, columns, WIDTH))[None, :], _row(bias, columns, WIDTH)[None, :]
    while first < stop:
        cells, is_real = _cells(first, real_stop, columns, WIDTH, _ROWS)
        y = (_input(x, residual, cells, is_real) - mean[None, :]) * gain + shift
        if RELU:
            y = tl.where(y < 0, 0.0, y)
        tl.store(out + cells, tl.where(is_real, y, 0.0), _cells(first, stop, columns, WIDTH, _ROWS)[1])
        first += _ROWS


@triton.jit(do_not_specialize=["rows"])
def _backward(
    dz: tl.tensor, d_affine: tl.tensor, partials: tl.tensor, dy: tl.tensor, y: tl.tensor, statistics: tl.tensor,
    weight: tl.tensor, TRAINING: tl.constexpr,
    x: tl.tensor, residual: tl.tensor, real: tl.tensor, rows: tl.tensor, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """Without `dz` it gives the partial sums. `y` is there only after a ReLU."""
    columns, first, stop, real_stop, count = _own_share(real, rows)
    mean, inverse = _row(statistics, columns, WIDTH)[None, :], _row(statistics + WIDTH, columns, WIDTH)[None, :]
    by_weight, by_bias = tl.zeros([_ROWS, _COLUMNS], tl.float32), tl.zeros([_ROWS, _COLUMNS], tl.float32)
    if dz is not None:
        of_weight, of_bias = _take(partials, columns, WIDTH)
        d_weight, d_bias = tl.sum(of_weight, 0), tl.sum(of_bias, 0)
        tl.store(d_affine + columns, d_weight, _in_first_part(columns, WIDTH))
        tl.store(d_affine + WIDTH + columns, d_bias, _in_first_part(columns, WIDTH))
        gain = inverse * _row(weight, columns, WIDTH)[None, :]
    while first < stop:
        cells, is_real = _cells(first, real_stop, columns, WIDTH, _ROWS)
        unit, upstream = (_input(x, residual, cells, is_real) - mean) * inverse, tl.load(dy + cells, is_real, 0.0)
        if y is not None:
            upstream = tl.where(tl.load(y + cells, is_real, 0.0) > 0, upstream, 0.0)
        if dz is None:
            by_weight, by_bias = by_weight + upstream * unit, by_bias + upstream
        else:
            if TRAINING:
                upstream -= (d_bias[None, :] + unit * d_weight[None, :]) / count
            tl.store(dz + cells, tl.where(is_real, upstream * gain, 0.0), _cells(first, stop, columns, WIDTH, _ROWS)[1])
        first += _ROWS
    if dz is None:
        _give(partials, tl.sum(by_weight, 0), tl.sum(by_bias, 0), columns, WIDTH)


def _grid(x: Tensor) -> tuple[int, int]:
    return min(_PARTS.value, max(1, triton.cdiv(len(x), _ROWS.value))), triton.cdiv(x.shape[1], _COLUMNS.value)


class _BatchNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, residual: Tensor | None, weight: Tensor, bias: Tensor, norm: nn.BatchNorm1d, relu: bool
    ) -> Tensor:
        ctx.is_training = uses_batch_statistics(norm, len(x))
        x, residual = x.contiguous(), None if residual is None else residual.contiguous()
        inputs = x, residual, real_rows(len(x)) if ctx.is_training else None
        out, statistics, partials = torch.empty_like(x), x.new_empty(2, x.shape[1]), None
        if ctx.is_training:
            partials = x.new_empty(2, _PARTS.value, x.shape[1])
            _moments[_grid(x)](partials, *inputs, *x.shape)
        settings = norm.running_mean, norm.running_var, weight, bias, norm.momentum or 0.0, norm.eps, relu
        _normalise[_grid(x)](out, statistics, partials, *settings, *inputs, *x.shape)
        ctx.save_for_backward(out if relu else None, statistics, weight, *inputs)
        return out

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        (y, statistics, weight, *inputs), dy = ctx.saved_tensors, dy.contiguous()
        dz, d_affine = torch.empty_like(dy), torch.empty_like(statistics)
        partials = dy.new_empty(2, _PARTS.value, dy.shape[1])
        for out in (None, dz):
            _backward[_grid(dy)](
                out, d_affine, partials, dy, y, statistics, weight, ctx.is_training, *inputs, *dy.shape
            )
        return dz, dz if ctx.needs_input_grad[1] else None, *d_affine, None, None


def batch_norm(x: Tensor, norm: nn.BatchNorm1d, residual: Tensor | None = None, relu: bool = False) -> Tensor:
    return _BatchNorm.apply(x, residual, norm.weight, norm.bias, norm, relu)
