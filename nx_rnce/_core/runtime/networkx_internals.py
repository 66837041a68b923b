"""Every private name of NetworkX's that we use. tests/test_internals.py checks each."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import networkx as nx
from networkx.utils.backends import _registered_algorithms

from _nx_rnce import DISPATCH_PREFIX

Function = TypeVar("Function", bound=Callable[..., Any])


def dispatchable(function: Function) -> Function:
    """Let `function` take `backend=` and follow NetworkX's backend priority."""
    name = DISPATCH_PREFIX + function.__name__
    _registered_algorithms.pop(name, None)  # a second registration, as on a reload, would raise
    return cast(Function, nx._dispatchable(function, name=name, preserve_edge_attrs=True))


def undispatched(function: Function) -> Function:
    """The function without NetworkX's dispatch, for a call whose backend is already chosen."""
    return getattr(function, "orig_func", function)


def forget_conversion(G: object) -> None:
    """Drop what NetworkX has cached on a graph for our backend."""
    (getattr(G, "__networkx_cache__", None) or {}).get("backends", {}).pop("rnce", None)
