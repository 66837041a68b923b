"""The cores and memory that this process may use."""

import math
import os
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def _container_limit(name: str) -> list[int]:
    """The numbers in a cgroup file; none where there is no such file or no limit."""
    try:
        return [int(field) for field in (_CGROUP / name).read_text().split()]
    except (OSError, ValueError):
        return []


def usable_cores() -> int:
    """Count the cores left to this process by its affinity mask and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if quota := _container_limit("cpu.max"):
        cores = min(cores, math.ceil(quota[0] / quota[1]))
    return cores


def usable_memory() -> float:
    """Bytes of physical memory, or the container's limit. Infinite where the system does not say."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
    return min([physical, *_container_limit("memory.max"), *_container_limit("memory/memory.limit_in_bytes")])


def require_memory(needed: float, job: str, advice: str) -> None:
    """Refuse a job of `needed` bytes that cannot fit, before it allocates."""
    limit = usable_memory()
    if needed > limit:
        raise MemoryError(
            f"{job} needs about {needed / 1e9:,.1f} GB, and this process can have {limit / 1e9:,.1f} GB. {advice}"
        )
