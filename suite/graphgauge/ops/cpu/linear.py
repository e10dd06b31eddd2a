"""Linear maps, with the bias, the ReLU and all three gradients applied to each block while it is in cache."""

from typing import Any

from llvmlite import binding
from torch import Tensor

from graphgauge.ops.cpu import buffers
from graphgauge.ops.cpu.buffers import empty
from graphgauge.ops.cpu.kernel import (
    Fused,
    Kernel,
    Matrix,
    Vector,
    add_parts,
    own_rows,
    parts_for,
    rows_adjacent,
    share,
)
from graphgauge.ops.cpu.lanes import add_to, if_greater, load, maximum, splat, store
from graphgauge.ops.cpu.llvm import HAS_AVX512, LANES
from graphgauge.ops.cpu.tiles import fill, product, transpose

# torch's MKL leaves AVX-512 unused on AMD. Everywhere else torch's own product is kept.
BEATS_TORCH = HAS_AVX512 and binding.get_host_cpu_name().startswith("znver")

_ROWS, _DEPTH = 96, 256


@Kernel
def _forward(
    part: int, parts: int, y: Matrix, x: Matrix, weight: Matrix, bias: Vector, relu: bool, space: Matrix
) -> None:
    weight_t = own_rows(part, parts, space)
    transpose(weight_t, weight)
    start, stop = share(part, parts, len(x))
    for first in range(start, stop, _ROWS):
        last = min(first + _ROWS, stop)
        for k in range(0, x.shape[1], _DEPTH):
            product(y[first:last], x[first:last, k : k + _DEPTH], weight_t[k : k + _DEPTH], k > 0)
        if len(bias) or relu:
            for column in range(0, y.shape[1], LANES):
                shift = load(bias[None], 0, column) if len(bias) else splat(0)
                for row in range(first, last):
                    value = load(y, row, column) + shift
                    store(y, row, column, maximum(value, 0) if relu else value)


@Kernel
def _backward(
    part: int, parts: int, dx: Matrix, d_weight: Matrix, d_biases: Vector,
    dy: Matrix, x: Matrix, weight: Matrix, relu_output: Matrix, scratch: Matrix,
) -> None:  # fmt: skip
    d_weight, d_bias, scratch = (
        own_rows(part, parts, d_weight),
        d_biases[None, part * dy.shape[1] : (part + 1) * dy.shape[1]],
        own_rows(part, parts, scratch),
    )
    fill(d_bias, 0)
    start, stop = share(part, parts, len(x))
    if start == stop:
        fill(d_weight, 0)
    for first in range(start, stop, _ROWS):
        last = min(first + _ROWS, stop)
        gradient = scratch[: last - first] if len(relu_output) else dy[first:last]
        for column in range(0, dy.shape[1], LANES):
            summed = splat(0)
            for row in range(first, last):
                value = load(dy, row, column)
                if len(relu_output):
                    value = if_greater(load(relu_output, row, column), 0, value)
                    store(gradient, row - first, column, value)
                summed += value
            add_to(d_bias, 0, column, summed)
        product(d_weight, gradient.T, x[first:last], first > start)
        if len(dx):
            for k in range(0, dy.shape[1], _DEPTH):
                product(dx[first:last], gradient[:, k : k + _DEPTH], weight[k : k + _DEPTH], k > 0)


class _Linear(Fused):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, relu: bool) -> Tensor:
        x, weight = rows_adjacent(x), rows_adjacent(weight)
        rows, (outputs, inputs) = x.shape[0], weight.shape
        y = empty(rows, outputs)
        ctx.parts = parts_for(rows * inputs * outputs / LANES / 4)
        space = buffers.scratch(ctx.parts * inputs, outputs)
        _forward(ctx.parts, y, x, weight, bias, relu, space)
        ctx.save_for_backward(x, weight, y if relu else None)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, relu_output = ctx.saved_tensors
        parts, (outputs, inputs) = ctx.parts, weight.shape
        needs_dx, _, needs_bias, _ = ctx.needs_input_grad
        dx = empty(*x.shape) if needs_dx else None
        d_weight, d_bias = empty(parts * outputs, inputs), empty(parts * outputs)
        scratch = None if relu_output is None else buffers.scratch(parts * _ROWS, outputs)
        _backward(parts, dx, d_weight, d_bias, rows_adjacent(dy), x, weight, relu_output, scratch)
        return dx, add_parts(d_weight, parts), add_parts(d_bias, parts) if needs_bias else None, None


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, relu: bool = False) -> Tensor:
    return _Linear.apply(x, weight, bias if bias is None else bias.contiguous(), relu)
