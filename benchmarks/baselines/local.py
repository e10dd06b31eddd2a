"""Message passing: PyG's convolutions, and the two that it lacks."""

from types import SimpleNamespace as Settings

import torch
from torch import Tensor, nn
from torch_geometric import nn as gnn
from torch_geometric.utils import scatter

READ_EDGES = ("gine", "pna", "gatedgcn", "gcn-edges")


def make_norm(config: Settings) -> nn.Module:
    return {"batch": nn.BatchNorm1d, "layer": nn.LayerNorm, "none": nn.Identity}[config.norm](config.width)


def feed_forward(width: int, hidden: int, activation: nn.Module, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, hidden), activation, nn.Dropout(dropout), nn.Linear(hidden, width))


def activate(config: Settings) -> nn.Sequential:
    is_gelu = config.architecture == "mpnn" and config.mpnn.activation == "gelu"
    return nn.Sequential(make_norm(config), nn.GELU() if is_gelu else nn.ReLU(), nn.Dropout(config.dropout))


class GatedGcn(nn.Module):
    def __init__(self, config: Settings, is_last: bool) -> None:
        super().__init__()
        self.nodes, self.edges = nn.Linear(config.width, 4 * config.width), nn.Linear(config.width, config.width)
        self.edge_update = None if is_last else activate(config)
        self.residual = config.architecture == "gps" or config.mpnn.residual

    def forward(self, h: Tensor, edge_index: Tensor, e: Tensor) -> tuple[Tensor, Tensor]:
        (j, i), (own, message, as_receiver, as_sender) = edge_index, self.nodes(h).chunk(4, dim=1)
        u = as_receiver.index_select(0, i) + as_sender.index_select(0, j) + self.edges(e)
        gates = u.sigmoid()
        mean = scatter(gates * message.index_select(0, j), i, 0, len(h)) / (scatter(gates, i, 0, len(h)) + 1e-6)
        if self.edge_update is not None:
            e = e + self.edge_update(u) if self.residual else self.edge_update(u)
        return own + mean, e


class GcnEdges(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear, self.bias = nn.Linear(width, width, bias=False), nn.Parameter(torch.zeros(width))

    def forward(self, h: Tensor, edge_index: Tensor, e: Tensor) -> Tensor:
        j, i = edge_index
        return scatter((self.linear(h).index_select(0, j) + e).relu(), i, 0, len(h)) + self.bias


def make_conv(
    config: Settings, info: Settings, is_last: bool, inputs: int | None = None, outputs: int | None = None
) -> nn.Module:
    width, heads = config.width, 1 if outputs else config.heads
    inputs, outputs = inputs or width, outputs or width
    makers = {
        "gine": lambda: gnn.GINEConv(feed_forward(width, width, nn.ReLU())),
        "gin": lambda: gnn.GINConv(feed_forward(width, width, nn.ReLU())),
        "gatedgcn": lambda: GatedGcn(config, is_last),
        "pna": lambda: gnn.PNAConv(width, width, ["mean", "max", "sum"], ["identity"], torch.ones(2), edge_dim=width),
        "gcn": lambda: gnn.GCNConv(inputs, outputs, cached=info.graphs == 1),
        "gcn-edges": lambda: GcnEdges(width),
        "gat": lambda: gnn.GATConv(inputs, outputs // heads, heads, dropout=config.attention_dropout),
        "sage": lambda: gnn.SAGEConv(inputs, outputs),
        "none": lambda: nn.Linear(inputs, outputs),
    }
    return makers[config.local]()


def convolve(conv: nn.Module, h: Tensor, edge_index: Tensor, e: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """The new node states and edge vectors."""
    if isinstance(conv, GatedGcn):
        return conv(h, edge_index, e)
    if isinstance(conv, gnn.GINEConv | gnn.PNAConv | GcnEdges):
        return conv(h, edge_index, e), e
    return conv(h) if isinstance(conv, nn.Linear) else conv(h, edge_index), e
