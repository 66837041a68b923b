"""Every name of numba's that we use and that numba does not promise to keep. tests/test_internals.py checks each."""

import contextlib
import pickle
from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils as cgutils
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature

from nx_rnce._core.runtime.code_files import CodeFiles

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


class _Entries:
    """Takes the place of numba's index and data files. A key has the types of the arguments, and the CPU."""

    def __init__(self, files: CodeFiles) -> None:
        self._files = files

    def load(self, key: Any) -> Any:
        code = self._files.read(repr((numba.__version__, key)))
        return None if code is None else pickle.loads(code)

    def save(self, key: Any, data: Any) -> None:
        self._files.write(repr((numba.__version__, key)), dumps(data))


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Entries(CodeFiles(self.cache_path, self._impl.filename_base))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Without first initializing the compiler, which takes a third of a second."""
        rtsys.initialize(target_context)
        loaded = self._load_overload(sig, target_context)
        # Different types can have the same text, as two classes of one name do.
        return loaded if loaded is not None and loaded.signature.args == normalize_signature(sig)[0] else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # the folder cannot be made any more
            self._save_overload(sig, data)


def cache_on_disk(dispatcher: Any) -> None:
    """Cache a function as `cache=True` does. Raises RuntimeError if no folder is writable."""
    dispatcher._cache = _Cache(dispatcher.py_func)


def watch_compiler(on_start: Callable[[], None], on_end: Callable[[], None]) -> None:
    """Have these called around each compilation, nested ones too. Loading from the cache is none."""

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            on_start()

        def on_end(self, _: Any) -> None:
            on_end()

    event.register("numba:compile", Listener())
