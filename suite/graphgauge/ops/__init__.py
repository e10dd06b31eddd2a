"""The few hot operations that all models are written over.

Each has a plain-torch definition here, which is the oracle, the portable path and `backend: reference`.
`cpu/` and `cuda/` hold the fused kernels that replace them by default.
"""

from graphgauge.ops.attention import (
    PairBias,
    linear_attention,
    matrix_attention,
    pad,
    ragged_attention,
    sparse_attention,
    unpad,
)
from graphgauge.ops.dispatch import backend
from graphgauge.ops.filler import filler
from graphgauge.ops.messages import (
    EdgeVectors,
    edge_softmax,
    gated_mean,
    message_max,
    pool,
    propagate,
    relu_sum,
)
from graphgauge.ops.pairs import PathSteps, grit_pairs, path_sums
from graphgauge.ops.rowwise import batch_norm, dropout, embed, gelu, linear

__all__ = [
    "EdgeVectors",
    "PairBias",
    "PathSteps",
    "backend",
    "batch_norm",
    "dropout",
    "edge_softmax",
    "embed",
    "filler",
    "gated_mean",
    "gelu",
    "grit_pairs",
    "linear",
    "linear_attention",
    "matrix_attention",
    "message_max",
    "pad",
    "path_sums",
    "pool",
    "propagate",
    "ragged_attention",
    "relu_sum",
    "sparse_attention",
    "unpad",
]
