"""Activation recomputation: each layer keeps only its input, and runs again during the backward pass."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from graphgauge.models.base import Context
from graphgauge.ops import PairBias


def recompute_each(layers: nn.ModuleList) -> None:
    for layer in layers:
        layer.forward = partial(_recomputed, layer, layer.forward)


def _fresh(argument: Any) -> Any:
    """Both runs of a layer must start alike, but a layer writes to its context and fills a bias's cached layouts."""
    if isinstance(argument, Context):
        return dataclasses.replace(argument, pair_bias=_fresh(argument.pair_bias))
    return dataclasses.replace(argument) if isinstance(argument, PairBias) else argument


@contextmanager
def _statistics_frozen(layer: nn.Module) -> Iterator[None]:
    """Or the second run would count the batch twice in the running statistics."""
    momenta = {norm: norm.momentum for norm in layer.modules() if isinstance(norm, nn.BatchNorm1d)}
    try:
        for norm in momenta:
            norm.momentum = 0.0
        yield
    finally:
        for norm, momentum in momenta.items():
            norm.momentum = momentum


def _recomputed(layer: nn.Module, forward: Callable[..., Any], *arguments: Any) -> Any:
    if not torch.is_grad_enabled():
        return forward(*arguments)

    def run(*at_entry: Any) -> tuple[Any, list[Any]]:
        own = [_fresh(argument) for argument in at_entry]
        return forward(*own), own

    def contexts() -> tuple[Any, Any]:
        return nullcontext(), _statistics_frozen(layer)

    result, at_exit = checkpoint(run, *map(_fresh, arguments), use_reentrant=False, context_fn=contexts)
    for argument, changed in zip(arguments, at_exit, strict=True):
        if isinstance(argument, Context):
            vars(argument).update(vars(changed), pair_bias=argument.pair_bias)
    return result
