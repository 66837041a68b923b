"""The node attributes of NetworkX and igraph graphs."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import networkx as nx

from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.messages import suggestion


def has_attributes(G: Any) -> bool:
    """Whether its nodes can have any."""
    return isinstance(G, nx.Graph) or is_instance(G, "igraph", "Graph")


def are_names(given: Any) -> bool:
    """Whether an option names attributes, rather than holding values."""
    return isinstance(given, str) or (isinstance(given, list | tuple) and all(isinstance(name, str) for name in given))


def attribute_names(G: Any) -> set[Hashable]:
    if isinstance(G, nx.Graph):
        return {name for attributes in G.nodes.values() for name in attributes}
    return set(G.vs.attributes()) if has_attributes(G) else set()


def attribute_items(G: Any, name: str, option: str) -> Iterable[tuple[Hashable, Any]]:
    """Each node with its value, which is None where it has none."""
    if not has_attributes(G) and option == "features":
        raise ValueError(
            f"features names the node attribute {name!r}, and a list or matrix of edges has none. "
            "Pass a table of the nodes: a DataFrame, or the command's --node-file."
        )
    if not has_attributes(G):
        raise ValueError(f"{option}={name!r} names a node attribute, so pass the NetworkX or igraph graph as G.")
    if name not in (names := attribute_names(G)):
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
