"""Compiles, without a card, whatever one call of each op would launch: `compile_kernels.py 90` is for sm_90."""

import inspect
import sys
from types import SimpleNamespace
from unittest import mock

import torch
import triton
from triton.backends.compiler import GPUTarget

from gpu.test_kernels import calls
from graphgauge.ops import cuda
from graphgauge.ops.cuda.trials import _Example

SHARED_BYTES = 99 * 1024  # the least that a block gets on any card since Ampere


def compile_instead(kernel, *arguments, grid, warmup, **options):
    compiled = launch(kernel, *arguments, grid=grid, warmup=True, **options)
    assert compiled.asm["cubin"] and compiled.metadata.shared <= SHARED_BYTES
    print(kernel.__name__)


target, launch = GPUTarget("cuda", int(sys.argv[1]), 32), triton.JITFunction.run
triton.runtime.driver.set_active(
    SimpleNamespace(get_current_device=lambda: 0, get_current_stream=lambda _: 0, get_current_target=lambda: target)
)
with (
    mock.patch.object(triton.JITFunction, "run", compile_instead),
    mock.patch.object(cuda.ragged_attention, "product_kind", lambda x: "tf32x3"),
    mock.patch.object(cuda.linear_attention, "product_kind", lambda x: "tf32x3"),
):
    for name, arguments in calls().items():
        given = inspect.signature(cuda.UNTRIED[name]).bind(*arguments).arguments
        _Example(given, torch.device("cpu"), torch.float32).results(cuda.UNTRIED[name])
