"""Choosing, at each call, between an op's plain definition and a fused kernel."""

import functools
import importlib
import importlib.util
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, ParamSpec, TypeVar

import torch

from graphgauge.config.gpu import Precision
from graphgauge.ops import shapes

Backend = Literal["fused", "reference"]

# For each kind of device, the library that its kernels need and their module. A module has KERNELS, a map from
# an op's name to a function with the op's signature, which may decline a call by returning NotImplemented.
_KERNEL_MODULES = {"cpu": ("numba", "graphgauge.ops.cpu"), "cuda": ("triton", "graphgauge.ops.cuda")}


@dataclass
class _Choice:
    backend: Backend = "fused"
    precision: Precision = "float32"
    used: dict[str, str] = field(default_factory=dict)


# Not a context variable: autograd recomputes activations on threads of its own.
_choices = [_Choice()]
# The shape classes on which a GPU's kernels have been tried, and whether each passed.
trials: dict[tuple[Any, ...], bool] = {}


@contextmanager
def backend(name: Backend, precision: Precision = "float32") -> Iterator[dict[str, str]]:
    """Runs ops on this back end. Yields a map, filled as they run, from each op to what it really ran on.

    An op is `fused` there only if every call of it was.
    """
    _choices.append(_Choice(name, precision))
    try:
        yield _choices[-1].used
    finally:
        _choices.pop()


def precision() -> Precision:
    """Of the operands of matrix products. Sums and states are always float32."""
    return _choices[-1].precision


@functools.cache
def _kernels(device: torch.device, dtype: torch.dtype) -> dict[str, Callable[..., Any]]:
    if device.type not in _KERNEL_MODULES or dtype != torch.float32:
        return {}
    library, module = _KERNEL_MODULES[device.type]
    return importlib.import_module(module).KERNELS if importlib.util.find_spec(library) else {}


_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def op(definition: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Marks the plain-torch definition of an op. Its first argument decides the device."""
    name = definition.__name__
    check_shapes = getattr(shapes, name, None)

    @functools.wraps(definition)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        choice = _choices[-1]
        if choice.backend == "fused" and (kernel := _kernels(args[0].device, args[0].dtype).get(name)):
            if check_shapes:
                check_shapes(*args, **kwargs)
            if (result := kernel(*args, **kwargs)) is not NotImplemented:
                choice.used.setdefault(name, "fused")
                return result
        choice.used[name] = "reference"
        return definition(*args, **kwargs)

    return dispatch
