"""Global attention layers. Each maps node states [nodes, width] to new ones, within each graph."""

import torch
from torch import Tensor, nn

from graphgauge import ops, plugins
from graphgauge.config import ModelConfig
from graphgauge.config.base import is_import_path
from graphgauge.data.structure import Segments
from graphgauge.encodings.patterns import learned_edge_kinds
from graphgauge.models.base import Context
from graphgauge.models.blocks import AddAndNorm, Dropout, FeedForward, LayerNorm, Linear
from graphgauge.ops import EdgeVectors, PairBias


class SelfAttention(nn.Module):
    """Multi-head softmax attention within segments, initialised like `torch.nn.MultiheadAttention`."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads, self.dropout = config.heads, Dropout(config.attention_dropout)
        self.attend = ops.matrix_attention if config.attention_in_use == "dense-matrix" else ops.ragged_attention
        self.qkv, self.out = Linear(config.width, 3 * config.width), Linear(config.width, config.width)
        nn.init.xavier_uniform_(self.qkv.weight)
        nn.init.zeros_(self.qkv.bias)
        nn.init.zeros_(self.out.bias)

    def within(self, h: Tensor, segments: Segments, bias: PairBias | None = None) -> Tensor:
        return self.out(self.attend(self.qkv(h), segments, self.heads, bias, self.dropout.rate_now))

    def forward(self, h: Tensor, context: Context) -> Tensor:
        return self.within(h, context.segments, context.pair_bias)


def orthogonal_features(count: int, size: int) -> Tensor:
    """[count, size]: Gaussian rows that are orthogonal within each block of `size`."""
    q, r = torch.linalg.qr(torch.randn(-(-count // size), size, size))
    # QR fixes signs in a way that favours some directions; undoing that keeps the estimate unbiased.
    directions = (q * r.diagonal(dim1=1, dim2=2).sign()[:, None]).mT.flatten(0, 1)[:count]
    return directions * torch.randn(count, size).norm(dim=1, keepdim=True)


class Performer(nn.Module):
    """FAVOR+. Its heads have their own size, and its dropout acts on the output."""

    projection: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.settings, self.heads, self.steps = config.performer, config.heads, 0
        inner = config.heads * self.settings.head_size
        self.qkv, self.out = Linear(config.width, 3 * inner, bias=False), Linear(inner, config.width)
        self.dropout = Dropout(config.attention_dropout)
        self.register_buffer("projection", orthogonal_features(self.settings.features, self.settings.head_size))

    def get_extra_state(self) -> int:
        return self.steps

    def set_extra_state(self, state: int) -> None:
        self.steps = state

    def after_step(self) -> None:
        self.steps += 1
        if self.settings.redraw_every and self.steps % self.settings.redraw_every == 0:
            self.projection.copy_(orthogonal_features(*self.projection.shape))

    def forward(self, h: Tensor, context: Context) -> Tensor:
        return self.dropout(self.out(ops.linear_attention(self.qkv(h), context.segments, self.heads, self.projection)))


class BigBird(nn.Module):
    """A whole post-LN encoder layer around block-sparse attention."""

    depends_on_node_order = "BigBird cuts the nodes into blocks in storage order"

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.width
        self.heads, self.dropout = config.heads, Dropout(config.attention_dropout)
        self.qkv, self.out, self.ffn = (
            Linear(width, 3 * width, bias=False),
            Linear(width, width),
            FeedForward(width, width),
        )
        self.after_attention, self.after_ffn = (AddAndNorm(LayerNorm(width), config.dropout) for _ in range(2))

    def forward(self, h: Tensor, context: Context) -> Tensor:
        by_slot = self.qkv(h).view(len(h), 3, self.heads, -1).transpose(1, 2).reshape(len(h) * self.heads, -1)
        edges = context.batch.encodings["attention-edges"]
        attended = ops.sparse_attention(by_slot, edges, heads=1, dropout=self.dropout.rate_now)
        h = self.after_attention(self.out(attended.view(h.shape)), h)
        return self.after_ffn(self.ffn(h), h)


class ExpanderAttention(nn.Module):
    """Exphormer's layer. It has no output map, and a virtual node's next state is its raw output."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads, self.uses_edges = config.heads, config.expander.input_edges
        self.qkv = Linear(config.width, 3 * config.width, bias=False)
        self.edges = Linear(config.width, config.width, bias=False)

    def forward(self, h: Tensor, context: Context) -> Tensor:
        assert context.attention_edge_vectors is not None
        table, rows = context.attention_edge_vectors
        states = h if context.virtual_states is None else torch.cat([h, context.virtual_states])
        edges, vectors = context.batch.encodings["attention-edges"], EdgeVectors(self.edges(table), rows)
        out = ops.sparse_attention(self.qkv(states), edges, self.heads, vectors, clamp=5.0, epsilon=1e-6)
        if context.virtual_states is not None:
            out, context.virtual_states = out.split([len(h), len(context.virtual_states)])
        return out


class ExpanderInputs(nn.Module):
    """What Exphormer's layers share: the virtual nodes' first states, and a vector for each kind of added edge."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        settings, kinds = config.expander, learned_edge_kinds(config.expander)
        self.uses_input_edges = settings.input_edges
        self.kinds = nn.Parameter(torch.randn(kinds, config.width)) if kinds else None
        self.virtual = (
            nn.Parameter(torch.randn(settings.virtual_nodes, config.width)) if settings.virtual_nodes else None
        )

    def forward(self, context: Context) -> None:
        tables: list[Tensor] = [] if self.kinds is None else [self.kinds]
        if self.uses_input_edges:
            assert context.input_edge_vectors is not None
            tables.append(context.input_edge_vectors.table)
        context.attention_edge_vectors = EdgeVectors(torch.cat(tables), context.batch.encodings["attention-edge-rows"])
        if self.virtual is not None:
            context.virtual_states = self.virtual.repeat(len(context.segments), 1)


_SHIPPED = {
    "dense": SelfAttention,
    "dense-matrix": SelfAttention,
    "performer": Performer,
    "bigbird": BigBird,
    "expander": ExpanderAttention,
}


def make_attention(config: ModelConfig) -> nn.Module:
    name = config.attention
    return (plugins.load_object(name) if is_import_path(name) else _SHIPPED[name])(config)
