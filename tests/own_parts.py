"""A user's own parts: sound ones, and one with each fault that `check` looks for."""

import torch
from torch import nn
from torch_geometric.nn import GCNConv, global_mean_pool
from torch_geometric.utils import degree

from graphgauge import ops


class PygGcn(nn.Module):
    def __init__(self, in_channels, hidden_channels, out_channels):
        super().__init__()
        self.conv, self.out = GCNConv(in_channels, hidden_channels), nn.Linear(hidden_channels, out_channels)

    def nodes(self, data):
        return self.conv(data.x, data.edge_index).relu()

    def forward(self, data):
        return self.out(global_mean_pool(self.nodes(data), data.batch))


class Leaky(PygGcn):
    def nodes(self, data):
        h = super().nodes(data)
        return h + 0.1 * h.mean(0)


class OrderDependent(PygGcn):
    def nodes(self, data):
        h = super().nodes(data)
        return h + 0.1 * h[data.ptr[data.batch]]


class HasDeadWeights(PygGcn):
    def __init__(self, in_channels, hidden_channels, out_channels):
        super().__init__(in_channels, hidden_channels, out_channels)
        self.forgotten = nn.Linear(2, 2)


class DividesByDegree(PygGcn):
    def nodes(self, data):
        return super().nodes(data) / degree(data.edge_index[1], data.num_nodes)[:, None]


class MeanAttention(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.linear, self.gain = nn.Linear(config.width, config.width), config.options.get("Gain", 1.0)

    def forward(self, h, context):
        return self.gain * self.linear(ops.pool(h, context.segments, "mean"))[context.segments.graph]


class EdgeSum(nn.Module):
    uses_edges = True

    def __init__(self, config):
        super().__init__()
        self.linear = nn.Linear(config.width, config.width)

    def forward(self, h, context):
        messages = h[context.edges.senders] * context.edge_vectors.per_edge()
        return self.linear(torch.zeros_like(h).index_add(0, context.edges.receivers, messages))


def is_leaf(data):
    return degree(data.edge_index[1], data.num_nodes) == 1


def node_number(data):
    return torch.arange(data.num_nodes)


def too_short(data):
    return torch.zeros(1)
