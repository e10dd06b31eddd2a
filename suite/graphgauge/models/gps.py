"""GraphGPS (Rampasek et al. 2022), and with expander attention, Exphormer (Shirzad et al. 2023).

Both branches of a layer read the same input and each adds it back, so the residual enters twice.
A branch that is switched off takes its residual and its norm with it.
"""

from torch import Tensor, nn

from graphgauge.config import ModelConfig
from graphgauge.data.batch import Batch
from graphgauge.models.attention import ExpanderInputs, make_attention
from graphgauge.models.base import Blueprint, Context, Model
from graphgauge.models.blocks import Activate, AddAndNorm, FeedForward, make_norm
from graphgauge.models.heads import Head, Select
from graphgauge.models.inputs import ContextInputs, NodeInputs, PairInputs
from graphgauge.models.local import GatedGcn, make_local
from graphgauge.ops import PairBias


class Branch(nn.Module):
    """norm(h + Drop(part(h)))"""

    def __init__(self, part: nn.Module, config: ModelConfig) -> None:
        super().__init__()
        self.part, is_gated = part, isinstance(part, GatedGcn)
        # GatedGCN brings a norm, a ReLU and dropout of its own, in place of the branch's dropout.
        self.activate = Activate(make_norm(config.norm, config.width), config.dropout) if is_gated else None
        self.merge = AddAndNorm(make_norm(config.norm, config.width), 0.0 if is_gated else config.dropout)

    def forward(self, h: Tensor, context: Context) -> Tensor:
        update = self.part(h, context)
        return self.merge(update if self.activate is None else self.activate(update), h)


class GpsLayer(nn.Module):
    def __init__(self, config: ModelConfig, is_last: bool) -> None:
        super().__init__()
        self.local = Branch(make_local(config, is_last), config) if config.local != "none" else None
        self.attention = Branch(make_attention(config), config) if config.attention != "none" else None
        self.ffn = FeedForward(config.width, 2 * config.width, config.dropout)
        self.merge = AddAndNorm(make_norm(config.norm, config.width), config.dropout)

    def forward(self, h: Tensor, context: Context) -> Tensor:
        first, *others = (branch(h, context) for branch in (self.local, self.attention) if branch is not None)
        summed = sum(others, first)
        return self.merge(self.ffn(summed), summed)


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
