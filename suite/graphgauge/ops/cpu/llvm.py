"""LLVM building blocks for vectors of floats, from which `lanes`, `masks` and `tiles` make their intrinsics."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, codegen, config, types
from numba.extending import models, register_model

# NUMBA_CPU_NAME and NUMBA_CPU_FEATURES can stand in for another CPU.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
HAS_AVX512 = "+avx512f" in _FEATURES
LANES = 16 if HAS_AVX512 else 8  # LLVM splits a vector over two registers where they are narrower

F32, I32, I64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
FLOATS, INTS = ir.VectorType(F32, LANES), ir.VectorType(I32, LANES)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="lanes")


lanes_type = LanesType()


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


def floats(value: float) -> Any:
    return ir.Constant(FLOATS, [value] * LANES)


def ints(value: int) -> Any:
    return ir.Constant(INTS, [value] * LANES)


def lane_numbers() -> Any:
    return ir.Constant(INTS, list(range(LANES)))


def call(builder: Any, name: str, result: Any, *arguments: Any, fastmath: tuple[str, ...] = ()) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments, fastmath=fastmath)


def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return call(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, a, b, c)


def broadcast(builder: Any, scalar: Any) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(blank, scalar, I32(0)), blank, ints(0))


def as_lanes(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    """Lanes as they are; a number in every lane."""
    if numba_type == lanes_type:
        return value
    return broadcast(builder, context.cast(builder, value, numba_type, types.float32))


class Matrix:
    """A float32 matrix inside generated code."""

    def __init__(self, context: Any, builder: Any, numba_type: Any, value: Any) -> None:
        # These loops are short and vectorised already. Unrolled, they would spend their time in remainders.
        builder.function.attributes.add("optsize")
        array = context.make_array(numba_type)(context, builder, value)
        self.builder, self.data = builder, array.data
        self.rows, self.columns = cgutils.unpack_tuple(builder, array.shape)
        self.row_bytes, self.column_bytes = cgutils.unpack_tuple(builder, array.strides)

    def at(self, row: Any, column: Any, column_bytes: Any = None) -> Any:
        """The address of an element. Neighbours in a row are adjacent unless `column_bytes` is given."""
        builder = self.builder
        offset = builder.add(builder.mul(row, self.row_bytes), builder.mul(column, column_bytes or I64(4)))
        start = builder.bitcast(self.data, ir.IntType(8).as_pointer())
        return builder.bitcast(builder.gep(start, [offset]), F32.as_pointer())


def load(builder: Any, address: Any, count: Any = None) -> Any:
    """The first `count` lanes from memory, and zero in the rest."""
    address = builder.bitcast(address, FLOATS.as_pointer())
    if count is None:
        return builder.load(address, align=4)
    result = cgutils.alloca_once(builder, FLOATS)
    for masked in branch_on_mask(builder, count):
        if masked:
            name = f"llvm.masked.load.v{LANES}f32.p0"
            builder.store(call(builder, name, FLOATS, address, I32(4), _mask(builder, count), floats(0)), result)
        else:
            builder.store(builder.load(address, align=4), result)
    return builder.load(result)


def store(builder: Any, address: Any, value: Any, count: Any = None) -> None:
    address = builder.bitcast(address, FLOATS.as_pointer())
    for masked in [False] if count is None else branch_on_mask(builder, count):
        if masked:
            name = f"llvm.masked.store.v{LANES}f32.p0"
            call(builder, name, ir.VoidType(), value, address, I32(4), _mask(builder, count))
        else:
            builder.store(value, address, align=4)


def branch_on_mask(builder: Any, count: Any) -> Any:
    """Yields, inside each branch, whether it needs a mask. Only AVX-512 masks for free, and needs no branch."""
    if HAS_AVX512:
        yield True
        return
    with builder.if_else(builder.icmp_signed(">=", count, I64(LANES)), likely=True) as (whole, partial):
        with whole:
            yield False
        with partial:
            yield True


def _mask(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", lane_numbers(), broadcast(builder, builder.trunc(count, I32)))
