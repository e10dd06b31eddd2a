"""Peak memory, from the high-water marks of the OS and the allocator. Sampling would miss brief peaks."""

import contextlib
import ctypes
import gc
import re
import resource
import sys
from pathlib import Path
from typing import NamedTuple

import psutil
import torch

from graphgauge.ops.cpu.buffers import recycler

MB = 2**20
_GLIBC = ctypes.CDLL(None) if sys.platform == "linux" else None


class Peaks(NamedTuple):
    """In MB."""

    run: float  # above the level at the start
    process: float
    nvml: float | None = None  # the whole card's use, other processes included


def keep_freed_memory() -> None:
    """Stops glibc from handing each step's memory back, only to take a page fault for all of it in the next."""
    recycler.least = 32 * MB
    if hasattr(_GLIBC, "mallopt"):
        trim_threshold, mmap_threshold = -1, -3
        _GLIBC.mallopt(trim_threshold, -1)  # type: ignore[union-attr]
        # On the heap, the holes of larger blocks would add a quarter to a large graph's peak.
        _GLIBC.mallopt(mmap_threshold, int(recycler.least))  # type: ignore[union-attr]


def _linux_status(field: str) -> int:
    found = re.search(rf"^{field}:\s*(\d+) kB", Path("/proc/self/status").read_text(), re.MULTILINE)
    return int(found[1]) * 1024 if found else 0


def _mapped_files() -> int:
    return _linux_status("RssFile") + _linux_status("RssShmem") if sys.platform == "linux" else 0


def high_water() -> int:
    if sys.platform == "linux" and (peak := _linux_status("VmHWM")):
        return peak
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


class MemoryMeter:
    """Measures from its creation. It is meant for a fresh process, whose peak is the run's own."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        gc.collect()
        if hasattr(_GLIBC, "malloc_trim"):  # or the run would reuse free heap without it being counted
            _GLIBC.malloc_trim(0)  # type: ignore[union-attr]
        with contextlib.suppress(OSError):  # not Linux, or a sandbox: the mark then dates from the fork
            Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
        self.resident, self.mapped = psutil.Process().memory_info().rss, _mapped_files()
        if device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(device)
            self.allocated = torch.cuda.memory_allocated(device)

    def peaks(self) -> Peaks:
        peak = high_water()
        if self.device.type == "cuda":
            return Peaks((torch.cuda.max_memory_allocated(self.device) - self.allocated) / MB, peak / MB, self._nvml())
        # Pages of libraries and of the dataset come in as they are first used, but are no cost of the model's.
        return Peaks(max(0, peak - self.resident - max(0, _mapped_files() - self.mapped)) / MB, peak / MB)

    def _nvml(self) -> float | None:
        """torch keeps what it has reserved, so the use at the end of training is the peak."""
        import pynvml

        try:
            pynvml.nvmlInit()
            # By UUID, since NVML's numbering ignores CUDA_VISIBLE_DEVICES.
            card = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{torch.cuda.get_device_properties(self.device).uuid}")
            return float(pynvml.nvmlDeviceGetMemoryInfo(card).used / MB)
        except pynvml.NVMLError:
            return None
