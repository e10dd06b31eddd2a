"""A task's loss and score. Whatever they learn from data, they learn from the training labels alone."""

import warnings

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from graphgauge.config import TrainConfig
from graphgauge.data.graphs import Info
from graphgauge.training import metrics
from graphgauge.training.links import MRR_VARIANTS


class Objective:
    def __init__(self, config: TrainConfig, data: Info, train_y: np.ndarray) -> None:
        self.config, self.kind = config, data.kind
        with warnings.catch_warnings(action="ignore"):  # a column may have no training label
            mean, spread = (
                np.nan_to_num(np.nanmean(train_y, axis=0)),
                np.nan_to_num(np.nanstd(train_y, axis=0)),
            )
        self.offset, self.scale = np.zeros_like(mean), np.ones_like(mean)
        if self.kind == "regression" and config.standardize_targets:
            self.offset, self.scale = mean, np.where(spread > 0, spread, 1)
        if self.kind == "multiclass":
            self.constant = np.bincount(train_y[~np.isnan(train_y)].astype(int), minlength=data.outputs)
        else:
            self.constant = mean if self.kind == "regression" else mean - 0.5

    def targets(self, y: np.ndarray) -> Tensor:
        """Labels as the loss takes them. Scaling comes before rounding to float32, so that any scale survives."""
        return torch.from_numpy(((y - self.offset) / self.scale).astype(np.float32))

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The mean over known labels, and zero if there are none."""
        if self.kind == "ranking":
            outputs, targets = outputs[:, :1], targets[:, :1]
        weights, targets = (~targets.isnan()).to(outputs.dtype), targets.nan_to_num()
        is_weighted = self.config.loss == "weighted-cross-entropy"
        if self.kind == "regression":
            errors = (outputs - targets).abs() if self.config.loss == "l1" else (outputs - targets).square()
        elif self.kind in ("binary", "ranking"):
            errors = F.binary_cross_entropy_with_logits(outputs, targets, reduction="none")
            if is_weighted:
                positive_share = (targets * weights).sum(0) / weights.sum(0).clamp(min=1)
                weights = weights * (targets - positive_share).abs()
        else:
            classes, weights = targets[:, 0].long(), weights[:, 0]
            errors = F.cross_entropy(outputs, classes, reduction="none")
            if is_weighted:
                counts = weights.new_zeros(outputs.shape[1]).index_add_(0, classes, weights)
                weights = weights * (1 - counts / counts.sum().clamp(min=1))[classes]
        return (errors * weights).sum() / weights.sum().clamp(min=1e-12)

    def values(self, outputs: Tensor) -> np.ndarray:
        """What is scored: values in the targets' units, logits, or each link's reciprocal rank."""
        if self.kind == "ranking":
            return outputs[:, [1 + MRR_VARIANTS.index(self.config.metric)]].numpy()
        return outputs.numpy() * self.scale + self.offset

    def score(self, outputs: Tensor, y: np.ndarray) -> metrics.Score | None:
        if self.kind == "ranking":
            return metrics.Score(float(self.values(outputs)[:, 0] @ y[:, 1]), 1)
        return metrics.score(self.config.metric, self.kind, y, self.values(outputs))

    def constant_score(self, y: np.ndarray) -> metrics.Score | None:
        """The score of always predicting the training mean, or the commonest training class."""
        if self.kind == "ranking":
            return None
        return metrics.score(self.config.metric, self.kind, y, np.tile(self.constant, (len(y), 1)))
