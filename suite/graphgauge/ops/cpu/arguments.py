"""A numba array type that takes a tensor, a NumPy array, or None for an empty one, without running any Python.

A molecule-sized step passes some 1,400 tensors to kernels, and `Tensor.numpy` on each was a tenth of its time.
Tensors are read through DLPack's C interface instead, and arrays through the buffer protocol.
"""

import ctypes
from typing import Any

import torch
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import NativeValue, lower_cast, models, register_model, unbox

from graphgauge.ops.cpu.llvm import I32, I64, call

_I8 = ir.IntType(8)
_BYTES, _SIZES = _I8.as_pointer(), I64.as_pointer()
# data, device type and number, dimensions, type code, bits and lanes, shape, strides in elements, offset in bytes
_DL_TENSOR = ir.LiteralStructType([_BYTES, I32, I32, I32, _I8, _I8, ir.IntType(16), _SIZES, _SIZES, I64])
_DL_CPU, _DL_INT, _DL_FLOAT = 1, 0, 2
# buf, obj, len, itemsize, readonly, ndim, format, shape, strides, suboffsets, internal
_PY_BUFFER = ir.LiteralStructType([_BYTES, _BYTES, I64, I64, I32, I32, _BYTES, _SIZES, _SIZES, _SIZES, _BYTES])
_DESCRIBE = "graphgauge_describe_tensor"


def _register_describe() -> None:
    """It is `dltensor_from_py_object_no_sync`: the sixth word of the table, in DLPack 1."""
    open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p)
    capsule = torch.Tensor.__dlpack_c_exchange_api__
    table = open_capsule(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dlpack_exchange_api")
    if (major := ctypes.cast(table, ctypes.POINTER(ctypes.c_uint32))[0]) != 1:
        raise ImportError(f"torch {torch.__version__} has DLPack {major}, and graphgauge's kernels need DLPack 1.")
    binding.add_symbol(_DESCRIBE, table[5])


_register_describe()


class Given(types.Array):
    def __init__(self, array: types.Array) -> None:
        super().__init__(array.dtype, array.ndim, array.layout, name=f"given {array}")


register_model(Given)(models.ArrayModel)
lower_cast(Given, types.Array)(lambda context, builder, given, array, value: value)


@unbox(Given)
def _unbox(kind: Given, value: Any, c: Any) -> NativeValue:
    builder, size, is_float = c.builder, kind.dtype.bitwidth // 8, isinstance(kind.dtype, types.Float)
    array = c.context.make_array(kind)(c.context, builder)  # all zeros, which is an empty one
    fits = cgutils.alloca_once_value(builder, cgutils.true_bit)

    def all_equal(*pairs: tuple[Any, int]) -> Any:
        result = cgutils.true_bit
        for found, wanted in pairs:
            result = builder.and_(result, builder.icmp_signed("==", found, found.type(wanted)))
        return result

    def take(is_right: Any, data: Any, shape: Any, strides: Any, stride_unit: int) -> None:
        builder.store(is_right, fits)
        with builder.if_then(is_right):
            axes = [I32(axis) for axis in range(kind.ndim)]
            sizes = [builder.load(builder.gep(shape, [axis])) for axis in axes]
            steps = [builder.mul(builder.load(builder.gep(strides, [axis])), I64(stride_unit)) for axis in axes]
            items = I64(1)
            for length, step in reversed(list(zip(sizes, steps, strict=True))):
                if kind.layout == "C":
                    is_packed = builder.icmp_signed("==", step, builder.mul(items, I64(size)))
                    is_packed = builder.or_(is_packed, builder.icmp_signed("<", builder.mul(length, items), I64(2)))
                    builder.store(
                        builder.and_(builder.load(fits), builder.or_(is_packed, all_equal((length, 1)))), fits
                    )
                items = builder.mul(items, length)
            array.data, array.itemsize, array.nitems = builder.bitcast(data, array.data.type), I64(size), items
            array.shape, array.strides = cgutils.pack_array(builder, sizes), cgutils.pack_array(builder, steps)

    def fields(place: Any) -> list[Any]:
        return [builder.extract_value(builder.load(place), n) for n in range(len(place.type.pointee))]

    with builder.if_then(builder.icmp_unsigned("!=", value, c.pyapi.borrow_none())):
        has_buffer = cgutils.is_not_null(builder, call(builder, "PyObject_CheckBuffer", I32, value))
        with builder.if_else(has_buffer) as (as_array, as_tensor):
            with as_array:
                room = c.pyapi.alloca_buffer()
                builder.store(all_equal((c.pyapi.get_buffer(value, room), 0)), fits)
                with builder.if_then(builder.load(fits)):
                    data, _, _, itemsize, _, ndim, code, shape, strides, *_ = fields(
                        builder.bitcast(room, _PY_BUFFER.as_pointer())
                    )
                    letter = builder.load(code)
                    holds_floats = builder.or_(all_equal((letter, ord("f"))), all_equal((letter, ord("d"))))
                    take(
                        all_equal((itemsize, size), (ndim, kind.ndim), (holds_floats, is_float)),
                        data,
                        shape,
                        strides,
                        1,
                    )
                    c.pyapi.release_buffer(room)  # the caller holds the array throughout
            with as_tensor:
                room = cgutils.alloca_once(builder, _DL_TENSOR, zfill=True)
                status = call(builder, _DESCRIBE, I32, value, room)
                data, device, _, ndim, code, bits, _, shape, strides, offset = fields(room)
                wanted = (
                    (device, _DL_CPU),
                    (ndim, kind.ndim),
                    (code, _DL_FLOAT if is_float else _DL_INT),
                    (bits, 8 * size),
                )
                take(all_equal((status, 0), *wanted), builder.gep(data, [offset]), shape, strides, size)
    has_failed = builder.not_(builder.load(fits))
    with builder.if_then(has_failed, likely=False):
        c.pyapi.err_set_string("PyExc_TypeError", f"a kernel's argument is not the {kind}")
    return NativeValue(array._getvalue(), is_error=has_failed)
