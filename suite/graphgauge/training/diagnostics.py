"""Measurements that explain a score. `train.diagnostic` asks for one, and it goes into the run's details."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack

import numpy as np
import torch
from torch import Tensor, nn

from graphgauge.data.structure import Edges
from graphgauge.models.heads import Select
from graphgauge.training.feed import Step

_FITTED_LOSS = 0.02  # as a share of the first epoch's
_STARTED_LOSS = 0.9
_STILL_FALLING = 0.02  # from the third quarter of the run to the fourth


def has_converged(losses: Sequence[float]) -> bool:
    """The training loss has all but vanished, or it has left its starting level and then stopped falling."""
    if len(losses) < 4:
        return False
    third, fourth = (float(np.mean(quarter)) for quarter in np.array_split(losses, 4)[2:])
    is_flat = fourth > (1 - _STILL_FALLING) * third
    # The level is the second epoch's: in the first, a model that learns nothing still sheds its initial noise.
    return losses[-1] < _FITTED_LOSS * losses[0] or (is_flat and fourth < _STARTED_LOSS * losses[1])


def training_fit(last_score: float, losses: Sequence[float], steps_per_epoch: int) -> dict[str, float | int]:
    """How well the model fits its training split when the budget ends, whatever validation says."""
    steps = len(losses) * steps_per_epoch
    return {"last_train_score": last_score, "steps": steps, "converged": int(has_converged(losses))}


def roughness(h: Tensor, edges: Edges) -> float:
    """tr(H^T (I - S) H), where S is the symmetrically normalised A + I."""
    scaled = h.double() * (edges.in_degree[:, None] + 1.0).double().rsqrt()
    return (scaled[edges.senders] - scaled[edges.receivers]).square().sum().item() / 2


def dirichlet_energy(model: nn.Module, steps: Iterable[Step]) -> dict[str, float]:
    """Of the last layer's node states, over their squared norm: 0 once they are smoothed flat, whatever their scale."""
    sums: list[tuple[float, float]] = []

    def measure(_: nn.Module, inputs: tuple) -> None:
        h, batch = inputs
        sums.append((roughness(h, batch.edges), h.double().square().sum().item()))

    model.eval()
    with ExitStack() as hooks, torch.no_grad():
        for part in model.modules():
            if isinstance(part, Select):
                hooks.enter_context(part.register_forward_pre_hook(measure))
        for step in steps:
            model(step.batch)
    energy, norm = np.sum(sums, axis=0)
    return {"dirichlet_energy": float(energy / norm) if norm else 0.0}
