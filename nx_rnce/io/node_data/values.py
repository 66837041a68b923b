"""Values by node, such as labels, colours and names, from any form that users have them in."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.messages import some
from nx_rnce._core.runtime.tensors import as_plain, is_tensor
from nx_rnce.graph.index import UNKNOWN, NodeIndex
from nx_rnce.io.node_data.attributes import attribute_items, node_names
from nx_rnce.io.node_data.tables import keys_of, type_named

MEMBER = "member"  # the value of each node in a plain set
_COLLECTIONS = list, tuple, set, frozenset, np.ndarray


class NodeValues(NamedTuple):
    by_row: dict[int, list[Any]]  # of the nodes that have a value. None and NaN are no values.
    unknown: list[Hashable]  # the ids with a value that are no node
    has_lists: bool  # whether any node's values came in a list
    empty_rows: list[int]  # of the nodes that have an empty list


def node_values(given: Any, index: NodeIndex, G: Any, option: str) -> NodeValues:
    """Match values to rows. It is an error if there are values, and none is that of a node.

    `given` is the name of an attribute of `G`, a mapping or Series by node, a set of members, a partition (a list of
    sets, or igraph's clustering), or a list, array or tensor with a value for each node in the graph's order.
    """
    ids, cells = _ids_and_cells(given, index, G, option)
    values = [_values_in(cell) for cell in cells]
    has_lists = any(map(_is_collection, cells))
    is_empty_list = [_is_collection(cell) and len(cell) == 0 for cell in cells]
    given_at = [at for at, found in enumerate(values) if found or is_empty_list[at]]
    if not any(values):
        return NodeValues({}, [], False, [])
    ids = [as_plain(ids[at]) for at in given_at]
    named_type = type_named(index, given.index.name) if is_instance(given, "pandas", "Series") else None
    rows = index.exact_rows(keys_of(ids, index, option, named_type)[0])
    if (rows == UNKNOWN).all():
        raise no_common_node(option, ids, index)
    by_row: dict[int, list[Any]] = {}
    for row, at in zip(rows.tolist(), given_at, strict=True):
        by_row.setdefault(row, []).extend(values[at])
    by_row.pop(UNKNOWN, None)
    unknown = list(dict.fromkeys(ids[at] for at in np.flatnonzero(rows == UNKNOWN).tolist() if values[given_at[at]]))
    empty_rows = [row for row, found in by_row.items() if not found]
    return NodeValues({row: found for row, found in by_row.items() if found}, unknown, has_lists, empty_rows)


def no_common_node(option: str, ids: list[Hashable], index: NodeIndex) -> ValueError:
    return ValueError(
        f"{option} has none of the graph's nodes: it has {some(ids[:3])}, and the graph {some(index.keys[:3])}. "
        "Index it by node, as set_index does."
    )


def is_partition(given: Any) -> bool:
    if is_instance(given, "igraph", "VertexClustering"):
        return True
    return isinstance(given, list | tuple) and len(given) > 0 and all(isinstance(group, Set) for group in given)


def _ids_and_cells(given: Any, index: NodeIndex, G: Any, option: str) -> tuple[list[Any], list[Any]]:
    if isinstance(given, str):
        items = list(attribute_items(G, given, option))
    elif is_instance(given, "pandas", "Series"):
        # A gap makes pandas turn whole numbers into floats.
        column = given.convert_dtypes() if given.dtype.kind == "f" and given.hasnans else given
        return column.index.tolist(), column.tolist()
    elif isinstance(given, Mapping):
        items = list(given.items())
    elif isinstance(given, Set):
        items = [(node, MEMBER) for node in sorted(given, key=repr)]
    elif is_instance(given, "igraph", "VertexClustering"):
        items = list(zip(node_names(given.graph), given.membership, strict=True))
    elif is_partition(given):
        items = [(node, number) for number, group in enumerate(given) for node in group]
    else:
        return list(index.keys), _in_graph_order(given, index, option)
    return [node for node, _ in items], [cell for _, cell in items]


def _in_graph_order(given: Any, index: NodeIndex, option: str) -> list[Any]:
    cells = given.tolist() if isinstance(given, np.ndarray) else as_plain(given)
    if not isinstance(cells, list | tuple) or getattr(given, "ndim", 1) != 1:
        raise TypeError(
            f"{option} must be a node attribute's name, a dict or Series by node, a set of nodes or a flat list, not "
            f"a {type(given).__name__}. From a table, pass table.set_index(node_column)[column]."
        )
    if len(cells) != len(index):
        raise TypeError(
            f"{option} lists {len(cells):,} values, and the graph has {len(index):,} nodes. "
            "Pass a dict or Series by node, or a set if these are nodes."
        )
    if index.is_shuffled_range:
        raise TypeError(
            f"The values of {option} could be in the order of the ids, or in the graph's order: "
            f"{some(index.keys[:6])}. Pass a dict or Series by node."
        )
    return list(cells)


def _is_collection(cell: Any) -> bool:
    return (isinstance(cell, _COLLECTIONS) or is_tensor(cell)) and getattr(cell, "ndim", 1) > 0


def _values_in(cell: Any) -> list[Any]:
    values = as_plain(cell) if _is_collection(cell) else [cell]
    return [value for value in map(as_plain, values) if pd.isna(value) is not True]
