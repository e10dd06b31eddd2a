"""From a batch's features and encodings to the first node states, edge vectors and pair terms."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphgauge.config.base import is_import_path
from graphgauge.config.model import ADDED_ENCODINGS, JOINED_ENCODINGS, PAIR_ENCODINGS
from graphgauge.data.batch import Batch
from graphgauge.data.graphs import Info
from graphgauge.encodings.paths import UNREACHABLE
from graphgauge.models.base import Blueprint, Context
from graphgauge.models.blocks import BatchNorm, Dropout, Embedding, Linear
from graphgauge.models.encoders import added_encoder, joined_encoder
from graphgauge.ops import EdgeVectors


def raw_width(vocabulary: Sequence[int], features: int) -> int:
    return max(1, sum(vocabulary) + features)


def raw_features(categories: Tensor, vocabulary: Sequence[int], features: Tensor) -> Tensor:
    """One-hot categories beside the features, or a column of ones where there are neither."""
    if not vocabulary:
        return features if features.shape[1] else features.new_ones(len(features), 1)
    one_hot = [F.one_hot(column, size) for column, size in zip(categories.T, vocabulary, strict=True)]
    return torch.cat([*one_hot, features], dim=1)


def _feature_maps(vocabulary: Sequence[int], features: int, width: int) -> tuple[Linear | None, Embedding | None]:
    linear = Linear(features, width) if features else None
    return linear, Embedding(vocabulary or [1], width) if vocabulary or not features else None


class NodeFeatures(nn.Module):
    """Embedded categories plus a linear map of the features; one learned vector where there are neither."""

    def __init__(self, data: Info, width: int) -> None:
        super().__init__()
        self.linear, self.embedding = _feature_maps(data.node_vocabulary, data.node_features, width)
        if data.blank_category and self.embedding is not None:
            # The many blank nodes would drown the few that hold something, and training would not leave chance.
            nn.init.normal_(self.embedding.weight).data[self.embedding.first_rows] = 0

    def forward(self, batch: Batch) -> Tensor:
        if self.embedding is None:
            assert self.linear is not None
            return self.linear(batch.node_features)
        h = self.embedding(_or_one_category(batch.node_categories))
        return h if self.linear is None else h + self.linear(batch.node_features)


def _or_one_category(categories: Tensor) -> Tensor:
    return categories if categories.shape[1] else categories.new_zeros(len(categories), 1)


class EdgeFeatures(nn.Module):
    """The same for edges. Without continuous features, only the few edge types are embedded."""

    def __init__(self, data: Info, width: int) -> None:
        super().__init__()
        self.linear, self.embedding = _feature_maps(data.edge_vocabulary, data.edge_features, width)

    def forward(self, batch: Batch) -> EdgeVectors:
        if self.embedding is None:
            assert self.linear is not None
            return EdgeVectors(self.linear(batch.edge_features))
        typed = EdgeVectors(self.embedding(_or_one_category(batch.type_categories)), batch.edge_types)
        return typed if self.linear is None else EdgeVectors(typed.per_edge() + self.linear(batch.edge_features))


class NodeInputs(nn.Module):
    """Features and the joined encodings side by side, plus the added encodings."""

    def __init__(self, blueprint: Blueprint, also_added: Sequence[str] = ()) -> None:
        super().__init__()
        config, width = blueprint.config, blueprint.config.width
        added = [n for n in config.encodings if n in (*ADDED_ENCODINGS, "rrwp") or is_import_path(n)]
        self.features = NodeFeatures(blueprint.data, width - config.joined_width)
        self.joined = nn.ModuleList(joined_encoder(n, blueprint) for n in config.encodings if n in JOINED_ENCODINGS)
        self.added = nn.ModuleList(added_encoder(name, blueprint, width) for name in [*added, *also_added])
        self.stem = nn.ModuleList([Linear(width, width), BatchNorm(width)]) if config.stem else None
        self.dropout = Dropout(config.input_dropout)

    def forward(self, batch: Batch) -> Tensor:
        h = self.features(batch)
        if self.joined:
            h = torch.cat([h, *(encoder(batch) for encoder in self.joined)], dim=1)
        for encoder in self.added:
            h = h + encoder(batch)
        if self.stem is not None:
            h = F.normalize(self.stem[1](self.stem[0](h), relu=True))
        return self.dropout(h)


class PairInputs(nn.Module):
    """[pairs, width]: the sum of the learned terms of the pair encodings."""

    def __init__(self, blueprint: Blueprint, width: int, also: Sequence[str] = ()) -> None:
        super().__init__()
        names = {name for name in (*blueprint.config.encodings, *also) if name in PAIR_ENCODINGS}
        # Row 0 is for unreachable pairs.
        self.hops = Embedding([blueprint.facts["diameter"] + 2], width) if "shortest-path" in names else None
        self.same_ring = nn.Parameter(torch.randn(width)) if "same-ring" in names else None
        self.walks = Linear(blueprint.config.rrwp.steps, width, bias=False) if "rrwp" in names else None

    def forward(self, batch: Batch) -> Tensor | None:
        terms = []
        if self.hops is not None:
            # Paths in a sampled subgraph can be longer than any in the whole graph.
            terms.append(
                self.hops((batch.encodings["hops"][:, None] - UNREACHABLE).clamp(max=len(self.hops.weight) - 1))
            )
        if self.same_ring is not None:
            ring, pairs = batch.encodings["ring-system"], batch.segments.pairs
            terms.append((ring[pairs.senders] == ring[pairs.receivers])[:, None] * self.same_ring)
        if self.walks is not None:
            terms.append(self.walks(batch.encodings["rrwp"]))
        return sum(terms[1:], terms[0]) if terms else None


class ContextInputs(nn.Module):
    """The edge vectors and eigenvector distances that the layers ask for."""

    def __init__(self, blueprint: Blueprint, layers: nn.Module) -> None:
        super().__init__()
        config = blueprint.config
        uses_edges = any(getattr(part, "uses_edges", False) for part in layers.modules())
        self.edges = EdgeFeatures(blueprint.data, config.width) if uses_edges else None
        self.eigenvectors = config.peg.vectors if "peg" in config.encodings else 0

    def forward(self, batch: Batch) -> Context:
        vectors = None if self.edges is None else self.edges(batch)
        context = Context(batch, input_edge_vectors=vectors, edge_vectors=vectors)
        if self.eigenvectors:
            # No learned map comes first: it would make the distance depend on the eigenvectors' signs.
            rows = batch.encodings["eigenvectors"][:, : self.eigenvectors]
            context.eigen_distances = (rows[batch.edges.senders] - rows[batch.edges.receivers]).square().sum(1, True)
        return context
