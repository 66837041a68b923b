"""Our functions as methods of `igraph.Graph`."""

import functools
from collections.abc import Callable
from typing import Any

import nx_rnce
from nx_rnce._core.runtime.networkx_internals import undispatched


@functools.cache
def as_method(name: str) -> Callable[..., Any]:
    """The public function `name` as a method, which also takes igraph's `weights=`: an attribute, a list or None."""
    function = undispatched(getattr(nx_rnce, name))

    @functools.wraps(function)
    def method(graph: Any, *args: Any, **options: Any) -> Any:
        if "weights" in options:
            if "weight" in options:
                raise TypeError("Give weights or weight, not both: they mean the same.")
            options["weight"] = options.pop("weights")
        return function(graph, *args, **options)

    return method
