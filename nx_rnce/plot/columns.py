"""What a picture shows about its nodes, from the forms that users have it in."""

from collections.abc import Hashable, Mapping, Sequence, Set
from functools import cached_property
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.messages import some
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.io.node_data.attributes import node_values
from nx_rnce.io.node_data.keys import NodeKeys
from nx_rnce.plot.edge_lists import edges_by_row
from nx_rnce.vectors.neighbours import communities
from nx_rnce.vectors.node_vectors import NodeVectors, rows_of, types_of


class Column(NamedTuple):
    title: str | None
    values: list[Sequence[Any]]  # for each node that is drawn: none, one or several
    is_categorical: bool = False  # even if they are numbers


def as_text(value: Any) -> str:
    """A value as people read it, and a node such as ("item", 8) as the command spells it."""
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e6 <= abs(float(value)) < 1e15 else f"{value:.6g}"
    return ":".join(map(str, value)) if isinstance(value, tuple) else str(value)


def node_text(node: Hashable) -> str:
    """An id is never rounded."""
    return as_text(node) if isinstance(node, tuple) else str(node)


def without_edges(kv: NodeVectors) -> CSRGraph:
    """The vectors' nodes and types, for the code that matches tables to a graph."""
    indptr, nothing = np.zeros(len(kv) + 1, np.int32), np.zeros(0, np.int32)
    return CSRGraph(kv.index_to_key, indptr, nothing, nothing, False, types_of(kv))


class NodeData:
    """Makes columns for the `nodes` of `kv` that are drawn."""

    def __init__(self, kv: NodeVectors, G: Any, nodes: list[Hashable], seed: Any) -> None:
        self._kv, self._G, self._nodes, self._seed = kv, G, nodes, seed

    def columns(self, given: Any, option: str) -> list[Column]:
        """From a name, a dict, a Series, a DataFrame or a list of sets, or from a list of such things."""
        if given is None:
            return []
        if isinstance(given, list | tuple):
            if given and all(isinstance(group, Set) for group in given):
                return [self._of_groups(given)]
            return [column for each in given for column in self.columns(each, option)]
        if isinstance(given, pd.DataFrame):
            table = self._by_node(given, option)
            return [self._column(title, cells, option) for title, cells in table.items() if cells.notna().any()]
        if isinstance(given, pd.Series):
            # A named index is never taken for row numbers.
            table = given.to_frame("value").rename_axis([name or "node" for name in given.index.names])
            return [self._column(given.name, self._by_node(table, option)["value"], option)]
        if isinstance(given, str) and not self._is_attribute(given):
            if given == "community":
                return [self.communities()]
            if given == "type" and (types := self.types()):
                return types
            if given == "degree" and self._G is not None:
                return [self.degrees(edges_by_row(self._kv, self._G)[1][rows_of(self._kv, self._nodes)])]
        return [self._column(given if isinstance(given, str) else None, given, option)]

    def communities(self) -> Column:
        kv = self._kv if len(self._nodes) == len(self._kv) else self._kv.vectors_for_all(self._nodes)
        return self._of_groups(communities(kv, seed=self._seed))

    def types(self) -> list[Column]:
        """One column, if the vectors have types."""
        types = self._kv.node_types
        return [] if types is None else [self._column("type", types, "node_type")._replace(is_categorical=True)]

    @staticmethod
    def degrees(degrees: np.ndarray) -> Column:
        # As floats, which are never taken for the numbers of groups.
        return Column("degree", degrees[:, None].astype(float).tolist())

    def _of_groups(self, groups: Sequence[Set[Hashable]]) -> Column:
        numbers = {node: number for number, group in enumerate(groups) for node in group}
        return self._column("community", numbers, "color")._replace(is_categorical=True)

    def _is_attribute(self, name: str) -> bool:
        if isinstance(self._G, nx.Graph):
            return any(name in data for data in self._G.nodes.values())
        return is_instance(self._G, "igraph", "Graph") and name in self._G.vs.attributes()

    def _by_node(self, table: pd.DataFrame, option: str) -> pd.DataFrame:
        """Indexed by the vectors' own keys, as a table of features would be."""
        try:
            return self._keys.indexed(table if table.index.nlevels > 1 else table[table.index.notna()])[0]
        except ValueError as error:
            raise ValueError(str(error).replace("of features", f"of {option}")) from None

    @cached_property
    def _keys(self) -> NodeKeys:
        return NodeKeys(without_edges(self._kv))

    def _column(self, title: Any, given: Any, option: str) -> Column:
        is_categorical = isinstance(getattr(given, "dtype", None), pd.CategoricalDtype)
        if isinstance(given, pd.Series) and given.dtype.kind == "f" and given.hasnans:
            given = given.convert_dtypes()  # a gap makes pandas turn whole numbers into floats
        values: Mapping[Hashable, Sequence[Any]] = node_values(given, self._G, option)
        if not any(node in values for node in self._nodes):
            raise ValueError(f"{option} has a value for none of the nodes, which are {some(self._nodes)}.")
        title = None if title is None else str(title)
        return Column(title, [values.get(node, ()) for node in self._nodes], is_categorical)
