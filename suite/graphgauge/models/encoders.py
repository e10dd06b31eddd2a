"""The learned part of each node encoding. Every encoder maps a batch to [nodes, width]."""

import torch
from torch import Tensor, nn

from graphgauge import ops
from graphgauge.config import parts
from graphgauge.config.base import is_import_path
from graphgauge.data.batch import Batch
from graphgauge.models.base import Blueprint
from graphgauge.models.blocks import BatchNorm, Embedding, Linear, Mlp, NoNorm


class Values(nn.Module):
    """A linear map of real values, after a batch norm where their scale depends on the data."""

    def __init__(self, name: str, columns: int, width: int, normalise: bool = True) -> None:
        super().__init__()
        self.name, self.norm = name, BatchNorm(columns) if normalise else NoNorm()
        self.linear = Linear(columns, width)

    def forward(self, batch: Batch) -> Tensor:
        return self.linear(self.norm(batch.encodings[self.name]))


class Counts(nn.Module):
    """An embedding of whole numbers, with a row for every value in the dataset."""

    def __init__(self, name: str, blueprint: Blueprint, width: int, columns: int = 1) -> None:
        super().__init__()
        self.name, self.embedding = name, Embedding([blueprint.facts[f"{name}.rows"]] * columns, width)

    def forward(self, batch: Batch) -> Tensor:
        return self.embedding(batch.encodings[self.name])


class ReturnWalks(nn.Module):
    """The diagonal of RRWP."""

    def __init__(self, steps: int, width: int) -> None:
        super().__init__()
        self.linear = Linear(steps, width, bias=False)

    def forward(self, batch: Batch) -> Tensor:
        segments = batch.segments
        return self.linear(batch.encodings["rrwp"][segments.pairs.ptr[:-1] + segments.position])


def _has_eigenvector(batch: Batch, count: int) -> Tensor:
    """[nodes, count, 1]: a graph has only as many eigenvectors as nodes."""
    sizes = batch.segments.counts[batch.segments.graph]
    return (torch.arange(count, device=sizes.device) < sizes[:, None])[:, :, None]


class LapPe(nn.Module):
    """A DeepSet over (eigenvector entry, eigenvalue) pairs, with each graph's signs drawn anew at each step."""

    def __init__(self, settings: parts.LapPe) -> None:
        super().__init__()
        self.count = settings.vectors
        self.first, self.second = Linear(2, 2 * settings.width), Linear(2 * settings.width, settings.width)

    def forward(self, batch: Batch) -> Tensor:
        vectors, values = (batch.encodings[name][:, : self.count] for name in ("eigenvectors", "eigenvalues"))
        if self.training:
            signs = torch.randint(2, (len(batch.segments), self.count), device=vectors.device) * 2 - 1
            vectors = vectors * signs[batch.segments.graph]
        each = self.second(self.first(torch.stack([vectors, values], dim=2).view(-1, 2), relu=True), relu=True)
        return (each.view(batch.nodes, self.count, -1) * _has_eigenvector(batch, self.count)).sum(1)


class SignNet(nn.Module):
    """f(u) + f(-u) for each eigenvector u, where f is a GIN; then an MLP over their concatenation or their sum."""

    def __init__(self, settings: parts.SignNet) -> None:
        super().__init__()
        self.count, self.is_set, hidden = settings.vectors, settings.form == "deepset", settings.hidden
        each = hidden if self.is_set else 4
        inputs, outputs = [1] + [hidden] * (settings.layers - 1), [hidden] * (settings.layers - 1) + [each]
        self.convs = nn.ModuleList(Mlp(i, hidden, o) for i, o in zip(inputs, outputs, strict=True))
        self.norms = nn.ModuleList(BatchNorm(hidden) for _ in range(settings.layers - 1))
        joined = (each, hidden, hidden) if self.is_set else (each * self.count, hidden)
        self.rho = Mlp(*joined, settings.width)

    def forward(self, batch: Batch) -> Tensor:
        vectors, copies = batch.encodings["eigenvectors"][:, : self.count], 2 * self.count
        # Both signs share a pass, and so their batch statistics, which keeps training sign-invariant too.
        x = torch.cat([vectors, -vectors], dim=1)
        for conv, norm in zip(self.convs, [*self.norms, None], strict=True):
            x = conv((x + ops.propagate(x, batch.edges)).view(batch.nodes * copies, -1))
            x = (x if norm is None else norm(x, relu=True)).view(batch.nodes, -1)
        each = x.view(batch.nodes, 2, self.count, -1).sum(1) * _has_eigenvector(batch, self.count)
        return self.rho(each.sum(1) if self.is_set else each.flatten(1))


def joined_encoder(name: str, blueprint: Blueprint) -> nn.Module:
    config = blueprint.config
    if name == "rwse":
        return Values(name, config.rwse.steps, config.rwse.width)
    if name == "heat":
        return Values(name, len(config.heat.times), config.heat.width)
    return LapPe(config.lappe) if name == "lappe" else SignNet(config.signnet)


def added_encoder(name: str, blueprint: Blueprint, width: int) -> nn.Module:
    if is_import_path(name):
        return Values(name, blueprint.facts[f"{name}.columns"], width)
    if name == "rrwp":
        return ReturnWalks(blueprint.config.rrwp.steps, width)
    if name in ("closeness", "betweenness", "edge-count"):
        # The edge count is constant on a single graph, where a batch norm would only magnify rounding.
        return Values(name, 1, width, normalise=name != "edge-count")
    return Counts(name, blueprint, width, columns=2 if name == "degree" else 1)
