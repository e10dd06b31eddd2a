"""GraphGPS (Rampasek et al. 2022), and with expander attention, Exphormer (Shirzad et al. 2023).

Both branches of a layer read the same input and each adds it back, so the residual enters twice.
A branch that is switched off takes its residual and its norm with it.
"""

from torch import Tensor, nn

from graphgauge import ops
from graphgauge.config import ModelConfig
from graphgauge.data.batch import Batch
from graphgauge.data.structure import Segments
from graphgauge.models.attention import ExpanderInputs, make_attention
from graphgauge.models.base import Blueprint, Context, Model
from graphgauge.models.blocks import Activate, AddAndNorm, FeedForward, make_norm
from graphgauge.models.heads import Head, Select
from graphgauge.models.inputs import ContextInputs, NodeInputs, PairInputs
from graphgauge.models.local import GatedGcn, make_local
from graphgauge.ops import PairBias

_EPSILON = 1e-5


class Merge(AddAndNorm):
    """norm(residual + Drop(x)), where the norm may also be over all the entries of each graph."""

    def __init__(self, config: ModelConfig, rate: float) -> None:
        self.per_graph = config.norm == "graph"
        super().__init__(make_norm("layer" if self.per_graph else config.norm, config.width), rate)

    def within(self, x: Tensor, residual: Tensor, segments: Segments) -> Tensor:
        if not self.per_graph:
            return self.forward(x, residual)
        z = self.dropout(x, residual)
        z = z - ops.pool(z.mean(1, keepdim=True), segments, "mean")[segments.graph]
        variance = ops.pool(z.square().mean(1, keepdim=True), segments, "mean")
        return z * (variance + _EPSILON).rsqrt()[segments.graph] * self.norm.weight + self.norm.bias


class Branch(nn.Module):
    """norm(h + Drop(part(h)))"""

    def __init__(self, part: nn.Module, config: ModelConfig) -> None:
        super().__init__()
        self.part, is_gated = part, isinstance(part, GatedGcn)
        # GatedGCN brings a norm, a ReLU and dropout of its own, in place of the branch's dropout.
        self.activate = Activate(make_norm(config.norm, config.width), config.dropout) if is_gated else None
        self.merge = Merge(config, 0.0 if is_gated else config.dropout)

    def forward(self, h: Tensor, context: Context) -> Tensor:
        update = self.part(h, context)
        return self.merge.within(update if self.activate is None else self.activate(update), h, context.segments)


class GpsLayer(nn.Module):
    def __init__(self, config: ModelConfig, is_last: bool) -> None:
        super().__init__()
        self.local = Branch(make_local(config, is_last), config) if config.local != "none" else None
        self.attention = Branch(make_attention(config), config) if config.attention != "none" else None
        self.ffn = FeedForward(config.width, 2 * config.width, config.dropout)
        self.merge = Merge(config, config.dropout)

    def forward(self, h: Tensor, context: Context) -> Tensor:
        first, *others = (branch(h, context) for branch in (self.local, self.attention) if branch is not None)
        summed = sum(others, first)
        return self.merge.within(self.ffn(summed), summed, context.segments)


class Gps(Model):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        config = blueprint.config
        self.nodes, self.pairs = NodeInputs(blueprint), PairInputs(blueprint, config.heads)
        self.layers = nn.ModuleList(GpsLayer(config, i == config.layers - 1) for i in range(config.layers))
        self.context = ContextInputs(blueprint, self.layers)
        self.expander = ExpanderInputs(config) if config.attention == "expander" else None
        self.select, self.head = Select(blueprint), Head(blueprint)

    def forward(self, batch: Batch) -> Tensor:
        h, context = self.nodes(batch), self.context(batch)
        if (bias := self.pairs(batch)) is not None:
            context.pair_bias = PairBias(bias, batch.segments)
        if self.expander is not None:
            self.expander(context)
        for layer in self.layers:
            h = layer(h, context)
        return self.head(self.select(h, batch))
