"""An explicit vector of LANES floats for numba, whose auto-vectoriser does poorly on short rows.

Lanes add, subtract, multiply and divide, with each other or with numbers. Loads and stores stop at the end
of the row, so any width works.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload

from graphgauge.ops.cpu import llvm
from graphgauge.ops.cpu.llvm import F32, FLOATS, I32, I64, INTS, LANES, floats, ints, lanes_type

Lanes = Any


def _lanewise(emit: Callable[..., Any]) -> Any:
    """An intrinsic over one to three lanes or numbers, from a function that emits its LLVM."""

    def typed(*operands: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            return emit(builder, *(llvm.as_lanes(context, builder, value, kind) for value, kind in pairs))

        return lanes_type(*operands), generate

    # numba reads an intrinsic's arity from its signature.
    by_arity = [lambda _, a: typed(a), lambda _, a, b: typed(a, b), lambda _, a, b, c: typed(a, b, c)]
    return intrinsic(by_arity[emit.__code__.co_argcount - 2])


def _define_operator(instruction: str, *symbols: Any) -> None:
    # `contract` lets a multiply and an add become one fused instruction, and allows nothing else.
    function = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    for symbol in symbols:
        overload(symbol, jit_options={"_nrt": False})(
            lambda a, b: (lambda a, b: function(a, b)) if lanes_type in (a, b) else None
        )


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv, operator.itruediv)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), b, a)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), b, a)


def _exp(builder: Any, x: Any) -> Any:
    """2^n * 2^f, for the integer n nearest to x / ln 2. Good to about two units in the last place."""
    power = _smaller(builder, builder.fmul(x, floats(1 / math.log(2))), floats(126))
    rounder = floats(1.5 * 2**23 + 127)  # adding it leaves the biased exponent in the lowest bits
    shifted = builder.fadd(power, rounder)
    fraction = builder.fsub(power, builder.fsub(shifted, rounder))
    series = floats(math.log(2) ** 6 / math.factorial(6))
    for order in range(5, -1, -1):
        series = llvm.fma(builder, series, fraction, floats(math.log(2) ** order / math.factorial(order)))
    whole = builder.bitcast(builder.shl(builder.bitcast(shifted, INTS), ints(23)), FLOATS)
    # Exactly zero well before the subnormal range, where later products would slow to a crawl.
    return builder.select(builder.fcmp_ordered("<", power, floats(-90)), floats(0), builder.fmul(series, whole))


splat = _lanewise(lambda builder, x: x)
exp = _lanewise(_exp)
sqrt = _lanewise(lambda builder, x: llvm.call(builder, f"llvm.sqrt.v{LANES}f32", FLOATS, x))
magnitude = _lanewise(lambda builder, x: llvm.call(builder, f"llvm.fabs.v{LANES}f32", FLOATS, x))
with_sign_of = _lanewise(lambda builder, x, y: llvm.call(builder, f"llvm.copysign.v{LANES}f32", FLOATS, x, y))
# These two keep a NaN in their first argument, so that a diverged run stays visibly diverged.
maximum = _lanewise(_larger)
minimum = _lanewise(_smaller)
# The third argument where the first two compare so, and zero elsewhere.
if_greater = _lanewise(lambda builder, a, b, x: builder.select(builder.fcmp_ordered(">", a, b), x, floats(0)))
if_equal = _lanewise(lambda builder, a, b, x: builder.select(builder.fcmp_ordered("==", a, b), x, floats(0)))


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        return llvm.call(builder, name, F32, F32(-0.0), values[0], fastmath=("reassoc",))

    return types.float32(lanes), generate


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return llvm.call(builder, f"llvm.vector.reduce.fmax.v{LANES}f32", F32, values[0])

    return types.float32(lanes), generate


def _place(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """The address that (matrix, row, column) names, and how many elements the row has left."""
    matrix = llvm.Matrix(context, builder, signature.args[0], values[0])
    return matrix.at(values[1], values[2]), builder.sub(matrix.columns, values[2])


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + LANES], with zeros past the end of the row."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return llvm.load(builder, *_place(context, builder, signature, values))

    return lanes_type(matrix, types.int64, types.int64), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, count = _place(context, builder, signature, values)
        llvm.store(builder, address, llvm.as_lanes(context, builder, values[3], lanes), count)

    return types.void(matrix, types.int64, types.int64, lanes), generate


@intrinsic
def add_to(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, count = _place(context, builder, signature, values)
        summed = builder.fadd(llvm.load(builder, address, count), values[3], flags=("contract",))
        llvm.store(builder, address, summed, count)

    return types.void(matrix, types.int64, types.int64, lanes), generate


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any) -> Any:
    """Starts loading a row into the cache. It never faults, so the matrix may be absent."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        matrix = llvm.Matrix(context, builder, signature.args[0], values[0])
        with cgutils.for_range_slice(builder, I64(0), matrix.columns, I64(16)) as (column, _):
            llvm.call(builder, "llvm.prefetch.p0", ir.VoidType(), matrix.at(values[1], column), I32(0), I32(3), I32(1))

    return types.void(matrix, types.int64), generate
