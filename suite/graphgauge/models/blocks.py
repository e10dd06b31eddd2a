"""Small modules that every architecture shares. They work on [rows, width] matrices, through the ops."""

import itertools
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from graphgauge import ops


class Linear(nn.Linear):
    def forward(self, x: Tensor, relu: bool = False) -> Tensor:
        return ops.linear(x, self.weight, self.bias, relu)


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    @property
    def rate_now(self) -> float:
        return self.rate if self.training else 0.0

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if self.rate_now:
            return ops.dropout(x, self.rate, residual)
        return x if residual is None else x + residual


class BatchNorm(nn.BatchNorm1d):
    def forward(self, x: Tensor, residual: Tensor | None = None, relu: bool = False) -> Tensor:
        return ops.batch_norm(x, self, residual, relu)


class LayerNorm(nn.LayerNorm):
    def forward(self, x: Tensor, residual: Tensor | None = None, relu: bool = False) -> Tensor:
        y = super().forward(x if residual is None else x + residual)
        return y.relu() if relu else y


class NoNorm(nn.Module):
    def forward(self, x: Tensor, residual: Tensor | None = None, relu: bool = False) -> Tensor:
        y = x if residual is None else x + residual
        return y.relu() if relu else y


def make_norm(kind: str, width: int) -> nn.Module:
    """`graph` replaces only GPS's outer norms; those inside its GatedGCN stay batch norms."""
    return NoNorm() if kind == "none" else LayerNorm(width) if kind == "layer" else BatchNorm(width)


class AddAndNorm(nn.Module):
    """norm(residual + Drop(x))"""

    def __init__(self, norm: nn.Module, rate: float) -> None:
        super().__init__()
        self.norm, self.dropout = norm, Dropout(rate)

    def forward(self, x: Tensor, residual: Tensor) -> Tensor:
        return self.norm(self.dropout(x, residual)) if self.dropout.rate_now else self.norm(x, residual)


class Activate(nn.Module):
    """Drop(act(norm(x))), plus the residual if there is one."""

    def __init__(self, norm: nn.Module, rate: float, activation: Literal["relu", "gelu"] = "relu") -> None:
        super().__init__()
        self.norm, self.dropout, self.is_relu = norm, Dropout(rate), activation == "relu"

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        return self.dropout(self.norm(x, relu=True) if self.is_relu else ops.gelu(self.norm(x)), residual)


class FeedForward(nn.Module):
    """Lin(Drop(act(Lin x)))"""

    def __init__(
        self, width: int, hidden: int, rate: float = 0.0, activation: Literal["relu", "gelu"] = "relu"
    ) -> None:
        super().__init__()
        self.up, self.down = Linear(width, hidden), Linear(hidden, width)
        self.dropout, self.is_relu = Dropout(rate), activation == "relu"

    def forward(self, x: Tensor) -> Tensor:
        return self.down(self.dropout(self.up(x, relu=True) if self.is_relu else ops.gelu(self.up(x))))


class Mlp(nn.ModuleList):
    """Linear maps between the given widths, with ReLU between them."""

    def __init__(self, *widths: int) -> None:
        super().__init__(Linear(inputs, outputs) for inputs, outputs in itertools.pairwise(widths))

    def forward(self, x: Tensor) -> Tensor:
        for number, layer in enumerate(self, 1):
            x = layer(x, relu=number < len(self))
        return x


class Embedding(nn.Module):
    """The sum of one learned vector for each categorical column."""

    first_rows: Tensor

    def __init__(self, vocabulary: Sequence[int], width: int) -> None:
        super().__init__()
        tables = [torch.empty(size, width) for size in vocabulary]
        for table in tables:
            # As in the recipes: torch's default for one column, and OGB's for several.
            (nn.init.normal_ if len(tables) == 1 else nn.init.xavier_uniform_)(table)
        self.weight = nn.Parameter(torch.cat(tables))
        self.register_buffer("first_rows", torch.tensor([0, *vocabulary[:-1]]).cumsum(0), persistent=False)

    def forward(self, categories: Tensor) -> Tensor:
        """`categories` is [items, columns]."""
        return ops.embed(self.weight, categories + self.first_rows)


def init_normal(module: nn.Module, linear_std: float, embedding_std: float) -> None:
    """The initialisation of BERT and Graphormer."""
    for part in module.modules():
        if isinstance(part, Embedding):
            nn.init.normal_(part.weight, std=embedding_std)
        elif isinstance(part, Linear):
            nn.init.normal_(part.weight, std=linear_std)
            if part.bias is not None:
                nn.init.zeros_(part.bias)
