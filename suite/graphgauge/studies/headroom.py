"""How much memory there is for runs, within the limits of a container or a scheduler's job.

Those limits are on the process's control group or on any group above it, in either version of Linux's interface.
"""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import psutil

_MB = 2**20
_MEMBERSHIP, _GROUPS, _VMSTAT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"), Path("/proc/vmstat")
# The limit, the use, and the prefix of the counters in memory.stat that include the groups below.
_VERSIONS = (("memory.max", "memory.current", ""), ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"))


def _groups() -> Iterator[Path]:
    """From the process's own outwards. In a container the inner ones may not exist, and the root is its own."""
    with contextlib.suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, place = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                own = Path(place.lstrip("/"))
                yield from (_GROUPS / controllers / group for group in (own, *own.parents))


def _counter(file: Path, name: str) -> int | None:
    with contextlib.suppress(OSError):
        if found := re.search(rf"^{name} (\d+)$", file.read_text(), re.MULTILINE):
            return int(found[1])
    return None


def _limits() -> Iterator[tuple[int, int]]:
    """Each limit, and what is left under it. Cached files count as free, since they give way."""
    for group in _groups():
        for limit_file, use_file, prefix in _VERSIONS:
            with contextlib.suppress(OSError, ValueError):  # the other version, or the limit is "max"
                limit, used = (int((group / name).read_text()) for name in (limit_file, use_file))
                cached = [_counter(group / "memory.stat", f"{prefix}{age}_file") or 0 for age in ("active", "inactive")]
                yield limit, limit - used + sum(cached)


def usable_memory_mb() -> float:
    return min([psutil.virtual_memory().total, *(limit for limit, _ in _limits())]) / _MB


def available_memory_mb() -> float:
    """What new processes could take now."""
    return min([psutil.virtual_memory().available, *(left for _, left in _limits())]) / _MB


def oom_kills() -> int:
    """How many processes the system has killed for memory: in the nearest group that counts them, or else in all."""
    files = [group / name for group in _groups() for name in ("memory.events", "memory.oom_control")]
    return next((count for file in (*files, _VMSTAT) if (count := _counter(file, "oom_kill")) is not None), 0)
