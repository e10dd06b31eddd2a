"""GRIT (Ma et al. 2023): attention driven by a state for every ordered pair, with no message passing.

The pair states start from the pair encodings (RRWP in the recipes) plus the edge embeddings. The last
layer does not update them, since nothing would read the result.
"""

import torch
from torch import Tensor, nn

from graphgauge import ops
from graphgauge.config import ModelConfig
from graphgauge.data.batch import Batch
from graphgauge.data.structure import Edges
from graphgauge.models.base import Blueprint, Model
from graphgauge.models.blocks import AddAndNorm, BatchNorm, Dropout, FeedForward, Linear
from graphgauge.models.heads import Head, Select
from graphgauge.models.inputs import EdgeFeatures, NodeInputs, PairInputs


def _xavier(*shape: int) -> Tensor:
    return nn.init.xavier_normal_(torch.empty(shape))


class GritLayer(nn.Module):
    def __init__(self, config: ModelConfig, is_last: bool) -> None:
        super().__init__()
        width, heads, size = config.width, config.heads, config.width // config.heads
        self.qkv = nn.Parameter(torch.cat([_xavier(width, width) for _ in range(3)]))
        self.query_bias = nn.Parameter(torch.empty(width).uniform_(-(width**-0.5), width**-0.5))
        self.gain_and_shift = Linear(width, 2 * width)
        nn.init.xavier_normal_(self.gain_and_shift.weight)
        self.scoring = nn.Parameter(_xavier(size, heads, 1)[:, :, 0].T.contiguous())  # [heads, size]
        self.pair_values = nn.Parameter(_xavier(size, heads, size).transpose(0, 1).contiguous())  # [heads, out, in]
        self.degree_scales = nn.Parameter(_xavier(1, width, 2)[0].T.contiguous())
        self.attention_dropout, self.dropout = Dropout(config.attention_dropout), Dropout(config.dropout)
        self.out, self.norm = Linear(width, width), BatchNorm(width)
        self.pair_out = None if is_last else Linear(width, width)
        self.pair_norm = None if is_last else BatchNorm(width)
        self.ffn, self.after_ffn = (
            FeedForward(width, 2 * width, config.dropout),
            AddAndNorm(BatchNorm(width), 0.0),
        )

    def forward(
        self, h: Tensor, e: Tensor, batch: Batch, own_pairs: Edges, log_degree: Tensor
    ) -> tuple[Tensor, Tensor]:
        pairs, width = batch.segments.pairs, h.shape[1]
        qkv = ops.linear(h, self.qkv, nn.functional.pad(self.query_bias, (0, 2 * width)))
        qk, values = qkv.split([2 * width, width], dim=1)
        z = ops.grit_pairs(qk, self.gain_and_shift(e), batch.segments)
        scores = ops.linear(z, torch.block_diag(*self.scoring))
        weights = self.attention_dropout(ops.edge_softmax(scores, pairs, clamp=5.0))
        from_pairs = ops.linear(ops.propagate(z, own_pairs, weights), torch.block_diag(*self.pair_values))
        o = self.dropout(ops.propagate(values, pairs, weights) + from_pairs)
        h = self.norm(self.out(o * (self.degree_scales[0] + log_degree * self.degree_scales[1])), h)
        if self.pair_out is not None and self.pair_norm is not None:
            e = self.pair_norm(self.pair_out(self.dropout(z)), e)
        return self.after_ffn(self.ffn(h), h), e


class Grit(Model):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        config = blueprint.config
        self.nodes, self.edges = NodeInputs(blueprint), EdgeFeatures(blueprint.data, config.width)
        self.pairs = PairInputs(blueprint, config.width)
        self.layers = nn.ModuleList(GritLayer(config, i == config.layers - 1) for i in range(config.layers))
        self.select, self.head = Select(blueprint), Head(blueprint)
        for part in (*self.nodes.added.modules(), *self.pairs.modules()):
            if isinstance(part, Linear):
                nn.init.xavier_uniform_(part.weight)

    def forward(self, batch: Batch) -> Tensor:
        h, e, segments, edges = self.nodes(batch), self.pairs(batch), batch.segments, batch.edges
        pairs = segments.pairs
        e = h.new_zeros(len(pairs), h.shape[1]) if e is None else e
        e = e.index_add(0, pairs.ptr[edges.receivers] + segments.position[edges.senders], self.edges(batch).per_edge())
        own_pairs = Edges(torch.arange(len(pairs), device=h.device), pairs.receivers, len(pairs), batch.nodes)
        log_degree = edges.in_degree.to(h.dtype).log1p()[:, None]
        for layer in self.layers:
            h, e = layer(h, e, batch, own_pairs, log_degree)
        return self.head(self.select(h, batch))
