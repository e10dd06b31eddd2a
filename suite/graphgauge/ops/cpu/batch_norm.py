"""Batch norm, with the residual before it and the ReLU after it in the same passes.

Sums are taken over short blocks of rows in float32, and the blocks are combined in float64.
"""

import math
from typing import Any

import numpy as np
from torch import Tensor, nn

from graphgauge.ops.cpu.buffers import empty
from graphgauge.ops.cpu.kernel import (
    Fused,
    Kernel,
    Matrix,
    Vector,
    helper,
    parts_for,
    rows_adjacent,
    share,
)
from graphgauge.ops.cpu.lanes import Lanes, if_greater, load, maximum, prefetch, splat, store
from graphgauge.ops.cpu.llvm import LANES
from graphgauge.ops.rowwise import uses_batch_statistics

_BLOCK = 64
# Rows of the per-column statistics: y = (z - MEAN) * GAIN + SHIFT, and dz = dy * GAIN - (z - MEAN) * TILT - DRIFT.
MEAN, INVERSE_STD, GAIN, SHIFT, TILT, DRIFT = range(6)


@Kernel
def _block_moments(part: int, parts: int, moments: Matrix, z: Matrix, x: Matrix, residual: Matrix) -> None:
    """Each block's mean and sum of squared deviations. Writes z = x + residual if there is a residual."""
    for block in range(*share(part, parts, len(moments) // 2)):
        first, last = block * _BLOCK, min((block + 1) * _BLOCK, len(x))
        for column in range(0, x.shape[1], LANES):
            summed, squares = splat(0), splat(0)
            for row in range(first, last):
                value = load(x, row, column)
                if len(residual):
                    value += load(residual, row, column)
                    store(z, row, column, value)
                summed += value
            mean = summed / (last - first)
            for row in range(first, last):
                deviation = load(z, row, column) - mean
                squares += deviation * deviation
            store(moments, 2 * block, column, mean)
            store(moments, 2 * block + 1, column, squares)


@Kernel
def _settle(
    part: int, parts: int, stats: Matrix, running_mean: Vector, running_var: Vector,
    moments: Matrix, weight: Vector, bias: Vector, rows: int, momentum: float, epsilon: float,
) -> None:  # fmt: skip
    """The statistics of the batch if there are moments, else the running ones."""
    for column in range(stats.shape[1]):
        mean, variance = np.float64(running_mean[column]), np.float64(running_var[column])
        if len(moments):
            origin = np.float64(moments[0, column])
            offset, squares = np.float64(0), np.float64(0)
            for block in range(len(moments) // 2):
                count, gap = min(_BLOCK, rows - block * _BLOCK), moments[2 * block, column] - origin
                offset += count * gap
                squares += moments[2 * block + 1, column] + count * gap * gap
            mean, variance = origin + offset / rows, (squares - offset * offset / rows) / rows
            running_mean[column] += momentum * (mean - running_mean[column])
            running_var[column] += momentum * (variance * rows / (rows - 1) - running_var[column])
        inverse_std = 1 / math.sqrt(variance + epsilon)
        stats[MEAN, column], stats[INVERSE_STD, column] = mean, inverse_std
        stats[GAIN, column], stats[SHIFT, column] = inverse_std * weight[column], bias[column]


@helper
def _output(centred: Lanes, stats: Matrix, column: int) -> Lanes:
    return centred * load(stats, GAIN, column) + load(stats, SHIFT, column)


@Kernel
def _normalise(part: int, parts: int, y: Matrix, z: Matrix, stats: Matrix, relu: bool) -> None:
    for row in range(*share(part, parts, len(z))):
        for column in range(0, z.shape[1], LANES):
            value = _output(load(z, row, column) - load(stats, MEAN, column), stats, column)
            store(y, row, column, maximum(value, 0) if relu else value)


@helper
def _centred_and_gradient(
    z: Matrix, dy: Matrix, stats: Matrix, row: int, column: int, relu: bool
) -> tuple[Lanes, Lanes]:
    centred, gradient = load(z, row, column) - load(stats, MEAN, column), load(dy, row, column)
    return centred, if_greater(_output(centred, stats, column), 0, gradient) if relu else gradient


@Kernel
def _block_gradients(part: int, parts: int, sums: Matrix, dy: Matrix, z: Matrix, stats: Matrix, relu: bool) -> None:
    for block in range(*share(part, parts, len(sums) // 2)):
        for row in range((block + 1) * _BLOCK, min((block + 2) * _BLOCK, len(z))):
            prefetch(z, row)  # it has left the cache, and is read down its columns
        for column in range(0, z.shape[1], LANES):
            plain, weighted = splat(0), splat(0)
            for row in range(block * _BLOCK, min((block + 1) * _BLOCK, len(z))):
                centred, gradient = _centred_and_gradient(z, dy, stats, row, column, relu)
                plain += gradient
                weighted += gradient * centred
            store(sums, 2 * block, column, plain)
            store(sums, 2 * block + 1, column, weighted)


@Kernel
def _settle_gradients(
    part: int, parts: int, d_weight: Vector, d_bias: Vector, stats: Matrix, sums: Matrix, row_weight: float
) -> None:
    """`row_weight` is each row's weight in the statistics: zero if they are the running ones."""
    for column in range(stats.shape[1]):
        plain, weighted = np.float64(0), np.float64(0)
        for block in range(len(sums) // 2):
            plain += sums[2 * block, column]
            weighted += sums[2 * block + 1, column]
        inverse_std, gain = stats[INVERSE_STD, column], stats[GAIN, column]
        d_weight[column], d_bias[column] = weighted * inverse_std, plain
        stats[TILT, column] = row_weight * gain * weighted * inverse_std * inverse_std
        stats[DRIFT, column] = row_weight * gain * plain


@Kernel
def _input_gradient(part: int, parts: int, dz: Matrix, dy: Matrix, z: Matrix, stats: Matrix, relu: bool) -> None:
    for row in range(*share(part, parts, len(z))):
        for column in range(0, z.shape[1], LANES):
            centred, gradient = _centred_and_gradient(z, dy, stats, row, column, relu)
            correction = centred * load(stats, TILT, column) + load(stats, DRIFT, column)
            store(dz, row, column, gradient * load(stats, GAIN, column) - correction)


def _block_rows(rows: int, width: int) -> np.ndarray:
    return np.empty((2 * -(-rows // _BLOCK), width), np.float32)


class _BatchNorm(Fused):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        residual: Tensor | None,
        weight: Tensor,
        bias: Tensor,
        norm: nn.BatchNorm1d,
        relu: bool,
    ) -> Tensor:
        z = x = rows_adjacent(x)
        rows, width = x.shape
        parts = parts_for(3 * rows * width / LANES)
        moments = None
        if uses_batch_statistics(norm, rows):
            moments = _block_rows(rows, width)
            if residual is not None:
                z, residual = empty(rows, width), rows_adjacent(residual)
            _block_moments(parts, moments, z, x, residual)
        elif residual is not None:
            z = rows_adjacent(x + residual)
        stats, y = np.empty((6, width), np.float32), empty(rows, width)
        _settle(
            1,
            stats,
            norm.running_mean,
            norm.running_var,
            moments,
            weight,
            bias,
            rows,
            norm.momentum,
            norm.eps,
        )
        _normalise(parts, y, z, stats, relu)
        ctx.save_for_backward(z)
        ctx.settings = parts, stats, relu, 0.0 if moments is None else 1 / rows
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        (z,), (parts, stats, relu, row_weight) = ctx.saved_tensors, ctx.settings
        dy, (rows, width) = rows_adjacent(dy), z.shape
        sums, d_weight, d_bias = _block_rows(rows, width), empty(width), empty(width)
        _block_gradients(parts, sums, dy, z, stats, relu)
        _settle_gradients(1, d_weight, d_bias, stats, sums, row_weight)
        dz = empty(rows, width)
        _input_gradient(parts, dz, dy, z, stats, relu)
        return dz, dz if ctx.needs_input_grad[1] else None, d_weight, d_bias, None, None


def batch_norm(x: Tensor, norm: nn.BatchNorm1d, residual: Tensor | None = None, relu: bool = False) -> Tensor:
    return _BatchNorm.apply(x, residual, norm.weight, norm.bias, norm, relu)
