"""Gives `igraph.Graph` our methods as soon as igraph is imported, which we never do: it can take a second."""

from types import ModuleType
from typing import Any

import wrapt

from _nx_rnce import OWN_FUNCTIONS


class _LazyMethod:
    """Stands on the class, and loads the real method when somebody reaches for it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, graph: Any, owner: type | None = None) -> Any:
        from nx_rnce.plugins.igraph_methods import as_method

        return as_method(self._name).__get__(graph, owner)


def _attach(igraph: ModuleType) -> None:
    # A folder that merely has the name is imported too, as an empty package.
    for name in OWN_FUNCTIONS if hasattr(igraph, "Graph") else ():
        if name not in vars(igraph.Graph):
            setattr(igraph.Graph, name, _LazyMethod(name))


def install() -> None:
    """Attach the methods now if igraph is loaded, and otherwise when it is."""
    wrapt.register_post_import_hook(_attach, "igraph")
