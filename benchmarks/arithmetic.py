"""The arithmetic limit: a step's matrix products, at the best rate that this CPU reaches."""

import itertools
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from graphgauge import ops
from graphgauge.data.structure import Segments
from graphgauge.ops.cpu import KERNELS


def _product(left: Tensor, right: Tensor, columns: int) -> int:
    """The forward product, and one more for each side that takes a gradient."""
    return 2 * left.numel() * columns * (1 + left.requires_grad + right.requires_grad)


def _linear(x: Tensor, weight: Tensor, *_: Any) -> int:
    return _product(x, weight, len(weight))


def _matmul(left: Tensor, right: Tensor) -> int:
    return _product(left, right, right.shape[-1] * (right.shape[:-2].numel() if left.dim() == 2 else 1))


def _softmax_attention(qkv: Tensor, segments: Segments, *_: Any) -> int:
    """Scores and weighted values, with both gradients of each; no padding and no recomputation."""
    return 2 * 3 * 2 * segments.pair_count * (qkv.shape[1] // 3)


def _linear_attention(qkv: Tensor, segments: Segments, heads: int, projection: Tensor) -> int:
    """Two projections, which take one gradient, and two products of features, which take two."""
    return (2 * 2 + 2 * 3) * 2 * len(qkv) * heads * projection.numel()


def step_flops(forward: Callable[[], object]) -> int:
    """The FLOPs of the products in `forward` and its backward pass, from the shapes of the real calls."""
    counts = []

    def counting(function: Callable[..., Tensor], count: Callable[..., int]) -> Callable[..., Tensor]:
        def counted(*arguments: Any) -> Tensor:
            counts.append(count(*arguments))
            return function(*arguments)

        return counted

    # Attention is counted at its kernels, since layers keep their own reference to the op.
    attentions = {"ragged_attention": _softmax_attention, "linear_attention": _linear_attention}
    with (
        mock.patch.dict(KERNELS, {name: counting(KERNELS[name], count) for name, count in attentions.items()}),
        mock.patch.object(ops, "linear", counting(ops.linear, _linear)),
        mock.patch.object(Tensor, "__matmul__", counting(Tensor.__matmul__, _matmul)),
    ):
        forward()
    return sum(counts)


def best_rate() -> float:
    """Float32 FLOP/s, over several shapes and each library at hand, since none is the fastest on every CPU."""
    products = [torch.nn.functional.linear, ops.linear]
    if torch.backends.mkldnn.is_available():
        products.append(lambda x, weight: torch.nn.functional.linear(x.to_mkldnn(), weight.to_mkldnn()))
    rates = []
    for product, (rows, width) in itertools.product(products, [(4800, 96), (4096, 256), (2048, 1024)]):
        call = partial(product, torch.randn(rows, width), torch.randn(width, width))
        rates.append(2 * rows * width**2 / min(timeit.repeat(call, number=1, repeat=10)))
    return max(rates)
