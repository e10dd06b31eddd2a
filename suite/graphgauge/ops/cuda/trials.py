"""Trying a kernel against its op's plain definition, before its first use on a device and a class of shapes.

The trial is a small problem with the call's own widths and options, so it compiles the very code that will run.
A kernel that fails, or does not compile on this card, gives way to the plain definition.
"""

import functools
import inspect
import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from graphgauge import ops
from graphgauge.data.structure import Edges, Segments
from graphgauge.data.transfer import CPU, on_sync
from graphgauge.ops import dispatch
from graphgauge.ops.cuda.ragged_attention import next_dropout_factors
from graphgauge.ops.cuda.tiles import block_rows
from graphgauge.ops.filler import is_filled

_TOLERANCE = {"float32": 2e-4, "tf32": 2e-2, "bf16": 1e-1}  # of the largest entry
_ROWS_OF_EDGES = ("weights", "scale", "edge_term", "scores")
_TYPES = 3


def _class_of(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.shape[1:]
    if isinstance(value, ops.EdgeVectors):
        return value.types is None
    if isinstance(value, Segments):
        return block_rows(value.longest or 1, 1)
    if isinstance(value, nn.Module):
        return value.training
    return value if isinstance(value, int | float | None) else type(value)


class _Example:
    """Stand-ins for a call's arguments. Each made from the same call has the same numbers."""

    def __init__(self, given: dict[str, Any], device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype, self.random = device, dtype, np.random.default_rng(0)
        self.leaves: list[Tensor] = []
        longest = given["segments"].longest if "qkv" in given and "segments" in given else 9
        self.segments = Segments(np.array([1, {16: 16, 32: 37, 64: 131}[block_rows(longest, 1)], 5]), device)
        nodes = self.segments.rows
        ends = self.random.integers(nodes - 1, size=(2, 160))  # the last node has no edge
        ends[0, :70], ends[1, -70:] = 1, 2  # hubs
        self.edges = Edges.sorted(torch.from_numpy(ends[0]), torch.from_numpy(ends[1]), nodes)[0].to(device)
        self.arguments = {name: self._stand_in(name, value) for name, value in given.items()}

    def _leaf(self, *shape: int) -> Tensor:
        values = torch.from_numpy(self.random.standard_normal(shape, np.float32))
        self.leaves.append(values.to(self.device, self.dtype).requires_grad_())
        return self.leaves[-1]

    def _stand_in(self, name: str, value: Any) -> Any:
        edges, segments = self.edges, self.segments
        if isinstance(value, Edges | Segments):
            return edges if isinstance(value, Edges) else segments
        if isinstance(value, ops.EdgeVectors):
            types = None if value.types is None else edges.senders % _TYPES
            return ops.EdgeVectors(self._leaf(len(edges) if types is None else _TYPES, value.table.shape[1]), types)
        if isinstance(value, ops.PairBias):
            return ops.PairBias(self._leaf(segments.pair_count, value.values.shape[1]), segments)
        if isinstance(value, ops.PathSteps):
            return _ladder(segments.rows, self.dtype).to(self.device)
        if isinstance(value, nn.BatchNorm1d):
            norm = nn.BatchNorm1d(value.num_features, value.eps).to(self.device, self.dtype).train(value.training)
            del norm.weight, norm.bias
            norm.weight, norm.bias = self._leaf(value.num_features), self._leaf(value.num_features)  # type: ignore[assignment]
            return norm
        if not isinstance(value, Tensor):
            return value
        if name == "rows":
            return torch.arange(5 * segments.rows, device=self.device) % segments.rows
        if name == "projection":
            return value.detach().to(self.device, self.dtype)
        rows = len(edges) if name in _ROWS_OF_EDGES else segments.pair_count if name == "gain_and_shift" else None
        leaf = self._leaf(rows or segments.rows, value.shape[1])
        return leaf.sigmoid() if name == "scale" else leaf

    def results(self, function: Callable[..., Any]) -> list[Tensor]:
        """The outputs, a norm's running statistics, and all gradients."""
        real = {self.segments.rows: torch.tensor(self.segments.rows - 3, device=self.device)}
        with ops.filler(real if is_filled() else None):
            out = function(**self.arguments)
        outputs = list(out) if isinstance(out, tuple) else [out[:-3] if "norm" in self.arguments else out]
        upstream = [torch.from_numpy(self.random.standard_normal(x.shape, np.float32)).to(x) for x in outputs]
        norm = self.arguments.get("norm")
        running = [] if norm is None else [norm.running_mean, norm.running_var]
        return [*outputs, *running, *torch.autograd.grad(outputs, self.leaves, upstream)]


def _ladder(nodes: int, dtype: torch.dtype) -> ops.PathSteps:
    """For each node, the paths from a corner of a square with a tail."""
    first = 5 * torch.arange(nodes, dtype=torch.int32)[:, None]
    pair, previous = (
        (first + torch.tensor(x, dtype=torch.int32)).flatten() for x in ([1, 2, 3, 3, 4], [0, 0, 1, 2, 3])
    )
    share, hops = torch.tensor([1, 1, 0.25, 0.75, 1], dtype=dtype), torch.tensor([0, 1, 1, 2, 3])
    return ops.PathSteps(pair, previous, pair, share.repeat(nodes), 5 * torch.arange(nodes + 1), hops.repeat(nodes))


def _attention_with_factors(
    factors: Tensor, qkv: Tensor, segments: Segments, heads: int, bias: ops.PairBias | None = None, dropout: float = 0.0
) -> Tensor:
    """The plain definition, but with given dropout factors."""
    (queries, keys, values), pairs = qkv.chunk(3, dim=1), segments.pairs
    products = (queries[pairs.receivers] * keys[pairs.senders]).unflatten(1, (heads, -1))
    scores = products.sum(2) * products.shape[2] ** -0.5 + (0 if bias is None else bias.values)
    return ops.propagate(values, pairs, ops.edge_softmax(scores, pairs) * factors)


def largest_error(kernel: Callable[..., Any], given: dict[str, Any], device: torch.device) -> float:
    """Over the outputs and gradients, against float64 on the CPU, as a share of each one's largest entry."""
    plain = getattr(ops, kernel.__name__)
    if kernel.__name__ == "sparse_attention":
        given = given | {"dropout": 0.0}  # its dropout is torch's own
    example, devices = _Example(given, device, torch.float32), [] if device == CPU else [device]
    if given.get("dropout"):
        with torch.random.fork_rng(devices):
            factors = next_dropout_factors(example.segments, given["heads"], given["dropout"])
        plain = functools.partial(_attention_with_factors, factors.cpu())
    with torch.random.fork_rng(devices), torch.enable_grad():
        found = example.results(kernel)
        with ops.backend("reference"):
            expected = _Example(given, CPU, torch.float64).results(plain)
    errors = [(a.cpu() - b).abs().max() / b.abs().max().clamp(min=1) for a, b in zip(found, expected, strict=True)]
    return torch.stack(errors).max().item()


def _passes(kernel: Callable[..., Any], given: dict[str, Any], device: torch.device) -> bool:
    try:
        # A layer that is being recomputed must not count the trial's saved tensors as its own.
        with on_sync(device, "default"), torch.autograd.graph.saved_tensors_hooks(Tensor.detach, lambda x: x):
            if (error := largest_error(kernel, given, device)) <= _TOLERANCE[dispatch.precision()]:
                return True
        reason = f"it is off by {error:.2g}"
    except torch.OutOfMemoryError:
        raise
    except Exception as failure:  # a compiler can fail in any way
        reason = f"{type(failure).__name__}: {failure}"
    logging.getLogger(__name__).warning("%s runs unfused, since its kernel failed a trial: %s", kernel.__name__, reason)
    return False


def tried_first(kernel: Callable[..., Any]) -> Callable[..., Any]:
    names = list(inspect.signature(kernel).parameters)

    def guarded(*args: Any, **kwargs: Any) -> Any:
        given, device = dict(zip(names, args, strict=False)) | kwargs, args[0].device
        key = kernel.__name__, device, dispatch.precision(), is_filled(), *given, *map(_class_of, given.values())
        if key not in dispatch.trials:
            dispatch.trials[key] = _passes(kernel, given, device)
        return kernel(*args, **kwargs) if dispatch.trials[key] else NotImplemented

    return guarded
