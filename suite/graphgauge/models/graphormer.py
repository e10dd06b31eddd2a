"""Graphormer (Ying et al. 2021), after its first release.

Structure enters through degree embeddings and one attention bias, which all layers share. The edge term
is averaged over all shortest paths, so that no tie is broken by node number. The graph token comes last
in each graph, with a learned bias of its own to and from every node.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphgauge import ops
from graphgauge.data.batch import Batch
from graphgauge.data.structure import Segments
from graphgauge.models.base import Blueprint, Model
from graphgauge.models.blocks import Dropout, LayerNorm, NoNorm, init_normal
from graphgauge.models.heads import Head, Select
from graphgauge.models.inputs import EdgeFeatures, NodeInputs, PairInputs
from graphgauge.models.transformer import TransformerLayer

_EMBEDDING_STD = 0.02


class EdgePaths(nn.Module):
    """[pairs, heads]: the mean of emb(e_t) W_t over the first edges of a shortest path."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        heads, self.length = blueprint.config.heads, blueprint.config.graphormer.path_length
        self.edges, self.columns = (
            EdgeFeatures(blueprint.data, heads),
            max(1, len(blueprint.data.edge_vocabulary)),
        )
        self.by_position = nn.Parameter(torch.randn(self.length, heads, heads) * _EMBEDDING_STD)

    def forward(self, batch: Batch) -> Tensor:
        (table, types), steps, hops = (
            self.edges(batch),
            batch.encodings["path-steps"],
            batch.encodings["hops"],
        )
        # One more position, all zeros, for the edges beyond the encoded length.
        terms = (table / self.columns @ F.pad(self.by_position, (0, 0, 0, 0, 0, 1))).flatten(0, 1)
        position = (hops[steps.pair] - 1).clamp(max=self.length)
        rows = position * len(table) + (steps.edge if types is None else types[steps.edge])
        return ops.path_sums(terms, rows, steps) / hops.clamp(1, self.length)[:, None]


def _with_one_more(rows: Tensor, extra: Tensor, places: Tensor, total: int) -> Tensor:
    """[total, width]: `rows` at their `places`, and `extra` everywhere else."""
    source = torch.full((total,), len(rows), device=rows.device)
    source[places] = torch.arange(len(rows), device=rows.device)
    return ops.embed(torch.cat([rows, extra[None]]), source[:, None])


class Graphormer(Model):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        config, settings = blueprint.config, blueprint.config.graphormer
        self.nodes = NodeInputs(blueprint, also_added=["degree"] if settings.centrality else [])
        self.pairs = PairInputs(blueprint, config.heads, also=["shortest-path"] if settings.spatial else [])
        self.edge_paths = EdgePaths(blueprint) if settings.edge_paths else None
        self.token = None
        if settings.virtual_node:
            self.token = nn.Parameter(torch.randn(config.width) * _EMBEDDING_STD)
            self.token_bias = nn.Parameter(torch.randn(config.heads) * _EMBEDDING_STD)
            self.token_dropout = Dropout(config.input_dropout)
        self.layers = nn.ModuleList(TransformerLayer(config, settings.pre_norm) for _ in range(config.layers))
        self.final_norm = LayerNorm(config.width) if settings.pre_norm else NoNorm()
        self.reads_token = settings.virtual_node and blueprint.data.level == "graph"
        self.select, self.head = Select(blueprint), Head(blueprint)
        init_normal(self, _EMBEDDING_STD / math.sqrt(config.layers), _EMBEDDING_STD)

    def forward(self, batch: Batch) -> Tensor:
        x, bias, segments = self.nodes(batch), self.pairs(batch), batch.segments
        if self.edge_paths is not None:
            bias = self.edge_paths(batch) if bias is None else bias + self.edge_paths(batch)
        if self.token is not None:
            segments = segments.with_one_more()
            node_rows = torch.arange(batch.nodes, device=x.device) + batch.segments.graph
            token_rows = segments.starts + segments.counts - 1
            tokens = self.token_dropout(self.token.repeat(len(segments), 1))
            x = x.new_empty(segments.rows, x.shape[1]).index_copy(0, node_rows, x).index_copy(0, token_rows, tokens)
            bias = self._bias_with_token(bias, batch.segments, segments, node_rows)

        shared = None if bias is None else ops.PairBias(bias, segments)
        for layer in self.layers:
            x = layer(x, segments, shared)
        if self.reads_token:
            return self.head(self.final_norm(x[token_rows]))
        return self.head(self.select(self.final_norm(x if self.token is None else x[node_rows]), batch))

    def _bias_with_token(self, bias: Tensor | None, nodes: Segments, tokens: Segments, node_rows: Tensor) -> Tensor:
        pairs = nodes.pairs
        if bias is None:
            bias = self.token_bias.new_zeros(len(pairs), len(self.token_bias))
        places = tokens.pairs.ptr[node_rows][pairs.receivers] + nodes.position[pairs.senders]
        return _with_one_more(bias, self.token_bias, places, len(tokens.pairs))
