"""Adds our methods to `igraph.Graph` when the user imports igraph. We never import it, since that can take a second."""

from types import ModuleType
from typing import Any

import wrapt

from _nx_rnce import OWN_FUNCTIONS


class _LazyMethod:
    """A descriptor that imports the real method on first access."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, graph: Any, owner: type | None = None) -> Any:
        from nx_rnce.plugins.igraph_methods import as_method

        return as_method(self._name).__get__(graph, owner)


def _attach(igraph: ModuleType) -> None:
    if not hasattr(igraph, "Graph"):  # any folder called igraph can be imported, as an empty package
        return
    for name in OWN_FUNCTIONS:
        if name not in vars(igraph.Graph):
            setattr(igraph.Graph, name, _LazyMethod(name))


def install() -> None:
    """Attach the methods now if igraph is loaded, and otherwise when it is."""
    wrapt.register_post_import_hook(_attach, "igraph")
