"""Message-passing layers. Each maps node states [nodes, width] to new ones, and adds no residual or norm."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphgauge import ops, plugins
from graphgauge.config import ModelConfig
from graphgauge.config.base import is_import_path
from graphgauge.data.structure import Edges
from graphgauge.models.base import Context
from graphgauge.models.blocks import Activate, Dropout, Linear, Mlp, make_norm
from graphgauge.ops import EdgeVectors


def _edge_vectors(context: Context) -> EdgeVectors:
    assert context.edge_vectors is not None
    return context.edge_vectors


def _glorot(inputs: int, outputs: int) -> Linear:
    linear = Linear(inputs, outputs, bias=False)
    nn.init.xavier_uniform_(linear.weight)
    return linear


class MessageScale(nn.Module):
    """The encoding `peg`: a weight for each edge, from the distance between its ends' eigenvector rows."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.mlp = Mlp(1, config.width, 1) if "peg" in config.encodings else None

    def forward(self, context: Context) -> Tensor | None:
        return None if self.mlp is None else self.mlp(context.eigen_distances).sigmoid()


class Gine(nn.Module):
    """MLP(h_i + sum_j ReLU(h_j + e_ij))"""

    uses_edges = True

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.mlp, self.scale = Mlp(config.width, config.width, config.width), MessageScale(config)

    def forward(self, h: Tensor, context: Context) -> Tensor:
        return self.mlp(ops.relu_sum(h, context.edges, _edge_vectors(context), self.scale(context), add_self=True))


class Gin(nn.Module):
    """MLP(h_i + sum_j h_j)"""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.mlp = Mlp(config.width, config.width, config.width)

    def forward(self, h: Tensor, context: Context) -> Tensor:
        return self.mlp(ops.propagate(h, context.edges.with_self_loops))


class GatedGcn(nn.Module):
    """A gated mean of the neighbours. It also updates the edge vectors, except in the last layer."""

    uses_edges = True

    def __init__(self, config: ModelConfig, is_last: bool) -> None:
        super().__init__()
        width, in_gps = config.width, config.architecture == "gps"
        self.nodes, self.edges, self.scale = (
            Linear(width, 4 * width),
            Linear(width, width),
            MessageScale(config),
        )
        self.keeps_residual = in_gps or config.mpnn.residual
        activation = "relu" if in_gps else config.mpnn.activation
        self.edge_update = None if is_last else Activate(make_norm(config.norm, width), config.dropout, activation)

    def forward(self, h: Tensor, context: Context) -> Tensor:
        vectors = _edge_vectors(context)
        edge_term = EdgeVectors(self.edges(vectors.table), vectors.types).per_edge()
        mean, gates = ops.gated_mean(self.nodes(h), context.edges, edge_term, self.scale(context))
        if self.edge_update is not None:
            residual = vectors.per_edge() if self.keeps_residual else None
            context.edge_vectors = EdgeVectors(self.edge_update(gates, residual))
        return mean


class Pna(nn.Module):
    """Lin(Lin[h_i, mean, max, sum]) of the messages Lin[h_i, h_j, Lin e_ij]: one tower, no degree scalers."""

    uses_edges = True

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.width
        self.edges, self.message = Linear(width, width), Linear(3 * width, width)
        self.combine, self.out = Linear(4 * width, width), Linear(width, width)

    def forward(self, h: Tensor, context: Context) -> Tensor:
        edges, vectors = context.edges, _edge_vectors(context)
        # The message is linear in its three parts, so each is mapped once, and none for every edge.
        for_own, for_sender, for_edge = self.message.weight.chunk(3, dim=1)
        own, sent = ops.linear(h, for_own, self.message.bias), ops.linear(h, for_sender)
        along = EdgeVectors(ops.linear(self.edges(vectors.table), for_edge), vectors.types)
        degree = edges.in_degree[:, None]
        total = ops.propagate(sent, edges) + along.summed_at_receivers(edges) + own * degree
        largest = ops.message_max(sent, edges, along) + own * (degree > 0)
        return self.out(self.combine(torch.cat([h, total / degree.clamp(min=1), largest, total], dim=1)))


class Gcn(nn.Module):
    """S h W + bias, where S is the symmetrically normalised A + I."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.bias = _glorot(inputs, outputs), nn.Parameter(torch.zeros(outputs))

    def forward(self, h: Tensor, context: Context) -> Tensor:
        return smooth(self.linear(h), context.edges) + self.bias


def smooth(x: Tensor, edges: Edges) -> Tensor:
    """S x, where S is the symmetrically normalised A + I."""
    looped = edges.with_self_loops
    return ops.propagate(x, looped, looped.symmetric_weights.to(x.dtype))


class GcnEdges(Gcn):
    """GNN+'s GCN with edge features: sum_j ReLU(W h_j + e_ij) + bias, with no normalisation or self-loop."""

    uses_edges = True

    def forward(self, h: Tensor, context: Context) -> Tensor:
        return ops.relu_sum(self.linear(h), context.edges, _edge_vectors(context)) + self.bias


class Gat(nn.Module):
    """Attention over the neighbours and the node itself, scored by LeakyReLU(a . W h_i + b . W h_j)."""

    def __init__(self, inputs: int, outputs: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.linear, self.bias, self.dropout = (
            _glorot(inputs, outputs),
            nn.Parameter(torch.zeros(outputs)),
            Dropout(dropout),
        )
        vectors = [nn.init.xavier_uniform_(torch.empty(heads, outputs // heads)) for _ in range(2)]
        self.scoring = nn.Parameter(torch.stack(vectors))  # as receiver, then as sender

    def forward(self, h: Tensor, context: Context) -> Tensor:
        x, edges = self.linear(h), context.edges.with_self_loops
        as_receiver, as_sender = (ops.linear(x, torch.block_diag(*vectors)) for vectors in self.scoring)
        scores = ops.embed(as_receiver, edges.receivers[:, None]) + ops.embed(as_sender, edges.senders[:, None])
        weights = ops.edge_softmax(F.leaky_relu(scores, 0.2), edges)
        return ops.propagate(x, edges, self.dropout(weights)) + self.bias


class Sage(nn.Module):
    """Lin h_i + W mean_j h_j"""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.own, self.neighbours = Linear(inputs, outputs), Linear(inputs, outputs, bias=False)

    def forward(self, h: Tensor, context: Context) -> Tensor:
        edges = context.edges
        return self.own(h) + ops.propagate(self.neighbours(h), edges, edges.mean_weights.to(h.dtype))


class OwnStateOnly(nn.Module):
    """No messages: the layer of an MLP."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = Linear(inputs, outputs)

    def forward(self, h: Tensor, context: Context) -> Tensor:
        return self.linear(h)


def make_local(config: ModelConfig, is_last: bool, inputs: int | None = None, outputs: int | None = None) -> nn.Module:
    """`inputs` and `outputs` are for the ends of a network without linear ends."""
    name, shape = config.local, (inputs or config.width, outputs or config.width)
    if is_import_path(name):
        return plugins.load_object(name)(config)
    if name == "gatedgcn":
        return GatedGcn(config, is_last)
    if name == "gat":
        return Gat(*shape, heads=1 if outputs else config.heads, dropout=config.attention_dropout)
    if name in ("gine", "gin", "pna"):
        return {"gine": Gine, "gin": Gin, "pna": Pna}[name](config)
    return {"gcn": Gcn, "gcn-edges": GcnEdges, "sage": Sage, "none": OwnStateOnly}[name](*shape)
