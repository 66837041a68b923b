"""Gives `igraph.Graph` our methods as soon as igraph is imported, which we never do: it can take a second."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from _nx_rnce import OWN_FUNCTIONS


class _LazyMethod:
    """Stands on the class, and loads the real method when somebody reaches for it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, graph: Any, owner: type | None = None) -> Any:
        from nx_rnce.plugins.igraph_methods import as_method

        return as_method(self._name).__get__(graph, owner)


def _attach(igraph: ModuleType) -> None:
    for name in OWN_FUNCTIONS:
        if name not in vars(igraph.Graph):
            setattr(igraph.Graph, name, _LazyMethod(name))


class _Watcher:
    """An import finder that lets the others find igraph, and attaches the methods once it has run."""

    _searching = False

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != "igraph" or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        # A folder that merely has the name is a namespace package, which has no origin.
        if spec is not None and spec.origin is not None:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _attach(module)


def install() -> None:
    """Attach the methods now if igraph is loaded, and otherwise when it is."""
    if hasattr(sys.modules.get("igraph"), "Graph"):
        _attach(sys.modules["igraph"])
    elif not any(isinstance(finder, _Watcher) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Watcher())
