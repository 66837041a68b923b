"""The NetworkX backend `rnce`.

NetworkX caches what a backend converts. That cache goes stale when a weight is edited in place or a
view's parent changes, serves weighted graphs to `weight=None`, remembers errors as NotImplementedError
and travels in pickles. So conversion hands the graph through, and each function reads it afresh.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import nx_rnce
from _nx_rnce import DISPATCH_PREFIX, NETWORKX_FUNCTIONS, OWN_FUNCTIONS
from nx_rnce._core.runtime.networkx_internals import forget_conversion, undispatched


class _Backend:
    @staticmethod
    def convert_from_nx(G: Any, **_: Any) -> Any:
        return G

    @staticmethod
    def convert_to_nx(result: Any, **_: Any) -> Any:
        return result

    def __getattr__(self, name: str) -> Callable[..., Any]:
        own = name.removeprefix(DISPATCH_PREFIX)
        if own != name and own in OWN_FUNCTIONS:
            return _uncached(undispatched(getattr(nx_rnce, own)))
        if name in NETWORKX_FUNCTIONS:
            return _uncached(getattr(importlib.import_module("nx_rnce.plugins.panther"), name))
        raise AttributeError(name)


def _uncached(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(G: Any, *args: Any, **options: Any) -> Any:
        # Left there, the entry would tie the graph in a cycle and make the next call warn of staleness.
        forget_conversion(G)
        return function(G, *args, **options)

    return call


backend = _Backend()
