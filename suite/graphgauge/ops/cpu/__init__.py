"""Fused CPU kernels, written in numba. Each function here has the signature of the op that it replaces."""

from collections.abc import Callable
from typing import Any

from graphgauge.ops.cpu import (
    aggregations,
    batch_norm,
    gated,
    linear,
    linear_attention,
    pairs,
    ragged_attention,
    rowwise,
    sparse,
    sparse_attention,
)
from graphgauge.ops.cpu.kernel import ALL_KERNELS

_FUSED: list[Callable[..., Any]] = [
    aggregations.message_max,
    aggregations.relu_sum,
    batch_norm.batch_norm,
    gated.gated_mean,
    linear_attention.linear_attention,
    pairs.grit_pairs,
    pairs.path_sums,
    ragged_attention.ragged_attention,
    rowwise.dropout,
    rowwise.embed,
    rowwise.gelu,
    sparse.edge_softmax,
    sparse.propagate,
    sparse_attention.sparse_attention,
    *([linear.linear] if linear.BEATS_TORCH else []),
]
KERNELS = {function.__name__: function for function in _FUSED}


def compile_all(part: int = 0, parts: int = 1) -> None:
    """Loads this part's share of the kernels from disk, compiling those that are not there yet."""
    for kernel in ALL_KERNELS[part::parts]:
        _ = kernel.compiled
