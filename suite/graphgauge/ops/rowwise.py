"""Ops on the rows of a matrix: linear maps, embeddings, batch norm, GELU and dropout."""

import torch.nn.functional as F
from torch import Tensor, nn

from graphgauge.ops.dispatch import op


@op
def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, relu: bool = False) -> Tensor:
    """`x` is [rows, inputs] and `weight` [outputs, inputs]."""
    y = F.linear(x, weight, bias)
    return y.relu_() if relu else y


@op
def embed(table: Tensor, rows: Tensor) -> Tensor:
    """The sum of the table's rows that each item names: `rows` is [items, columns]."""
    return table.index_select(0, rows[:, 0]) if rows.shape[1] == 1 else F.embedding(rows, table).sum(1)


@op
def batch_norm(x: Tensor, norm: nn.BatchNorm1d, residual: Tensor | None = None, relu: bool = False) -> Tensor:
    """`norm` applied to `x + residual`."""
    y = F.batch_norm(
        x if residual is None else x + residual,
        norm.running_mean,
        norm.running_var,
        norm.weight,
        norm.bias,
        uses_batch_statistics(norm, len(x)),
        norm.momentum or 0.0,
        norm.eps,
    )
    return y.relu() if relu else y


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
