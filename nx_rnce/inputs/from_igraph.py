"""igraph graphs to CSR. igraph itself is never imported here."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.inputs.weights import point_to_attributes
from nx_rnce.options.declarations import DEFAULT_WEIGHT


def from_igraph(g: Any, weight: Any) -> CSRGraph:
    """`weight` names an edge attribute or, as igraph allows, lists one weight for each edge."""
    nodes = node_names(g)
    ends = np.fromiter(chain.from_iterable(g.get_edgelist()), np.int64, 2 * g.ecount()).reshape(-1, 2)

    def edge_at(position: int) -> tuple[Hashable, Hashable]:
        return nodes[ends[position, 0]], nodes[ends[position, 1]]

    weights = build.numeric_weights(_weight_values(g, weight), edge_at)
    build.check_weights(weights, edge_at)
    return build.from_edges(nodes, ends[:, 0], ends[:, 1], weights, g.is_directed())


def node_names(g: Any) -> Sequence[Hashable]:
    """The vertices' names if all have their own, and their indices if none has one."""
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


def _weight_values(g: Any, weight: Any) -> Sequence[Any]:
    if weight is not None and not isinstance(weight, str):
        values = list(weight)
        if len(values) != g.ecount():
            raise ValueError(f"There are {len(values):,} weights for {g.ecount():,} edges. Give one for each.")
        return values
    if weight in g.es.attributes():
        return g.es[weight]
    if weight not in (None, DEFAULT_WEIGHT):
        build.refuse_weight_name(weight, g.es.attributes())
    if weight is not None:
        point_to_attributes(g.es.attributes(), lambda name: g.es[name])
    return [1] * g.ecount()
