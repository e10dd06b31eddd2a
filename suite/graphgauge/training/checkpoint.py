"""What a run has achieved so far, and keeping it on disk so that a stopped run can go on."""

import dataclasses
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from graphgauge.files import atomic_writer
from graphgauge.training.optimiser import Optimiser


@dataclass
class Progress:
    """No random state is in it: each epoch seeds its own streams."""

    epochs: list[dict[str, Any]] = field(default_factory=list)
    best_epoch: int | None = None
    best_score: float | None = None
    best_weights: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    warmup_s: float = 0.0
    # Totals over the steady-state steps
    steady_s: float = 0.0
    graphs: float = 0.0
    nodes: float = 0.0
    # Before the run was last resumed
    peak_mb: float = 0.0
    process_peak_mb: float = 0.0


def save(path: Path, model: nn.Module, optimiser: Optimiser, progress: Progress) -> None:
    fields = {item.name: getattr(progress, item.name) for item in dataclasses.fields(progress)}
    with atomic_writer(path) as stream:
        torch.save(
            {"model": model.state_dict(), "optimiser": optimiser.inner.state_dict(), "progress": fields},
            stream,
        )


def load(path: Path) -> dict[str, Any] | None:
    """None if there is no checkpoint, or a damaged one: starting again gives the same result."""
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
        return None
