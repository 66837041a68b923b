"""The cores and memory that this process may use."""

import math
import os
from pathlib import Path

import joblib

_CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


def usable_cores() -> int:
    """Count the cores left to this process by its affinity mask and its container's quota."""
    return joblib.cpu_count()


def usable_memory() -> float:
    """Bytes of physical memory, or the container's limit. Infinite where the system does not say."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
    limits = [path.read_text().strip() for path in _CONTAINER_LIMITS if os.access(path, os.R_OK)]
    return min([physical, *(int(limit) for limit in limits if limit.isdecimal())])


def require_memory(needed: float, job: str, advice: str) -> None:
    """Refuse a job of `needed` bytes that cannot fit, before it allocates."""
    limit = usable_memory()
    if needed > limit:
        raise MemoryError(
            f"{job} needs about {needed / 1e9:,.1f} GB, and this process can have {limit / 1e9:,.1f} GB. {advice}"
        )
