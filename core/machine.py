"""What this computer has: cores and memory."""

import os
import re
import resource
from pathlib import Path

from .errors import InputError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def memory_bytes() -> int:
    """What PUBSUBOPT_MEMORY_GB says, or the least of physical, a container's and ulimit -v."""
    if given := os.environ.get("PUBSUBOPT_MEMORY_GB"):
        if not re.fullmatch(r"\d{1,9}(\.\d+)?", given):
            raise InputError(f"PUBSUBOPT_MEMORY_GB is {given!r}: must be a number, such as 16")
        return int(float(given) * 1e9)
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    if (cap := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(cap)
    for path in _CONTAINER_LIMITS:
        try:
            limits.append(int(Path(path).read_text()))
        except (OSError, ValueError):
            continue
    return min(limits)


def require_bytes(size: float, things: str, advice: str = "") -> None:
    """Refuse to make so many `things` where they would not fit."""
    if size > memory_bytes():
        raise InputError(f"{things} are too many for memory. {advice}".removesuffix(". "))
