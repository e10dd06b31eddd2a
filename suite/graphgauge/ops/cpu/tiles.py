"""Matrix products and transposes of blocks that fit in cache: the arithmetic under every dense kernel."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from graphgauge.ops.cpu import llvm
from graphgauge.ops.cpu.kernel import Matrix, helper, subroutine
from graphgauge.ops.cpu.lanes import store
from graphgauge.ops.cpu.llvm import HAS_AVX512, I64, INTS, LANES, floats

# A tile's sums stay in registers: 24 of AVX-512's 32, and 12 of AVX2's 16.
_WIDEST = 4 if HAS_AVX512 else 2
PANEL = _WIDEST * LANES


def _tile_heights(vectors: int) -> tuple[int, ...]:
    return (6, 4) if vectors == _WIDEST else (8, 4)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


def _emit_tile(
    builder: Any, matrices: list[llvm.Matrix], row: Any, column: Any, add: Any, height: int, vectors: int
) -> None:
    out, a, b = matrices
    columns = [builder.add(column, I64(vector * LANES)) for vector in range(vectors)]
    last_count = builder.sub(out.columns, columns[-1])
    # Rows past the end repeat the last one and are not stored.
    rows = [_smaller(builder, builder.add(row, I64(i)), builder.sub(out.rows, I64(1))) for i in range(height)]
    sums = [[cgutils.alloca_once_value(builder, floats(0)) for _ in columns] for _ in rows]

    for masked in llvm.branch_on_mask(builder, last_count):
        counts = [None] * (vectors - 1) + [last_count if masked else None]
        with cgutils.for_range(builder, a.columns) as loop:
            b_row = [llvm.load(builder, b.at(loop.index, c), n) for c, n in zip(columns, counts, strict=True)]
            for a_row, row_sums in zip(rows, sums, strict=True):
                factor = llvm.broadcast(builder, builder.load(a.at(a_row, loop.index, a.column_bytes)))
                for lanes, total in zip(b_row, row_sums, strict=True):
                    builder.store(llvm.fma(builder, factor, lanes, builder.load(total)), total)

        for i, row_sums in enumerate(sums):
            with builder.if_then(builder.icmp_signed("<", builder.add(row, I64(i)), out.rows), likely=True):
                places = [(out.at(rows[i], c), n) for c, n in zip(columns, counts, strict=True)]
                with builder.if_then(add):
                    for (address, count), total in zip(places, row_sums, strict=True):
                        builder.store(builder.fadd(builder.load(total), llvm.load(builder, address, count)), total)
                for (address, count), total in zip(places, row_sums, strict=True):
                    llvm.store(builder, address, builder.load(total), count)


@intrinsic
def _tile(_: Any, out: Any, a: Any, b: Any, row: Any, column: Any, add: Any) -> Any:
    """Computes the largest tile of the product that starts at (row, column), and returns its height."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        matrices = [llvm.Matrix(context, builder, signature.args[i], values[i]) for i in range(3)]
        row, column, add = values[3:]
        builder.function.attributes.add("noinline")  # a copy at each call would overflow the instruction cache
        columns_left, rows_left = builder.sub(matrices[0].columns, column), builder.sub(matrices[0].rows, row)
        needed = _smaller(builder, builder.sdiv(builder.add(columns_left, I64(LANES - 1)), I64(LANES)), I64(_WIDEST))
        done = cgutils.alloca_once_value(builder, I64(0))
        for vectors in range(1, _WIDEST + 1):
            tall, short = _tile_heights(vectors)
            with (
                builder.if_then(builder.icmp_signed("==", needed, I64(vectors))),
                builder.if_else(builder.icmp_signed(">", rows_left, I64(short))) as branches,
            ):
                for branch, height in zip(branches, (tall, short), strict=True):
                    with branch:
                        _emit_tile(builder, matrices, row, column, add, height, vectors)
                        builder.store(I64(height), done)
        return builder.load(done)

    return types.int64(out, a, b, types.int64, types.int64, types.boolean), generate


@subroutine
def product(out: Matrix, a: Matrix, b: Matrix, add: bool) -> None:
    """out = a @ b, or out += a @ b. Only `a` may be a transposed view."""
    for column in range(0, out.shape[1], PANEL):
        row = 0
        while row < out.shape[0]:
            row += _tile(out, a, b, row, column, add)


@intrinsic
def _transpose_square(_: Any, out: Any, x: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, x = (llvm.Matrix(context, builder, signature.args[i], values[i]) for i in range(2))
        row, column = values[2:]

        def span(matrix: llvm.Matrix, row: Any, column: Any) -> tuple[Any, Any]:
            count = builder.select(
                builder.icmp_signed("<", row, matrix.rows), builder.sub(matrix.columns, column), I64(0)
            )
            return matrix.at(row, column), count

        square = [llvm.load(builder, *span(x, builder.add(row, I64(i)), column)) for i in range(LANES)]
        half = LANES // 2
        zips = [[start + i // 2 + i % 2 * LANES for i in range(LANES)] for start in (0, half)]
        # Interleaving the top half with the bottom half, log2(LANES) times over, transposes.
        for _ in range(LANES.bit_length() - 1):
            square = [
                builder.shuffle_vector(square[i], square[i + half], ir.Constant(INTS, order))
                for i in range(half)
                for order in zips
            ]
        for i, lanes in enumerate(square):
            address, count = span(out, builder.add(column, I64(i)), row)
            llvm.store(builder, address, lanes, count)

    return types.void(out, x, types.int64, types.int64), generate


@subroutine
def transpose(out: Matrix, x: Matrix) -> None:
    """out = x.T. A larger `out` is filled up with zeros; a smaller one takes what fits."""
    for row in range(0, out.shape[1], LANES):
        for column in range(0, out.shape[0], LANES):
            _transpose_square(out, x, row, column)


@helper
def fill(out: Matrix, value: float) -> None:
    for row in range(out.shape[0]):
        for column in range(0, out.shape[1], LANES):
            store(out, row, column, value)


@helper
def whole_vectors(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


LOWEST = float(np.finfo(np.float32).min)
