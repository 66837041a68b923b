"""What users know about their nodes: labels, colours, names."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np

from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.messages import suggestion


def node_values(given: Any, G: Any, option: str) -> dict[Hashable, list[Any]]:
    """Each node's values, from an attribute of `G`, a mapping or a Series. None and NaN are no values."""
    if isinstance(given, str):
        items = attribute_items(G, given, option)
    elif isinstance(given, Mapping | pd.Series):
        items = given.items()
    else:
        raise TypeError(f"{option} must be a node attribute's name, a dict or a Series, not a {type(given).__name__}.")
    values = defaultdict(list)
    for node, value in items:
        for each in value if isinstance(value, list | tuple | set | frozenset | np.ndarray) else [value]:
            if pd.isna(each) is not True:
                values[node].append(each)
    return dict(values)


def attribute_items(G: Any, name: str, option: str) -> Any:
    """Each node with its value, which is None where it has none."""
    if isinstance(G, nx.Graph):
        names = {key for data in G.nodes.values() for key in data}
    elif is_instance(G, "igraph", "Graph"):
        names = set(G.vs.attributes())
    elif option == "features":
        raise ValueError(
            f"features names the node attribute {name!r}, and a list or matrix of edges has none. "
            "Pass a table of the nodes: a DataFrame, or the command's --node-file."
        )
    else:
        raise ValueError(f"{option}={name!r} names a node attribute, so pass the NetworkX or igraph graph as G.")
    if name not in names:
        others = suggestion(name, sorted(names, key=str)) if names else "The nodes have no attributes."
        raise ValueError(f"No node has the attribute {name!r}. {others}")
    return G.nodes(data=name) if isinstance(G, nx.Graph) else zip(node_names(G), G.vs[name], strict=True)


def node_names(g: Any) -> Sequence[Hashable]:
    """An igraph graph's vertices' names if all have their own, and their indices if none has one."""
    for attribute in "name", "_nx_name":
        names = g.vs[attribute] if attribute in g.vs.attributes() else []
        if all(name is None for name in names):
            continue
        way_out = f"Give each vertex its own, or key by index with del g.vs[{attribute!r}]."
        if None in names:
            raise ValueError(f"Vertex {names.index(None)} has no name, though others do. {way_out}")
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} vertices are named {name!r}. {way_out}")
        return names
    return range(g.vcount())
