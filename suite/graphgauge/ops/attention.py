"""Attention within each graph: over all pairs, over given edges, or through random features.

`qkv` is [nodes, 3 * width]: queries, keys and values side by side, each as `heads` runs of columns.
"""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from graphgauge.data.structure import Edges, Segments
from graphgauge.ops import messages, rowwise
from graphgauge.ops.dispatch import op, precision

FEATURE_FLOOR = 1e-4


@dataclass(frozen=True, eq=False)
class PairBias:
    """A term of each head's score for each pair. Each layout is made once and serves every layer."""

    values: Tensor  # [pairs, heads], in the order of `Segments.pairs`
    segments: Segments

    @cached_property
    def padded(self) -> Tensor:
        """[graphs, heads, longest, longest], with -inf at padded keys."""
        segments, pairs, longest = self.segments, self.segments.pairs, self.segments.longest
        cells = _slots(segments)[pairs.receivers] * longest + segments.position[pairs.senders]
        grid = self.values.new_zeros(len(segments) * longest**2, self.values.shape[1])
        grid = grid.index_copy(0, cells, self.values).view(len(segments), longest, longest, -1)
        return grid.permute(0, 3, 1, 2).masked_fill(~_is_real(segments)[:, None, None], -torch.inf).contiguous()

    @cached_property
    def by_head(self) -> Tensor:
        """[heads, pairs]"""
        return self.values.T.contiguous()

    @cached_property
    def sender_major(self) -> Tensor:
        """[heads, pairs], with each graph's matrix transposed."""
        pairs = self.segments.pairs
        mirrored = pairs.ptr[pairs.senders] + self.segments.position[pairs.receivers]
        return rowwise.embed(self.values, mirrored[:, None]).T.contiguous()


def _slots(segments: Segments) -> Tensor:
    return segments.graph * segments.longest + segments.position


def _is_real(segments: Segments) -> Tensor:
    """[graphs, longest]"""
    return torch.arange(segments.longest, device=segments.device) < segments.counts[:, None]


def pad(x: Tensor, segments: Segments) -> Tensor:
    """[nodes, width] as [graphs, longest, width], filled with zeros."""
    if len(segments) == 1:
        return x[None]
    rows = x.new_zeros(len(segments) * segments.longest, x.shape[1]).index_copy(0, _slots(segments), x)
    return rows.view(len(segments), segments.longest, -1)


def unpad(x: Tensor, segments: Segments) -> Tensor:
    return x[0] if len(segments) == 1 else x.flatten(0, 1).index_select(0, _slots(segments))


def _padded_heads(qkv: Tensor, segments: Segments, heads: int) -> tuple[Tensor, ...]:
    """Queries, keys and values, each [graphs, heads, longest, head_size]."""
    return pad(qkv, segments).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4).unbind()


def _joined_heads(x: Tensor, segments: Segments) -> Tensor:
    return unpad(x.transpose(1, 2).flatten(2), segments)


@op
def ragged_attention(
    qkv: Tensor, segments: Segments, heads: int, bias: PairBias | None = None, dropout: float = 0.0
) -> Tensor:
    """Softmax attention among the nodes of each graph, with dropout on the weights."""
    queries, keys, values = _padded_heads(qkv, segments, heads)
    if bias is not None:
        mask: Tensor | None = bias.padded
    else:
        mask = _is_real(segments)[:, None, None] if len(segments) > 1 else None
    with torch.autocast(qkv.device.type, torch.bfloat16) if precision() == "bf16" else nullcontext():
        out = F.scaled_dot_product_attention(queries, keys, values, mask, dropout)
    return _joined_heads(out.to(qkv.dtype), segments)


@op
def matrix_attention(
    qkv: Tensor, segments: Segments, heads: int, bias: PairBias | None = None, dropout: float = 0.0
) -> Tensor:
    """`ragged_attention` with its matrix in memory, which is the quadratic cost that papers plot."""
    queries, keys, values = _padded_heads(qkv, segments, heads)
    scores = queries * queries.shape[-1] ** -0.5 @ keys.mT
    if bias is not None:
        scores += bias.padded
    else:
        scores.masked_fill_(~_is_real(segments)[:, None, None], -torch.inf)
    return _joined_heads(F.dropout(scores.softmax(-1), dropout) @ values, segments)


@op
def linear_attention(qkv: Tensor, segments: Segments, heads: int, projection: Tensor) -> Tensor:
    """FAVOR+ within each graph. `projection` is [features, head_size]."""
    queries, keys, values = _padded_heads(qkv, segments, heads)
    is_padding = ~_is_real(segments)[:, None, :, None]

    def features(x: Tensor, is_key: bool) -> Tensor:
        y = x * x.shape[-1] ** -0.25
        logits = y @ projection.T
        # The maximum only keeps exp in range, so it carries no gradient. The 1/sqrt(features) cancels.
        peak = logits.detach().amax(-1, keepdim=True)
        if is_key:
            peak = peak.masked_fill(is_padding, -torch.inf).amax(-2, keepdim=True)
        return (logits - (y.square().sum(-1, keepdim=True) / 2 + peak)).exp() + FEATURE_FLOOR

    # A column of ones carries the denominator, and is zero for padding like the values.
    values = torch.cat([values, (~is_padding).to(values.dtype).expand(-1, heads, -1, -1)], dim=-1)
    sums = features(queries, False) @ (features(keys, True).mT @ values)
    return _joined_heads(sums[..., :-1] / sums[..., -1:], segments)


@op
def sparse_attention(
    qkv: Tensor,
    edges: Edges,
    heads: int,
    vectors: messages.EdgeVectors | None = None,
    clamp: float | None = None,
    epsilon: float = 0.0,
    dropout: float = 0.0,
) -> Tensor:
    """Attention along the given edges, scored by q_i . k_j, or by the sum of q_i * k_j * e_ij given `vectors`."""
    queries, keys, values = qkv.chunk(3, dim=1)
    products = queries.index_select(0, edges.receivers) * keys.index_select(0, edges.senders)
    if vectors is not None:
        products = products * vectors.per_edge()
    scores = products.unflatten(1, (heads, -1)).sum(2) * (keys.shape[1] // heads) ** -0.5
    return messages.propagate(values, edges, F.dropout(messages.edge_softmax(scores, edges, clamp, epsilon), dropout))
