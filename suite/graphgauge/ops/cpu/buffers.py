"""Uninitialised float32 memory for the kernels to write into."""

import functools
import math
import threading
import weakref

import numpy as np
import torch

_LARGE = 2**18  # elements
_CACHE_LINE = 64


class Recycler:
    """Lends blocks of `least` bytes or more that are no longer used: fresh pages cost as much as the work on them."""

    def __init__(self) -> None:
        self.least = math.inf  # off, since a user's own process would never get the memory back
        self._idle: list[np.ndarray] = []  # oldest first
        self._lock = threading.Lock()

    def take(self, size: int) -> np.ndarray:
        if size < self.least:
            return np.empty(size, np.uint8)
        with self._lock:
            block = self._block(size)
        # Through a memoryview, or views would refer to the block itself, and outlive the loan.
        loan = np.frombuffer(block.data, np.uint8)
        weakref.finalize(loan, self._idle.append, block)
        return loan

    def _block(self, size: int) -> np.ndarray:
        for place, block in enumerate(self._idle):
            if len(block) == size:
                return self._idle.pop(place)
        released = 0
        while self._idle and released < size:  # so that idle blocks do not raise the peak
            released += len(self._idle.pop(0))
        return np.empty(size, np.uint8)


recycler = Recycler()


def empty(*shape: int) -> torch.Tensor:
    """Large ones come from NumPy, for two reasons.

    It asks for huge pages, which spare a random gather most of its TLB misses. And glibc cannot fit torch's
    aligned request into the hole that an equal one left, so a heap of them grows to twice what is in use.
    """
    return torch.empty(*shape) if math.prod(shape) < _LARGE else torch.from_numpy(_aligned(shape))


def whole_lines(columns: int) -> int:
    return -(-4 * columns // _CACHE_LINE) * _CACHE_LINE // 4


def scratch(rows: int, columns: int, slot: int = 0) -> np.ndarray:
    """Space for one kernel call, whose rows each start on a cache line. Calls reuse it, so it stays in the cache.

    A call that needs two spaces takes them from different slots.
    """
    return _kept(rows, columns, slot, threading.get_ident())


@functools.lru_cache(maxsize=64)
def _kept(rows: int, columns: int, slot: int, thread: int) -> np.ndarray:
    return _aligned((rows, whole_lines(columns)))[:, :columns]


def _aligned(shape: tuple[int, ...]) -> np.ndarray:
    space = recycler.take(4 * math.prod(shape) + _CACHE_LINE)
    return np.ndarray(shape, np.float32, space, -space.ctypes.data % _CACHE_LINE)
