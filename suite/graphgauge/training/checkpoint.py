"""What a run has achieved so far, and keeping it on disk so that a stopped run can go on."""

import dataclasses
import sys
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from graphgauge.errors import StorageError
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


def write_tensors(path: Path, content: dict[str, Any]) -> None:
    with atomic_writer(path) as stream:
        try:
            torch.save(content, stream)
        except RuntimeError as error:  # torch trips over its own clean-up when a write fails
            raise error.__context__ if isinstance(error.__context__, OSError) else error from None


def read_tensors(path: Path) -> Any:
    """Tensors and plain values only, so that no file can run code. None if the file is damaged or holds more."""
    with path.open("rb") as stream, suppress(Exception):  # damage has been seen to raise almost anything
        # torch writes checksums, but does not compare them.
        if zipfile.ZipFile(stream).testzip() is None:
            stream.seek(0)
            return torch.load(stream, map_location="cpu", weights_only=True)
    return None


def _log(line: str) -> None:
    with suppress(OSError):
        print(line, file=sys.stderr)


def save(path: Path, model: nn.Module, optimiser: Optimiser, progress: Progress) -> None:
    """A run does not need its checkpoint to finish, so a full disk does not end it."""
    fields = {item.name: getattr(progress, item.name) for item in dataclasses.fields(progress)}
    try:
        write_tensors(
            path, {"model": model.state_dict(), "optimiser": optimiser.inner.state_dict(), "progress": fields}
        )
    except StorageError as error:
        _log(f"{error} Training goes on without this checkpoint.")


def load(path: Path) -> dict[str, Any] | None:
    """None if there is no checkpoint, or a damaged one: starting again gives the same result."""
    if not path.exists():
        return None
    saved = read_tensors(path)
    if not isinstance(saved, dict) or not saved.keys() >= {"model", "optimiser", "progress"}:
        _log(f"{path} is damaged, so the run starts again from its first epoch.")
        return None
    _log(f"Going on from the checkpoint after epoch {len(saved['progress']['epochs'])}.")
    return saved
