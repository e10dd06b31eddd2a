"""Getting data to a device without the host waiting for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

CPU = torch.device("cpu")
_PINNED_BYTES = 2**26


def pinned(x: Tensor) -> Tensor:
    """A copy from pageable memory may wait. A huge one is rare, though, and pinning it would double its memory."""
    return x.pin_memory() if x.is_cpu and x.nbytes <= _PINNED_BYTES else x


def moved(value: Any, device: torch.device) -> Any:
    """An array, a tensor or a structure that has `.to`, on the device, without the host waiting for that device."""
    if isinstance(value, np.ndarray):
        value = torch.from_numpy(value)
    if not isinstance(value, Tensor):
        return value.to(device)
    return pinned(value).to(device, non_blocking=True) if device.type == "cuda" else value.to(device)


@contextmanager
def on_sync(device: torch.device, reaction: str) -> Iterator[None]:
    """What torch does when the host has to wait for this device: `default` (nothing), `warn` or `error`."""
    if device.type != "cuda":
        yield
        return
    before = torch.cuda.get_sync_debug_mode()
    torch.cuda.set_sync_debug_mode(reaction)
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)
