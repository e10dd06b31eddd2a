"""What each op takes. Kernels check no bounds, so a wrong shape has to be stopped before it reaches them.

A function here has the name and the leading arguments of the op that it guards.
"""

from typing import TYPE_CHECKING, Any

from torch import Tensor, nn

from graphgauge.data.structure import Edges, Segments

if TYPE_CHECKING:
    from graphgauge.ops import EdgeVectors, PairBias


def _matrix(what: str, x: Tensor | None, rows: int | None = None, columns: int | None = None) -> None:
    if x is not None:
        found = x.shape
        if len(found) != 2 or rows not in (None, found[0]) or columns not in (None, found[1]):
            wanted = ", ".join("any" if size is None else str(size) for size in (rows, columns))
            raise ValueError(f"{what} has shape {list(found)}, not [{wanted}]")


def _qkv(qkv: Tensor, nodes: int, heads: int) -> None:
    _matrix("qkv", qkv, nodes)
    if qkv.shape[1] % (3 * heads):
        raise ValueError(f"qkv's {qkv.shape[1]} columns do not divide into 3 x {heads} heads")


def _vectors(vectors: "EdgeVectors", edges: Edges, width: int) -> None:
    _matrix("the edge vectors", vectors.table, len(edges) if vectors.types is None else None, width)
    if vectors.types is not None and vectors.types.shape != (len(edges),):
        raise ValueError(f"there are {len(edges)} edges, but their types have shape {list(vectors.types.shape)}")


def ragged_attention(
    qkv: Tensor, segments: Segments, heads: int, bias: "PairBias | None" = None, *_: Any, **__: Any
) -> None:
    _qkv(qkv, segments.rows, heads)
    if bias is not None:
        _matrix("the pair bias", bias.values, segments.pair_count, heads)


def linear_attention(qkv: Tensor, segments: Segments, heads: int, projection: Tensor) -> None:
    _qkv(qkv, segments.rows, heads)
    _matrix("the projection", projection, None, qkv.shape[1] // (3 * heads))


def sparse_attention(
    qkv: Tensor, edges: Edges, heads: int, vectors: "EdgeVectors | None" = None, *_: Any, **__: Any
) -> None:
    for nodes in (edges.sender_count, edges.receiver_count):
        _qkv(qkv, nodes, heads)
    if vectors is not None:
        _vectors(vectors, edges, qkv.shape[1] // 3)


def propagate(x: Tensor, edges: Edges, weights: Tensor | None = None) -> None:
    _matrix("the messages", x, edges.sender_count)
    _matrix("the edge weights", weights, len(edges))
    if weights is not None and x.shape[1] % weights.shape[1]:
        raise ValueError(f"{x.shape[1]} columns do not divide into {weights.shape[1]} heads")


def message_max(x: Tensor, edges: Edges, vectors: "EdgeVectors") -> None:
    _matrix("the messages", x, edges.sender_count)
    _vectors(vectors, edges, x.shape[1])


def relu_sum(
    x: Tensor, edges: Edges, vectors: "EdgeVectors", scale: Tensor | None = None, add_self: bool = False
) -> None:
    message_max(x, edges, vectors)
    _matrix("the edge scale", scale, len(edges), 1)
    if add_self:
        _matrix("the receivers' own states", x, edges.receiver_count)


def gated_mean(projected: Tensor, edges: Edges, edge_term: Tensor, scale: Tensor | None = None) -> None:
    _matrix("the edge term", edge_term, len(edges))
    _matrix("the projected nodes", projected, edges.receiver_count, 4 * edge_term.shape[1])
    _matrix("the edge scale", scale, len(edges), 1)


def edge_softmax(scores: Tensor, edges: Edges, *_: Any, **__: Any) -> None:
    _matrix("the scores", scores, len(edges))


def grit_pairs(qk: Tensor, gain_and_shift: Tensor, segments: Segments) -> None:
    _matrix("the queries and keys", qk, segments.rows)
    _matrix("the pair states", gain_and_shift, segments.pair_count, qk.shape[1])


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, relu: bool = False) -> None:
    _matrix("linear's input", x, None, weight.shape[1])


def batch_norm(x: Tensor, norm: nn.BatchNorm1d, residual: Tensor | None = None, *_: Any, **__: Any) -> None:
    _matrix("batch norm's input", x, None, norm.num_features)
    _matrix("batch norm's residual", residual, x.shape[0], norm.num_features)


def dropout(x: Tensor, rate: float, residual: Tensor | None = None) -> None:
    _matrix("dropout's input", x)
    _matrix("dropout's residual", residual, *x.shape)


def gelu(x: Tensor) -> None:
    _matrix("GELU's input", x)
