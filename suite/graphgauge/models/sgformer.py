"""SGFormer (Wu et al. 2023): one layer of linear attention, mixed with a separate GCN.

The node count and the norms in its attention are each graph's own, never the batch's.
"""

from torch import Tensor, nn

from graphgauge import ops
from graphgauge.data.batch import Batch
from graphgauge.models.base import Blueprint, Context, Model
from graphgauge.models.blocks import Activate, Dropout, LayerNorm, Linear, make_norm
from graphgauge.models.heads import Head, Select
from graphgauge.models.inputs import NodeInputs
from graphgauge.models.local import Gcn, smooth


class GlobalBranch(nn.Module):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        width, rate = blueprint.config.width, blueprint.config.sgformer.global_dropout
        self.nodes, self.activate = NodeInputs(blueprint), Activate(LayerNorm(width), rate)
        self.qkv, self.norm, self.dropout = Linear(width, 3 * width), LayerNorm(width), Dropout(rate)

    def forward(self, batch: Batch) -> Tensor:
        x, segments = self.activate(self.nodes(batch)), batch.segments
        queries, keys, values = ops.pad(self.qkv(x), segments).chunk(3, dim=2)
        norms = queries.norm(dim=(1, 2), keepdim=True) * keys.norm(dim=(1, 2), keepdim=True)
        queries = queries / (norms.clamp(min=1e-12) * segments.counts[:, None, None])
        out = (values + queries @ (keys.mT @ values)) / (1 + queries @ keys.sum(1)[:, :, None])
        return self.dropout(self.norm((ops.unpad(out, segments) + x) / 2))


class GcnBranch(nn.Module):
    """The input map serves as the first convolution's."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        config, later = blueprint.config, range(blueprint.config.layers - 1)
        self.nodes = NodeInputs(blueprint)
        self.activations = nn.ModuleList(Activate(make_norm(config.norm, config.width), config.dropout) for _ in later)
        self.convs = nn.ModuleList(Gcn(config.width, config.width) for _ in later)

    def forward(self, batch: Batch) -> Tensor:
        h, context = smooth(self.nodes(batch), batch.edges), Context(batch)
        for activate, conv in zip(self.activations, self.convs, strict=True):
            h = conv(activate(h), context)
        return h


class SgFormer(Model):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.attention = GlobalBranch(blueprint)
        self.gcn = GcnBranch(blueprint) if blueprint.config.sgformer.local_weight else None
        self.select, self.head = Select(blueprint), Head(blueprint)

    def weight_decays(self) -> dict[nn.Parameter, float]:
        decay = self.config.sgformer.global_weight_decay
        return {} if decay is None else dict.fromkeys(self.attention.parameters(), decay)

    def forward(self, batch: Batch) -> Tensor:
        h = self.attention(batch)
        if self.gcn is not None:
            h = h.lerp(self.gcn(batch), self.config.sgformer.local_weight)
        return self.head(self.select(h, batch))
