"""Setting a GPU up for a run, and reading its clock."""

import functools
import os

import torch

from graphgauge.config.gpu import GpuConfig

Mark = float | torch.cuda.Event


@functools.cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


def prepare(device: torch.device, settings: GpuConfig) -> torch.device:
    """The device, with its number. Everything is set either way, so that nothing in the environment decides it."""
    if device.type != "cuda":
        return device
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # torch asks for it in deterministic mode
    if settings.deterministic != torch.are_deterministic_algorithms_enabled():  # the call imports torch's compiler
        torch.use_deterministic_algorithms(settings.deterministic)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = settings.precision == "tf32"
    device = torch.device("cuda", torch.cuda.current_device() if device.index is None else device.index)
    torch.cuda.set_device(device)
    # The default stream cannot be recorded. With one other stream for all work, none needs to wait for another.
    torch.cuda.synchronize(device)
    torch.cuda.set_stream(_stream(device))
    return device


def event() -> torch.cuda.Event:
    mark = torch.cuda.Event(enable_timing=True)
    mark.record()
    return mark


def seconds_between(start: Mark, end: Mark) -> float:
    if isinstance(start, torch.cuda.Event) and isinstance(end, torch.cuda.Event):
        end.synchronize()
        return start.elapsed_time(end) / 1000
    return end - start  # type: ignore[operator]
