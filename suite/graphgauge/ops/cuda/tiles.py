"""What the two attentions within graphs share: tiles of one graph's rows in one head, and their products."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from graphgauge.ops.dispatch import precision

_LARGEST_HEAD = 128


def require_small(head_size: int) -> None:
    """It fails the kernel's trial, so the plain definition runs instead."""
    if head_size > _LARGEST_HEAD:
        raise ValueError(f"heads of over {_LARGEST_HEAD} columns do not fit in the registers")


def padded_size(head_size: int) -> int:
    return max(16, triton.next_power_of_2(head_size))


def block_rows(longest: int, head_size: int) -> int:
    """Wider heads take smaller blocks, or the tiles would spill out of the registers."""
    return 16 if longest <= 16 or head_size > 64 else 32 if longest <= 128 or head_size > 32 else 64


def product_kind(x: Tensor) -> str:
    """For float32, three TF32 products where the card has them, which are as accurate as one in float32."""
    if precision() != "float32":
        return precision()
    return "tf32x3" if x.is_cuda and torch.cuda.get_device_capability(x.device) >= (8, 0) else "ieee"


@triton.jit
def dot(a: tl.tensor, b: tl.tensor, KIND: tl.constexpr) -> Any:
    return tl.dot(a.to(tl.bfloat16), b.to(tl.bfloat16)) if KIND == "bf16" else tl.dot(a, b, input_precision=KIND)


@triton.jit
def place(starts: tl.tensor, counts: tl.tensor, pieces: tl.tensor, HEADS: tl.constexpr) -> Any:
    """This program's graph, its piece of that graph and its head, and the graph's first row and size."""
    head, rest = tl.program_id(0) % HEADS, tl.program_id(0) // HEADS
    graph = rest // pieces
    return graph, rest % pieces, head, tl.load(starts + graph), tl.load(counts + graph).to(tl.int32)


@triton.jit
def _cells(rows: tl.tensor, count: tl.tensor, STRIDE: tl.constexpr, SIZE: tl.constexpr, PADDED: tl.constexpr) -> Any:
    columns = tl.arange(0, PADDED)[None, :]
    return rows[:, None].to(tl.int64) * STRIDE + columns, (rows < count)[:, None] & (columns < SIZE)


@triton.jit
def load(
    x: tl.tensor, rows: tl.tensor, count: tl.tensor, STRIDE: tl.constexpr, SIZE: tl.constexpr, PADDED: tl.constexpr
) -> Any:
    """[rows, PADDED], with zeros beyond `count` rows and SIZE columns."""
    cells, is_real = _cells(rows, count, STRIDE, SIZE, PADDED)
    return tl.load(x + cells, is_real, 0.0)


@triton.jit
def store(
    x: tl.tensor, tile: tl.tensor, rows: tl.tensor, count: tl.tensor, STRIDE: tl.constexpr, SIZE: tl.constexpr
) -> None:
    cells, is_real = _cells(rows, count, STRIDE, SIZE, tile.shape[1])
    tl.store(x + cells, tile, is_real)
