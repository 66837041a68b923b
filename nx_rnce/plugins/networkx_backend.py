"""The NetworkX backend `rnce`.

NetworkX caches what a backend converts. That cache goes stale when a weight is edited in place or a
view's parent changes, serves weighted graphs to `weight=None`, remembers errors as NotImplementedError
and travels in pickles. So conversion returns the graph unchanged, and each call reads it again.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import nx_rnce
from _nx_rnce import DISPATCH_PREFIX, NETWORKX_FUNCTIONS, OWN_FUNCTIONS
from nx_rnce._core.runtime.networkx_internals import forget_conversion, undispatched


class _Backend:
    """The object that NetworkX asks for conversions and for functions by name."""

    @staticmethod
    def convert_from_nx(G: Any, **_: Any) -> Any:
        return G

    @staticmethod
    def convert_to_nx(result: Any, **_: Any) -> Any:
        return result

    def __getattr__(self, name: str) -> Callable[..., Any]:
        public_name = name.removeprefix(DISPATCH_PREFIX)
        if name.startswith(DISPATCH_PREFIX) and public_name in OWN_FUNCTIONS:
            return _uncached(undispatched(getattr(nx_rnce, public_name)))
        if name in NETWORKX_FUNCTIONS:
            return _uncached(getattr(importlib.import_module("nx_rnce.plugins.panther"), name))
        raise AttributeError(name)


def _uncached(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function so that it leaves nothing in the graph's conversion cache."""

    @functools.wraps(function)
    def call(G: Any, *args: Any, **options: Any) -> Any:
        # The entry would make a reference cycle, and the next call would warn that the cache may be stale.
        forget_conversion(G)
        return function(G, *args, **options)

    return call


backend = _Backend()
