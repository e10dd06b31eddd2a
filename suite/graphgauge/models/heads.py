"""From final node states to predictions."""

import itertools

import torch.nn.functional as F
from torch import Tensor, nn

from graphgauge import ops
from graphgauge.data.batch import Batch
from graphgauge.models.base import Blueprint
from graphgauge.models.blocks import Dropout, Linear


class Head(nn.Module):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        config, width = blueprint.config, blueprint.config.width
        hidden = {
            "linear": [],
            "halving": [width // 2, width // 4],
            "mlp3": [width, width],
            "wide": [width] * (config.head_layers - 1),
        }[config.head]
        self.kind, self.dropout = config.head, Dropout(config.dropout if config.head == "wide" else 0.0)
        widths = itertools.pairwise([width, *hidden, blueprint.data.outputs])
        self.layers = nn.ModuleList(Linear(inputs, outputs) for inputs, outputs in widths)

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            if self.kind == "wide":
                x = ops.gelu(layer(self.dropout(x)))
            else:
                x = layer(x, relu=True) if self.kind == "halving" else F.normalize(layer(x, relu=True))
        return last(self.dropout(x))


class Select(nn.Module):
    """The rows that predictions are made from: one pooled row for each graph, or the target nodes."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.pool = blueprint.config.pool if blueprint.data.level == "graph" else None

    def forward(self, h: Tensor, batch: Batch) -> Tensor:
        if self.pool is not None:
            return ops.pool(h, batch.segments, self.pool)
        return h if batch.targets is None else h.index_select(0, batch.targets)
