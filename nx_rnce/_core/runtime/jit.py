"""How functions are compiled and cached."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from nx_rnce._core.runtime.numba_internals import CALLED_FROM_PYTHON, INLINED, cache_on_disk

_ROOT = Path(__file__).parents[3]


@functools.cache
def _sources(module: str) -> frozenset[bytes]:
    """The text of a module and of all our modules that it imports from, directly or not."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    text = path.read_bytes() if path.exists() else b""
    imported = re.findall(r"^from (nx_rnce\.\S+) import", text.decode(), re.MULTILINE)
    return frozenset([text]).union(*map(_sources, imported))


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # numba's cache notices neither an edited callee in another file nor NUMBA_BOUNDSCHECK.
    # It does name its files after the function, so a digest of both goes into the name.
    inputs = [repr(numba.config.BOUNDSCHECK).encode(), *sorted(_sources(function.__module__))]
    function.__qualname__ += "_" + hashlib.sha256(b"".join(inputs)).hexdigest()[:10]
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", **CALLED_FROM_PYTHON)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in every process
        cache_on_disk(dispatcher)
    return dispatcher


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper inline into its compiled callers. It has no reference counting, so it cannot allocate arrays."""
    return numba.njit(function, error_model="numpy", **INLINED)
