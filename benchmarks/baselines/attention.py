"""Global attention: padded where it spans a graph, gathered and scattered where it follows edges."""

from types import SimpleNamespace as Settings

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.utils import scatter, softmax, to_dense_batch

from benchmarks.baselines.local import feed_forward


class Padded(nn.Module):
    """Multi-head attention on [graphs, longest, width]. `mask` is boolean or additive."""

    def __init__(self, config: Settings) -> None:
        super().__init__()
        self.heads, self.rate = config.heads, config.attention_dropout
        self.qkv, self.out = nn.Linear(config.width, 3 * config.width), nn.Linear(config.width, config.width)

    def attend(self, x: Tensor, mask: Tensor | None) -> Tensor:
        q, k, v = self.qkv(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return self.out(
            F.scaled_dot_product_attention(q, k, v, mask, self.rate * self.training).transpose(1, 2).flatten(2)
        )

    def forward(self, h: Tensor, data: Data) -> Tensor:
        x, is_real = to_dense_batch(h, data.batch)
        return self.attend(x, is_real[:, None, None])[is_real]


class Performer(nn.Module):
    def __init__(self, config: Settings) -> None:
        super().__init__()
        self.heads, size = config.heads, config.performer.head_size
        self.qkv = nn.Linear(config.width, 3 * self.heads * size, bias=False)
        self.out, self.dropout = nn.Linear(self.heads * size, config.width), nn.Dropout(config.attention_dropout)
        self.register_buffer("projection", torch.randn(config.performer.features, size))

    def features(self, x: Tensor, is_real: Tensor | None = None) -> Tensor:
        y = x * x.shape[-1] ** -0.25
        logits = y @ self.projection.T
        peak = logits.detach().amax(-1, keepdim=True)
        if is_real is not None:
            peak = peak.masked_fill(~is_real, -torch.inf).amax(-2, keepdim=True)
        return (logits - (y.square().sum(-1, keepdim=True) / 2 + peak)).exp() + 1e-4

    def forward(self, h: Tensor, data: Data) -> Tensor:
        qkv, is_real = to_dense_batch(self.qkv(h), data.batch)
        (q, k, v), mask = qkv.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4), is_real[:, None, :, None]
        q, k = self.features(q), self.features(k, mask) * mask
        out = q @ (k.mT @ v) / (q @ k.sum(2)[..., None])
        return self.dropout(self.out(out.transpose(1, 2)[is_real].flatten(1)))


class BigBird(nn.Module):
    def __init__(self, config: Settings) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.qkv, self.out = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width)
        self.ffn = feed_forward(width, width, nn.ReLU())
        self.after_attention, self.after_ffn = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout, self.attention_dropout = nn.Dropout(config.dropout), nn.Dropout(config.attention_dropout)

    def forward(self, h: Tensor, data: Data) -> Tensor:
        q, k, v = (part.reshape(len(h) * self.heads, -1) for part in self.qkv(h).chunk(3, dim=1))
        j, i = data.pattern_index * self.heads + data.pattern_head
        scores = (q.index_select(0, i) * k.index_select(0, j)).sum(1) * q.shape[1] ** -0.5
        weights = self.attention_dropout(softmax(scores, i, num_nodes=len(q)))
        out = scatter(weights[:, None] * v.index_select(0, j), i, 0, len(q)).view(h.shape)
        h = self.after_attention(h + self.dropout(self.out(out)))
        return self.after_ffn(h + self.dropout(self.ffn(h)))


class Exphormer(nn.Module):
    def __init__(self, config: Settings) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.qkv, self.edges = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width, bias=False)

    def attend(self, states: Tensor, edge_index: Tensor, e: Tensor) -> Tensor:
        (j, i), (q, k, v) = edge_index, self.qkv(states).unflatten(1, (3, self.heads, -1)).unbind(1)
        products = q.index_select(0, i) * k.index_select(0, j) * self.edges(e).unflatten(1, (self.heads, -1))
        weights = (products.sum(2, keepdim=True) * q.shape[2] ** -0.5).clamp(-5, 5).exp()
        return (
            scatter(weights * v.index_select(0, j), i, 0, len(q)) / (scatter(weights, i, 0, len(q)) + 1e-6)
        ).flatten(1)

    def forward(self, h: Tensor, data: Data) -> Tensor:
        out = self.attend(torch.cat([h, data.virtual]), data.attention_index, data.attention_attr)
        data.virtual = out[len(h) :]
        return out[: len(h)]


class ExphormerInputs(nn.Module):
    """Puts the attention edges, their vectors and the virtual nodes' first states on the batch."""

    def __init__(self, config: Settings) -> None:
        super().__init__()
        self.settings = settings = config.expander
        kinds = (settings.random_edges != "none") + settings.self_loops + 2 * settings.virtual_nodes
        self.kinds = nn.Parameter(torch.randn(kinds, config.width))
        self.virtual = (
            nn.Parameter(torch.randn(settings.virtual_nodes, config.width)) if settings.virtual_nodes else None
        )

    def forward(self, data: Data, e: Tensor) -> None:
        nodes, count = torch.arange(data.num_nodes, device=e.device), self.settings.virtual_nodes
        added = [] if self.settings.random_edges == "none" else [data.random_index]
        if self.settings.self_loops:
            added.append(nodes.expand(2, -1))
        for number in range(count):
            inward = torch.stack([nodes, len(nodes) + data.batch * count + number])
            added += [inward, inward.flip(0)]
        vectors = [vector.expand(index.shape[1], -1) for vector, index in zip(self.kinds, added, strict=True)]
        data.attention_index, data.attention_attr = torch.cat([*added, data.edge_index], 1), torch.cat([*vectors, e])
        data.virtual = self.virtual.repeat(data.num_graphs, 1) if count else e.new_zeros(0, e.shape[1])


ATTENTIONS = {"dense": Padded, "performer": Performer, "bigbird": BigBird, "expander": Exphormer}
