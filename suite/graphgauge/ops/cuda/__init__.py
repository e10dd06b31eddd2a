"""Fused GPU kernels, written in Triton. Each function here has the signature of the op that it replaces.

Linear maps, embeddings, GELU and dropout stay torch's, which are single kernels already. No kernel here uses
atomics, so each gives the same bits every time.
"""

from collections.abc import Callable
from typing import Any

import triton

from graphgauge.files import cache_folder
from graphgauge.ops.cuda import aggregations, batch_norm, linear_attention, pairs, ragged_attention, sparse
from graphgauge.ops.cuda.trials import tried_first

triton.knobs.cache.dir = str(cache_folder() / "kernels" / "triton")

_FUSED: list[Callable[..., Any]] = [
    aggregations.gated_mean,
    aggregations.message_max,
    aggregations.relu_sum,
    batch_norm.batch_norm,
    linear_attention.linear_attention,
    pairs.grit_pairs,
    pairs.path_sums,
    ragged_attention.ragged_attention,
    sparse.edge_softmax,
    sparse.propagate,
    sparse.sparse_attention,
]
UNTRIED = {function.__name__: function for function in _FUSED}
KERNELS = {name: tried_first(function) for name, function in UNTRIED.items()}
