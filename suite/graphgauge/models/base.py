"""What a model is, and what its layers are given."""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor, nn

from graphgauge.config import ModelConfig
from graphgauge.data.batch import Batch
from graphgauge.data.graphs import Info
from graphgauge.data.structure import Edges, Segments
from graphgauge.ops import EdgeVectors, PairBias


@dataclass(frozen=True)
class Blueprint:
    """Everything that a model is built from."""

    config: ModelConfig
    data: Info
    facts: dict[str, Any] = field(default_factory=dict)  # from the encodings: the sizes of their tables


class Model(nn.Module):
    """Maps a `Batch` to [graphs, outputs], or on a node-level task to [targets, outputs]."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.config = blueprint.config

    def weight_decays(self) -> dict[nn.Parameter, float]:
        """The parameters whose decay is not `train.weight_decay`."""
        return {}

    def unread_keys(self) -> set[str]:
        """Config keys that seemed to apply, but that this model turns out to ignore."""
        return set()


@dataclass
class Context:
    """What a layer may read beside the node states, during one forward pass."""

    batch: Batch
    input_edge_vectors: EdgeVectors | None = None  # present if a part of the model has `uses_edges`
    edge_vectors: EdgeVectors | None = None  # the same, until GatedGCN updates them
    eigen_distances: Tensor | None = None  # [edges, 1], for the encoding `peg`
    pair_bias: PairBias | None = None
    virtual_states: Tensor | None = None  # [graphs * virtual nodes, width]
    attention_edge_vectors: EdgeVectors | None = None  # Exphormer's

    @property
    def edges(self) -> Edges:
        return self.batch.edges

    @property
    def segments(self) -> Segments:
        return self.batch.segments


def order_exemption(model: nn.Module) -> str | None:
    """Why the model's prediction may depend on how nodes are numbered, if one of its parts declares so."""
    reasons = (getattr(part, "depends_on_node_order", None) for part in model.modules())
    return next((str(reason) for reason in reasons if reason), None)
