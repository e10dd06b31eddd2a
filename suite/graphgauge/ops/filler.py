"""Telling batch norm, the one op that looks across graphs, which rows of a filled batch are real.

Filler comes last in every tensor, so a count is enough. Tensors are told apart by their lengths.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor

_filled: list[dict[int, Tensor] | None] = [None]


@contextmanager
def filler(real: dict[int, Tensor] | None) -> Iterator[None]:
    """`real` maps each length to its count of real rows, on the device. No length may be a multiple of the first."""
    _filled.append(real)
    try:
        yield
    finally:
        _filled.pop()


def is_filled() -> bool:
    return _filled[-1] is not None


def real_rows(length: int) -> Tensor | None:
    """None outside `filler`. A multiple of the first length has so many rows for each of the first's."""
    if (real := _filled[-1]) is None:
        return None
    if length in real:
        return real[length]
    first = next(iter(real))
    if length % first:
        raise ValueError(f"the filler in a tensor of {length} rows is unknown")
    return real[first] * (length // first)
