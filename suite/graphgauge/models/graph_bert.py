"""Graph-BERT (Zhang et al. 2020).

Each target node is read as a short sequence: itself, then its most intimate nodes, with their links
discarded. Only the batch's targets are encoded, so a mini-batch is any set of nodes. A sequence is as
long as the node's component allows, and has no padding.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphgauge import ops
from graphgauge.data.batch import Batch
from graphgauge.data.structure import Segments
from graphgauge.models.base import Blueprint, Model
from graphgauge.models.blocks import Dropout, Embedding, LayerNorm, Linear, init_normal
from graphgauge.models.heads import Head, Select
from graphgauge.models.inputs import NodeFeatures, NodeInputs, raw_features, raw_width
from graphgauge.models.local import smooth
from graphgauge.models.transformer import TransformerLayer

_EPSILON, _STD = 1e-12, 0.02


class GraphBert(Model):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        config, settings, width = blueprint.config, blueprint.config.graph_bert, blueprint.config.width
        self.nodes = NodeInputs(blueprint, also_added=["wl"] if settings.roles else [])
        self.ranks = Embedding([settings.neighbours + 1], width) if settings.ranks else None
        self.hops = Embedding([blueprint.facts["context-hops.rows"]], width) if settings.hops else None
        self.norm, self.dropout = LayerNorm(width, _EPSILON), Dropout(config.dropout)
        self.layers = nn.ModuleList(TransformerLayer(config, False, _EPSILON) for _ in range(config.layers))
        self.head = Head(blueprint)
        # One map for both residual terms: `width` columns for the tokens, and the rest for the prediction.
        has_residual = settings.residual != "none"
        self.residual = NodeFeatures(blueprint.data, width + blueprint.data.outputs) if has_residual else None
        self.pool = Select(blueprint) if blueprint.data.level == "graph" else None
        init_normal(self, _STD, _STD)

    def encode(self, batch: Batch, residual: Tensor | None = None) -> Tensor:
        """[targets, width]: the mean of each target's tokens. `residual` is added to them after each layer."""
        targets = _targets(batch)
        context = batch.encodings["context"][targets]
        members = torch.cat([targets[:, None], context + batch.segments.first_row[targets, None]], dim=1)
        lengths = batch.on_host["sequence-lengths"][slice(None) if batch.targets is None else batch.on_host["targets"]]
        sequences = Segments(lengths, batch.segments.device)
        slots = sequences.graph, sequences.position

        x = ops.embed(self.nodes(batch), members[slots][:, None])
        if self.ranks is not None:
            x = x + self.ranks(sequences.position[:, None])
        if self.hops is not None:
            x = x + self.hops(F.pad(batch.encodings["context-hops"][targets], (1, 0))[slots][:, None])
        x = self.dropout(self.norm(x))
        each_token = None if residual is None else ops.embed(residual, sequences.graph[:, None])
        for layer in self.layers:
            x = layer(x, sequences) if each_token is None else layer(x, sequences) + each_token
        return ops.pool(x, sequences, "mean")

    def forward(self, batch: Batch) -> Tensor:
        if self.residual is None:
            out = self.head(self.encode(batch))
        else:
            terms = self.residual(batch)
            if self.config.graph_bert.residual == "graph-raw":
                terms = smooth(terms, batch.edges)
            terms = terms.index_select(0, _targets(batch))
            out = self.head(self.encode(batch, terms[:, : self.config.width])) + terms[:, self.config.width :]
        return out if self.pool is None else self.pool(out, batch)


def _targets(batch: Batch) -> Tensor:
    return torch.arange(batch.nodes, device=batch.segments.device) if batch.targets is None else batch.targets


class Pretraining(nn.Module):
    """The label-free losses, on the very encoder that is then fine-tuned."""

    def __init__(self, model: GraphBert, blueprint: Blueprint) -> None:
        super().__init__()
        data, task = blueprint.data, blueprint.config.graph_bert.pretrain
        self.model, self.vocabulary, self.recovers_structure = (
            model,
            data.node_vocabulary,
            task != "attributes",
        )
        columns = raw_width(data.node_vocabulary, data.node_features)
        self.decoder = Linear(blueprint.config.width, columns) if task != "structure" else None

    def forward(self, batch: Batch) -> Tensor:
        z = self.model.encode(batch)
        loss = structure_loss(z, batch) if self.recovers_structure else z.new_zeros(())
        if self.decoder is not None:
            features = raw_features(batch.node_categories, self.vocabulary, batch.node_features)
            loss = loss + F.mse_loss(self.decoder(z), features)
        return loss


def structure_loss(z: Tensor, batch: Batch) -> Tensor:
    """The mean over all pairs of (cosine(z_i, z_j) - S_ij)^2, expanded so that no n x n matrix is formed."""
    unit, edges = F.normalize(z), batch.edges.with_self_loops
    cells, cell = torch.unique(edges.receivers * batch.nodes + edges.senders, return_inverse=True)
    entries = z.new_zeros(len(cells)).index_add_(0, cell, edges.symmetric_weights[:, 0].to(z.dtype))
    squared_error = (
        (unit.T @ unit).square().sum() - 2 * (unit * smooth(unit, batch.edges)).sum() + entries.square().sum()
    )
    return squared_error / batch.nodes**2
