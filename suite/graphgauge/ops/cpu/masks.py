"""Dropout masks as a hash of (seed, row, column): the backward pass recomputes them, and nothing is stored.

Rows and columns are each scrambled once; an element's bit is a second, cheaper scramble of their XOR.
"""

from typing import Any

import torch
from numba.core import types
from numba.extending import intrinsic

from graphgauge.ops.cpu import llvm
from graphgauge.ops.cpu.llvm import FLOATS, I32, I64, INTS, floats, ints, lanes_type

_MULTIPLIERS = (0x7FEB352D, 0x846CA68B)  # of Chris Wellons's low-bias 32-bit hash


def draw(rate: float) -> tuple[int, int, float]:
    """A fresh mask: its seed, the 32-bit threshold below which a hash is dropped, and the survivors' scale.

    The seed comes from torch's generator, so seeding and activation recomputation work as for any torch op.
    """
    if rate == 0:
        return 0, 0, 1.0
    return int(torch.randint(2**63 - 1, ())), max(1, int(rate * 2**32)), 1 / (1 - rate)


def _multiply_shift_multiply(builder: Any, x: Any, constant: Any) -> Any:
    x = builder.mul(x, constant(_MULTIPLIERS[0]))
    return builder.mul(builder.xor(x, builder.lshr(x, constant(15))), constant(_MULTIPLIERS[1]))


def _scramble(builder: Any, x: Any, constant: Any) -> Any:
    x = _multiply_shift_multiply(builder, builder.xor(x, builder.lshr(x, constant(16))), constant)
    return builder.xor(x, builder.lshr(x, constant(16)))


@intrinsic
def lane_keys(_: Any, seed: Any, first: Any) -> Any:
    """The keys of the positions `first`, `first + 1`, ... along the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = llvm.broadcast(builder, builder.trunc(builder.add(*values), I32))
        return builder.bitcast(_scramble(builder, builder.add(start, llvm.lane_numbers()), ints), FLOATS)

    return lanes_type(types.int64, types.int64), generate


@intrinsic
def kept(_: Any, lanes: Any, keys: Any, seed: Any, row: Any, threshold: Any) -> Any:
    """`lanes`, with zero in the dropped ones."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, keys, seed, row, threshold = values
        row_key = _scramble(builder, builder.trunc(builder.add(builder.lshr(seed, I64(32)), row), I32), I32)
        mixed = builder.xor(builder.bitcast(keys, INTS), llvm.broadcast(builder, row_key))
        bound = llvm.broadcast(builder, builder.trunc(threshold, I32))
        survives = builder.icmp_unsigned(">=", _multiply_shift_multiply(builder, mixed, ints), bound)
        return builder.select(survives, lanes, floats(0))

    return lanes_type(lanes, keys, types.int64, types.int64, types.int64), generate
