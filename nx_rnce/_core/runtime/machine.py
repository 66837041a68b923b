"""The cores and memory that this process may use."""

import os
from collections.abc import Iterator
from pathlib import Path

_PROCESS_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """Count the cores left to this process by its affinity mask and its container's quota."""
    import joblib  # slow to import, and a small graph never asks

    return joblib.cpu_count()


def usable_memory() -> float:
    """Bytes of physical memory, or the container's limit."""
    limits = [path.read_text().strip() for path in _limit_files() if os.access(path, os.R_OK)]
    return min([_physical_memory(), *(int(limit) for limit in limits if limit.isdecimal())])


def _physical_memory() -> int:
    if hasattr(os, "sysconf"):
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    import psutil  # only Windows needs it

    return psutil.virtual_memory().total


def _limit_files() -> Iterator[Path]:
    """The files with the memory limits of this process's cgroup and its ancestors. systemd and Slurm nest them."""
    root_groups = ["0::/", "0:memory:/"]
    lines = _PROCESS_CGROUPS.read_text().splitlines() if os.access(_PROCESS_CGROUPS, os.R_OK) else root_groups
    for line in lines:
        _, controllers, name = line.split(":", 2)
        innermost = Path(name.lstrip("/"))
        for group in innermost, *innermost.parents:
            if controllers == "":  # cgroup version 2
                yield _CGROUP_ROOT / group / "memory.max"
            elif "memory" in controllers.split(","):
                yield _CGROUP_ROOT / "memory" / group / "memory.limit_in_bytes"


def require_memory(needed: float, job: str, advice: str) -> None:
    """Refuse a job of `needed` bytes that cannot fit, before it allocates."""
    limit = usable_memory()
    if needed > limit:
        raise MemoryError(
            f"{job} needs about {needed / 1e9:,.1f} GB, and this process can have {limit / 1e9:,.1f} GB. {advice}"
        )


def keep_freed_memory() -> None:
    """Make glibc reuse freed blocks of up to 30 MB, by allocating and freeing one such block.

    Otherwise it returns them to the system, and a loop with large temporaries can spend half its time in page faults.
    """
    bytes(30 << 20)
