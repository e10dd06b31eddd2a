"""Message passing alone: the classic baselines, and with residuals and an FFN, GNN+ (Luo et al. 2025)."""

from torch import Tensor, nn

from graphgauge import ops
from graphgauge.config import ModelConfig
from graphgauge.data.batch import Batch
from graphgauge.models.base import Blueprint, Context, Model
from graphgauge.models.blocks import (
    Activate,
    AddAndNorm,
    BatchNorm,
    Dropout,
    FeedForward,
    LayerNorm,
    make_norm,
)
from graphgauge.models.heads import Head, Select
from graphgauge.models.inputs import ContextInputs, NodeInputs, raw_features, raw_width
from graphgauge.models.local import make_local


class VirtualNode(nn.Module):
    """One state for each graph, which gathers the mean of its nodes and is added back to each of them."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        # A layer norm, since a batch may hold a single graph.
        self.ffn, self.activate = (
            FeedForward(config.width, 2 * config.width),
            Activate(LayerNorm(config.width), config.dropout),
        )

    def forward(self, h: Tensor, context: Context) -> Tensor:
        gathered = ops.pool(h, context.segments, "mean")
        if context.virtual_states is not None:
            gathered = gathered + context.virtual_states
        context.virtual_states = self.activate(self.ffn(gathered))
        return h + ops.embed(context.virtual_states, context.segments.graph[:, None])


class MpnnLayer(nn.Module):
    """h + Drop(act(norm(conv h))), then optionally the FFN of GPS between two batch norms, then the virtual node."""

    def __init__(self, config: ModelConfig, is_last: bool, inputs: int | None = None) -> None:
        super().__init__()
        settings, width = config.mpnn, config.width
        self.conv, self.has_residual = (
            make_local(config, is_last, inputs),
            settings.residual and inputs is None,
        )
        self.activate = Activate(make_norm(config.norm, width), config.dropout, settings.activation)
        self.ffn = None
        if settings.ffn:
            self.before_ffn, self.ffn = BatchNorm(width), FeedForward(width, 2 * width, config.dropout)
            self.after_ffn = AddAndNorm(BatchNorm(width), config.dropout)
        self.virtual_node = VirtualNode(config) if settings.virtual_node and not is_last else None

    def forward(self, h: Tensor, context: Context) -> Tensor:
        h = self.activate(self.conv(h, context), h if self.has_residual else None)
        if self.ffn is not None:
            h = self.before_ffn(h)
            h = self.after_ffn(self.ffn(h), h)
        return h if self.virtual_node is None else self.virtual_node(h, context)


class Mpnn(Model):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        config = blueprint.config
        self.nodes = NodeInputs(blueprint)
        self.layers = nn.ModuleList(MpnnLayer(config, i == config.layers - 1) for i in range(config.layers))
        self.context = ContextInputs(blueprint, self.layers)
        self.select, self.head = Select(blueprint), Head(blueprint)

    def forward(self, batch: Batch) -> Tensor:
        h, context = self.nodes(batch), self.context(batch)
        for layer in self.layers:
            h = layer(h, context)
        return self.head(self.select(h, batch))


class BareMpnn(Model):
    """Without linear ends, as in the GCN and GAT papers: convolutions from raw features to predictions."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        config, data = blueprint.config, blueprint.data
        self.vocabulary, self.dropout = data.node_vocabulary, Dropout(config.input_dropout)
        inputs = [raw_width(data.node_vocabulary, data.node_features)] + [None] * (config.layers - 1)
        self.layers = nn.ModuleList(MpnnLayer(config, False, width) for width in inputs[:-1])
        self.last, self.select = make_local(config, True, inputs[-1], data.outputs), Select(blueprint)

    def forward(self, batch: Batch) -> Tensor:
        h = self.dropout(raw_features(batch.node_categories, self.vocabulary, batch.node_features))
        context = Context(batch)
        for layer in self.layers:
            h = layer(h, context)
        return self.select(self.last(h, context), batch)
