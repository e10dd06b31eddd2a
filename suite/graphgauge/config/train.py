"""How a model is trained and scored."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BeforeValidator

from graphgauge.config.base import Count, Natural, NonNegative, Positive, Section, as_list
from graphgauge.config.data import Kind

Loss = Literal["l1", "squared", "cross-entropy", "weighted-cross-entropy"]
Metric = Literal[
    "mae", "rmse", "accuracy", "mean-recall", "macro-f1", "roc-auc", "ap", "mrr-raw", "mrr-filtered", "mrr-extended",
]  # fmt: skip
Diagnostic = Literal["dirichlet-energy", "training-fit"]

# The first of each is the default.
LOSSES: dict[Kind, tuple[Loss, ...]] = {
    "regression": ("squared", "l1"),
    "binary": ("cross-entropy", "weighted-cross-entropy"),
    "multiclass": ("cross-entropy", "weighted-cross-entropy"),
    "ranking": ("cross-entropy",),
}
METRICS: dict[Kind, tuple[Metric, ...]] = {
    "regression": ("rmse", "mae"),
    "binary": ("roc-auc", "ap", "accuracy", "mean-recall", "macro-f1"),
    "multiclass": ("accuracy", "mean-recall", "macro-f1"),
    "ranking": ("mrr-raw", "mrr-filtered", "mrr-extended"),
}


def higher_is_better(metric: Metric) -> bool:
    return metric not in METRICS["regression"]


class TrainConfig(Section):
    epochs: Count = 100
    warmup_epochs: Natural = 0
    batch_size: Count | None = 32  # None: the whole split at once
    # On one large graph: for each hop, how many neighbours a node brings into its batch's subgraph
    fanout: Annotated[tuple[Count, ...] | None, BeforeValidator(as_list)] = None
    lr: Positive = 1e-3
    weight_decay: NonNegative = 0.0
    optimizer: Literal["adamw", "adam"] = "adamw"  # adam adds the decay to the gradient
    schedule: Literal["cosine", "linear", "constant"] = "cosine"
    clip_norm: Positive | None = 1.0
    loss: Loss = "squared"
    metric: Metric = "rmse"
    standardize_targets: bool = True  # by the training split's mean and spread; scores stay in original units
    diagnostic: Diagnostic | None = None  # an extra measurement, kept in the run's details

    def _problems(self) -> Iterator[str]:
        if self.warmup_epochs >= self.epochs:
            yield f"train.warmup_epochs ({self.warmup_epochs}) must be less than train.epochs ({self.epochs})"
