"""Feature embeddings, encoders and heads."""

import itertools
from types import SimpleNamespace as Settings

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.utils import scatter


class Categories(nn.ModuleList):
    def __init__(self, vocabulary: list[int], width: int) -> None:
        super().__init__(nn.Embedding(size, width) for size in vocabulary or [1])

    def forward(self, x: Tensor) -> Tensor:
        first, *others = (table(x[:, column]) for column, table in enumerate(self))
        return sum(others, first)


class Features(nn.Module):
    def __init__(self, info: Settings, width: int) -> None:
        super().__init__()
        self.embedding = Categories(info.node_vocabulary, width) if info.node_vocabulary else None
        self.linear = nn.Linear(info.node_features, width) if info.node_features else None

    def forward(self, data: Data) -> Tensor:
        if self.embedding is None:
            return self.linear(data.x)
        h = self.embedding(data.categories)
        return h if self.linear is None else h + self.linear(data.x)


class Rwse(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.norm, self.linear = nn.BatchNorm1d(settings.steps), nn.Linear(settings.steps, settings.width)

    def forward(self, data: Data) -> Tensor:
        return self.linear(self.norm(data.rwse))


class LapPe(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(2, 2 * settings.width), nn.Linear(2 * settings.width, settings.width)

    def forward(self, data: Data) -> Tensor:
        vectors, count = data.eigenvectors, data.eigenvectors.shape[1]
        if self.training:
            vectors = vectors * (torch.randint(2, (count,), device=vectors.device) * 2 - 1)
        each = self.second(self.first(torch.stack([vectors, data.eigenvalues], dim=2)).relu()).relu()
        return (each * (torch.arange(count, device=each.device) < data.ptr.diff()[data.batch, None])[:, :, None]).sum(1)


class Nodes(nn.Module):
    def __init__(self, config: Settings, info: Settings) -> None:
        super().__init__()
        joined = {name: getattr(config, name) for name in config.encodings if name != "rrwp"}
        self.joined = nn.ModuleList({"rwse": Rwse, "lappe": LapPe}[name](joined[name]) for name in joined)
        self.features = Features(info, config.width - sum(settings.width for settings in joined.values()))
        self.dropout = nn.Dropout(config.input_dropout)

    def forward(self, data: Data, added: Tensor | None = None) -> Tensor:
        h = self.features(data)
        if self.joined:
            h = torch.cat([h, *(encoder(data) for encoder in self.joined)], dim=1)
        return self.dropout(h if added is None else h + added)


def select(h: Tensor, data: Data, config: Settings) -> Tensor:
    """The target nodes of a single graph, or a pooled row for each graph."""
    return h[data.targets] if "targets" in data else scatter(h, data.batch, 0, data.num_graphs, config.pool)


class Head(nn.Module):
    def __init__(self, config: Settings, info: Settings) -> None:
        super().__init__()
        width, is_wide = config.width, config.head == "wide"
        hidden = {"linear": [], "halving": [width // 2, width // 4], "wide": [width] * (config.head_layers - 1)}
        widths = itertools.pairwise([width, *hidden[config.head], info.outputs])
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in widths)
        self.activation, self.dropout = F.gelu if is_wide else F.relu, nn.Dropout(config.dropout * is_wide)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers[:-1]:
            x = self.activation(layer(self.dropout(x)))
        return self.layers[-1](self.dropout(x))
