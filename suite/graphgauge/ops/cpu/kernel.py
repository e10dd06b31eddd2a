"""Compiling kernels, keeping them on disk, and running them on torch's number of threads.

A kernel is a function `f(part, parts, ...)` that does its share of the work. Shares depend on sizes and the
thread count alone, so results are repeatable. Plain threads run them: numba's own pool can reset torch's.
"""

import functools
import inspect
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar, get_args

import llvmlite.binding as llvm
import numba
import numpy as np
import torch
from numba import types
from numba.core.caching import UserProvidedCacheLocator

from graphgauge.files import cache_folder
from graphgauge.identity import digest, source_digest
from graphgauge.ops.cpu.arguments import Given

# The elements of a row are adjacent; the rows need not be. An empty array stands for an absent one.
Matrix = Annotated[np.ndarray, types.float32[:, :]]
Vector = Annotated[np.ndarray, types.float32[::1]]
Doubles = Annotated[np.ndarray, types.float64[::1]]
Index = Annotated[np.ndarray, types.int64[::1]]
ShortIndex = Annotated[np.ndarray, types.int32[::1]]
IndexMatrix = Annotated[np.ndarray, types.int64[:, ::1]]

_SCALARS = {int: types.int64, float: types.float32, bool: types.boolean}
# Without numba's runtime, taking a view costs no reference count. Kernels get their scratch space passed in.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}
# Vector operations that make a thread worth waking: about a fifth of a millisecond.
_GRAIN = 400_000

# Unlike machines may share the cache, and numba's index is not safe against their writing at once.
_PROCESSOR = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _signature(function: Callable[..., Any]) -> tuple[Any, ...]:
    annotations = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
    return tuple(_SCALARS.get(annotation) or get_args(annotation)[1] for annotation in annotations)


class _AnyCopy(UserProvidedCacheLocator):
    """Ignores where the source lies and when it was written, so that a fresh checkout compiles nothing anew."""

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        return "compiled"

    def get_source_stamp(self) -> int:
        return 0


@contextmanager
def _own_cache(function: Callable[..., Any]) -> Iterator[None]:
    """numba only notices edits to a function's own file, so the folder is named after all the source it can call."""
    package = "/".join(function.__module__.split(".")[1:-1])
    before = numba.config.CACHE_DIR, numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}._AnyCopy"
    numba.config.CACHE_DIR = str(cache_folder() / "kernels" / digest(source_digest("ops/cpu", package), _PROCESSOR))
    try:
        yield
    finally:
        numba.config.CACHE_DIR, numba.config.CACHE_LOCATOR_CLASSES = before


def helper(function: _Function) -> _Function:
    """A small function for kernels to call."""
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)


def view_helper(function: _Function) -> _Function:
    """A helper that returns views. Without numba's runtime it can do so only by being inlined early."""
    return numba.njit(**_OPTIONS, inline="always")(function)


def subroutine(function: _Function) -> _Function:
    """A large function for kernels to call, compiled once for its annotated types, whatever views it is given."""
    compiled = numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=False)(function)
    signature = _signature(function)
    for_types = compiled.get_call_template
    compiled.get_call_template = lambda args, keywords: for_types(signature, keywords)
    return compiled


class Kernel:
    """Called as `kernel(parts, *arguments)`, with tensors for arrays and None for absent ones."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        ALL_KERNELS.append(self)

    @functools.cached_property
    def compiled(self) -> Callable[..., None]:
        """The entry point itself, since `Given` checks its own arguments."""
        signature = tuple(Given(kind) if isinstance(kind, types.Array) else kind for kind in _signature(self.function))
        with _own_cache(self.function):
            self._owner = numba.njit(cache=True, **_OPTIONS)(self.function)
            return self._owner.compile(signature)

    def __call__(self, parts: int, *arguments: Any) -> None:
        run = self.compiled
        if parts == 1:
            return run(0, 1, *arguments)
        others = [_pool(os.getpid()).submit(run, part, parts, *arguments) for part in range(1, parts)]
        run(0, parts, *arguments)
        for other in others:
            other.result()
        return None


ALL_KERNELS: list[Kernel] = []


class Fused(torch.autograd.Function):
    """Without the wrapper for `torch.func`, which kernels do not support and which costs as much as a small one."""

    def __init_subclass__(cls) -> None:
        cls.apply = super(torch.autograd.Function, cls).apply  # type: ignore[method-assign, misc]


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count())


def parts_for(work: float) -> int:
    """How many threads to use for about this many vector operations."""
    return max(1, min(torch.get_num_threads(), int(work // _GRAIN)))


def rows_adjacent(x: torch.Tensor) -> torch.Tensor:
    """`x` in a layout that is a valid `Matrix`."""
    return x if x.stride(1) == 1 else x.contiguous()


@helper
def share(part: int, parts: int, count: int) -> tuple[int, int]:
    """This part's run of `count` equal items."""
    return count * part // parts, count * (part + 1) // parts


@helper
def first_beyond(ptr: Index, goal: int) -> int:
    """The first segment before which there are at least `goal` segments and items together."""
    low, high = 0, len(ptr) - 1
    while low < high:
        middle = (low + high) // 2
        if ptr[middle] + middle < goal:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def share_by_size(part: int, parts: int, ptr: Index) -> tuple[int, int]:
    """This part's run of segments, chosen so that the parts hold about as many items each."""
    start, stop = share(part, parts, ptr[-1] + len(ptr) - 1)
    return first_beyond(ptr, start), first_beyond(ptr, stop)


@view_helper
def own_rows(part: int, parts: int, matrix: Matrix) -> Matrix:
    """This part's equal share of a matrix's rows, as of scratch space or partial sums."""
    start, stop = share(part, parts, len(matrix))
    return matrix[start:stop]


def add_parts(partial: torch.Tensor, parts: int) -> torch.Tensor:
    """The total of partial sums that are stacked, one part under another."""
    return partial if parts == 1 else partial.unflatten(0, (parts, -1)).sum(0)
