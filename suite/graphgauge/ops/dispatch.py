"""Choosing, at each call, between an op's plain definition and a fused kernel."""

import functools
import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, ParamSpec, TypeVar

import torch

Backend = Literal["fused", "reference"]

# Each of these modules has KERNELS, a map from an op's name to a function with the op's signature.
_KERNEL_MODULES = {"cpu": "graphgauge.ops.cpu"}


@dataclass
class _Choice:
    backend: Backend = "fused"
    used: dict[str, str] = field(default_factory=dict)


# Not a context variable: autograd recomputes activations on threads of its own.
_choices = [_Choice()]


@contextmanager
def backend(name: Backend) -> Iterator[dict[str, str]]:
    """Runs ops on this back end. Yields a map, filled as they run, from each op to what it really ran on."""
    _choices.append(_Choice(name))
    try:
        yield _choices[-1].used
    finally:
        _choices.pop()


@functools.cache
def _kernels(device: torch.device, dtype: torch.dtype) -> dict[str, Callable[..., Any]]:
    module = _KERNEL_MODULES.get(device.type)
    return importlib.import_module(module).KERNELS if module and dtype == torch.float32 else {}


_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def op(definition: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Marks the plain-torch definition of an op. Its first argument decides the device."""
    name = definition.__name__

    @functools.wraps(definition)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        choice = _choices[-1]
        kernel = _kernels(args[0].device, args[0].dtype).get(name) if choice.backend == "fused" else None
        choice.used[name] = "fused" if kernel else "reference"
        return (kernel or definition)(*args, **kwargs)

    return dispatch
