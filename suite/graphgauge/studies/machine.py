"""The machine that a study runs on."""

import contextlib
import math
import os
import platform
import re
import time
from collections.abc import Callable
from pathlib import Path

from graphgauge.records import Outcome
from graphgauge.studies.headroom import usable_memory_mb

_PROBE_LOOPS = 200_000  # a few milliseconds


def usable_cores() -> int:
    """Those that this process may run on, within a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # no cgroup, or the quota is "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def cpu_name() -> str:
    with contextlib.suppress(OSError):
        if found := re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return found[1]
    return platform.processor() or platform.machine()


def describe() -> dict[str, str]:
    """For a record. Cloud machines of different generations share a CPU name, but not a family and model."""
    found = {"cpu": cpu_name(), "cores": str(usable_cores()), "memory": f"{usable_memory_mb() / 1024:.0f} GB"}
    with contextlib.suppress(OSError):
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
        if codes := re.findall(r"^(?:cpu family|model|CPU implementer|CPU part)\s*: (.*)", first, re.MULTILINE):
            found["cpu_model"] = "/".join(codes)
    return found


def waited_s() -> float | None:
    """How long this thread has been ready to run while other work held the cores. None if the OS does not say."""
    with contextlib.suppress(OSError):
        ran, waited, _ = map(int, Path("/proc/thread-self/schedstat").read_text().split())
        return waited / 1e9 if ran else None
    return None


def probe_ms() -> float:
    """The CPU time of a fixed loop. It follows the clock rate and a busy sibling core, which waiting does not show."""
    started, total = time.thread_time(), 0
    for number in range(_PROBE_LOOPS):
        total += number & 7
    return 1000 * (time.thread_time() - started)


def with_conditions(run: Callable[[], Outcome]) -> Outcome:
    """The run's outcome, with the state of the machine, by which `compare` judges a stored timing."""
    probe = probe_ms()
    started, before = time.perf_counter(), waited_s()
    outcome = run()
    seconds, after = time.perf_counter() - started, waited_s()
    waited = None if before is None or after is None else (after - before) / seconds
    return outcome.model_copy(update={"waited_share": waited, "probe_ms": (probe + probe_ms()) / 2})
