"""Every name of numba's that we use and that numba does not promise to keep. tests/test_internals.py checks each."""

from typing import Any

import numba
from numba.core import cgutils as cgutils
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.sigutils import normalize_signature

# Options of `njit`. Leaving out the wrappers that nobody calls shortens compilation.
CALLED_FROM_PYTHON = {"no_cfunc_wrapper": True}
INLINED = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


def target_features() -> str:
    """The instruction sets that numba compiles for, such as "+avx2,-avx512f"."""
    return cpu_target.target_context.codegen().magic_tuple()[2]


def remember_type(value: Any, numba_type: Any = None) -> None:
    """Store a value's numba type on it. Otherwise numba works it out in Python at every call."""
    value._numba_type_ = numba.typeof(value) if numba_type is None else numba_type


def checks_bounds(context: Any) -> bool:
    """Whether the function being compiled should check its indices."""
    return context.enable_boundscheck


class _QuickCache(FunctionCache):
    """A cache that loads a function without first initializing the compiler, which takes a third of a second."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            loaded = self._load_overload(sig, target_context)
            # Two processes that compile for different types at once can give their files the same name.
            if loaded is None or loaded.signature.args != normalize_signature(sig)[0]:
                return None
            return loaded


def cache_on_disk(dispatcher: Any) -> None:
    """Cache a function as `cache=True` does. Raises RuntimeError if no folder is writable."""
    dispatcher._cache = _QuickCache(dispatcher.py_func)
