"""How functions are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


def _source_digest() -> str:
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode() + Path(__file__).read_bytes())
    package = Path(__file__).parent.parent
    for folder in "sampling", "training":
        for path in sorted((package / folder).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:10]


_DIGEST = _source_digest()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # numba's cache notices neither an edited callee in another file nor NUMBA_BOUNDSCHECK,
    # but it names its files after the function.
    function.__qualname__ += f"_{_DIGEST}"
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # no folder is writable: compile in every process
        return numba.njit(function, **options)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper into the kernels that call it. It counts no references, so it cannot allocate."""
    return numba.njit(
        function,
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
