"""Which node each row of a table of features is about."""

from collections.abc import Hashable

import pandas as pd

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.inputs.columns import plain
from nx_rnce.runtime.messages import warn

ID_NAMES = "id", "node", "nodeid"


def by_id_column(table: pd.DataFrame, graph: CSRGraph, has_index: bool) -> pd.DataFrame | None:
    """The table indexed by node, or None if it is from polars or Arrow and names no nodes.

    `read_csv` leaves the ids in a column, beside row numbers that may look like nodes too.
    """
    if table.index.name is not None or table.index.dtype.kind not in "iu":
        return table
    sides = _ids_by_side(graph)
    names = {*ID_NAMES, *map(plain, sides)}
    column = next((name for name in table.columns if plain(name) in names), None)
    if column is None:
        return table if has_index else None
    nodes = set(graph.nodes).union(*sides.values())
    by_column, by_index = (sum(each in nodes for each in own.tolist()) for own in (table[column], table.index))
    if not has_index or by_column >= by_index or plain(column) not in ID_NAMES:
        return table.set_index(column)
    warn(
        f"The rows of features are matched by their index, as {column!r} names fewer of the graph's nodes, and that "
        "column is a feature. Drop it, or make it the index with set_index."
    )
    return table


def with_side(index: pd.Index, graph: CSRGraph) -> pd.Index:
    """Bare ids become keys like ("item", 8): of the side that the index is named after, or the only one that fits."""
    if not (sides := _ids_by_side(graph)) or any(isinstance(each, tuple) for each in index):
        return index
    ids = index.tolist()
    fitting = [side for side in sides if plain(side) == plain(index.name)]
    fitting = fitting or [side for side, own in sides.items() if not own.isdisjoint(ids)]
    if len(fitting) > 1:
        raise ValueError(
            f"The ids of features could be those of {fitting[0]!r} or of {fitting[1]!r}. "
            "Give their column, or the index, one of these names."
        )
    return pd.Index([(fitting[0], each) for each in ids], object, tupleize_cols=False) if fitting else index


def _ids_by_side(graph: CSRGraph) -> dict[Hashable, set[Hashable]]:
    """Empty, unless every node is a pair of its type and an id."""
    sides: dict[Hashable, set[Hashable]] = {name: set() for name in graph.node_types.names} if graph.node_types else {}
    for node in graph.nodes:
        if not (isinstance(node, tuple) and len(node) == 2 and node[0] in sides):
            return {}
        sides[node[0]].add(node[1])
    return sides
