"""Ops on the rows of a matrix: linear maps, embeddings, batch norm, GELU and dropout."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphgauge.ops.dispatch import op, precision
from graphgauge.ops.filler import real_rows


@op
def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, relu: bool = False) -> Tensor:
    """`x` is [rows, inputs] and `weight` [outputs, inputs]."""
    if precision() == "bf16":
        y = F.linear(x.bfloat16(), weight.bfloat16())
        y = y.float() if bias is None else y + bias
    else:
        y = F.linear(x, weight, bias)
    return y.relu_() if relu else y


@op
def embed(table: Tensor, rows: Tensor) -> Tensor:
    """The sum of the table's rows that each item names: `rows` is [items, columns]."""
    chosen = table.index_select(0, rows.flatten())
    return chosen if rows.shape[1] == 1 else chosen.unflatten(0, rows.shape).sum(1)


@op
def batch_norm(x: Tensor, norm: nn.BatchNorm1d, residual: Tensor | None = None, relu: bool = False) -> Tensor:
    """`norm` applied to `x + residual`. Filler rows play no part in the statistics."""
    z, is_training = x if residual is None else x + residual, uses_batch_statistics(norm, len(x))
    if is_training and (real := real_rows(len(x))) is not None:
        y = _normalised_over_first(real, z, norm)
    else:
        running = norm.running_mean, norm.running_var
        y = F.batch_norm(z, *running, norm.weight, norm.bias, is_training, norm.momentum or 0.0, norm.eps)
    return y.relu() if relu else y


def _normalised_over_first(count: Tensor, z: Tensor, norm: nn.BatchNorm1d) -> Tensor:
    assert norm.running_mean is not None and norm.running_var is not None
    is_real = (torch.arange(len(z), device=z.device) < count)[:, None]
    mean = z.where(is_real, 0).sum(0) / count
    centred = (z - mean).where(is_real, 0)
    squares = centred.square().sum(0)
    with torch.no_grad():
        norm.running_mean.lerp_(mean, norm.momentum or 0.0)
        norm.running_var.lerp_(squares / (count - 1), norm.momentum or 0.0)
    return torch.addcmul(norm.bias, centred, (squares / count + norm.eps).rsqrt() * norm.weight)


@op
def gelu(x: Tensor) -> Tensor:
    return F.gelu(x)


def uses_batch_statistics(norm: nn.BatchNorm1d, rows: int) -> bool:
    """One row has no variance, so a batch of one one-node graph trains on the running statistics."""
    return norm.training and rows > 1


@op
def dropout(x: Tensor, rate: float, residual: Tensor | None = None) -> Tensor:
    """`residual` plus `x` after dropout."""
    y = F.dropout(x, rate)
    return y if residual is None else y + residual
