"""The cores and memory that this process may use."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

_OWN_GROUPS, _CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """Count the cores left to this process by its affinity mask and its container's quota."""
    import joblib  # slow to import, and a small graph never asks

    return joblib.cpu_count()


def usable_memory() -> float:
    """Bytes of physical memory, or the container's limit. Infinite where the system does not say."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
    limits = [path.read_text().strip() for path in _limit_files() if os.access(path, os.R_OK)]
    return min([physical, *(int(limit) for limit in limits if limit.isdecimal())])


def _limit_files() -> Iterator[Path]:
    """Those of this process's control group and of all above it, as systemd and Slurm nest them."""
    lines = _OWN_GROUPS.read_text().splitlines() if os.access(_OWN_GROUPS, os.R_OK) else ["0::/", "0:memory:/"]
    for _, controllers, name in (line.split(":", 2) for line in lines):
        for group in (own := Path(name.lstrip("/"))), *own.parents:
            if controllers == "":
                yield _CONTROL_GROUPS / group / "memory.max"
            elif "memory" in controllers.split(","):
                yield _CONTROL_GROUPS / "memory" / group / "memory.limit_in_bytes"


def require_memory(needed: float, job: str, advice: str) -> None:
    """Refuse a job of `needed` bytes that cannot fit, before it allocates."""
    limit = usable_memory()
    if needed > limit:
        raise MemoryError(
            f"{job} needs about {needed / 1e9:,.1f} GB, and this process can have {limit / 1e9:,.1f} GB. {advice}"
        )


def keep_freed_memory() -> None:
    """Spare a loop that allocates a few megabytes in each step the page faults, which can take half of its time.

    glibc hands freed memory back to the system, until it has once freed a larger block.
    """
    bytes(30 << 20)
