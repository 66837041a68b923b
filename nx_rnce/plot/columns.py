"""What a picture shows about its nodes, from the forms that users have it in."""

from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.messages import suggestion
from nx_rnce.io.node_data.attributes import attribute_names
from nx_rnce.io.node_data.tables import keyed_table
from nx_rnce.io.node_data.values import is_partition, node_values
from nx_rnce.plot.edge_lists import GraphEdges
from nx_rnce.vectors.neighbours import communities
from nx_rnce.vectors.node_vectors import NodeVectors, index_of, schema_of_vectors

_BUILT_IN = "community", "type", "degree"
_BY_NODE = Mapping, pd.Series, pd.DataFrame


class NodeColumn(NamedTuple):
    title: str | None
    values: list[Sequence[Any]]  # for each node that is drawn: none, one or several
    is_categorical: bool = False  # even if they are numbers
    order: Sequence[Any] = ()  # of the categories, if they have one
    is_built_in: bool = False  # worked out by us, and so not searched


def filled_in(columns: Sequence[NodeColumn]) -> list[NodeColumn]:
    """Merge columns of one title that describe different nodes, as those of a table of users and one of items do."""
    merged: list[NodeColumn] = []
    for column in columns:
        for place, earlier in enumerate(merged):
            pairs = zip(earlier.values, column.values, strict=True)
            if earlier.title == column.title and not any(one and other for one, other in pairs):
                values = [one or other for one, other in zip(earlier.values, column.values, strict=True)]
                merged[place] = earlier._replace(values=values)
                break
        else:
            merged.append(column)
    return merged


def _has_one_value(column: NodeColumn) -> bool:
    return len({str(values) for values in column.values if values}) == 1


class NodeData:
    """Makes columns for the `rows` of `kv` that are drawn."""

    def __init__(self, kv: NodeVectors, G: Any, rows: np.ndarray, seed: Any) -> None:
        self._kv, self._G, self._rows, self._seed = kv, G, rows, seed
        self._index = index_of(kv)

    def columns(self, given: Any, option: str, known: Sequence[NodeColumn] = ()) -> list[NodeColumn]:
        """From a table, from any form that `node_values` takes, or from a list of those.

        A name may also be that of a `known` column, or "community", "type" or "degree".
        """
        if given is None:
            return []
        given = [as_pandas(part) for part in given] if isinstance(given, list) else as_pandas(given)
        if self._is_list_of_columns(given, known):
            return filled_in([column for part in given for column in self.columns(part, option, known)])
        if isinstance(given, pd.DataFrame):
            has_node = np.ones(len(given), bool) if given.index.nlevels > 1 else given.index.notna()
            table = keyed_table(given[has_node], self._index, schema_of_vectors(self._kv), option)[0]
            columns = [self._column(title, cells, option) for title, cells in table.items() if cells.notna().any()]
            # One colour for all says nothing. So a classifier's result for members opens on its probability.
            return sorted(columns, key=_has_one_value) if option == "color" else columns
        if is_partition(given):
            return [self._column("community", given, option)._replace(is_categorical=True)]
        if isinstance(given, str):
            return self._named(given, option, known)
        return [self._column(given.name if isinstance(given, pd.Series) else None, given, option)]

    def _is_list_of_columns(self, given: Any, known: Sequence[NodeColumn]) -> bool:
        """Otherwise a list is a partition, or has a value for each node."""
        if not isinstance(given, list | tuple) or is_partition(given):
            return False
        if len(given) != len(self._kv):
            return not any(isinstance(part, Number) for part in given)
        names = {*attribute_names(self._G), *_BUILT_IN, *(column.title for column in known)}
        return all(part in names if isinstance(part, str) else isinstance(part, _BY_NODE) for part in given)

    def _named(self, name: str, option: str, known: Sequence[NodeColumn]) -> list[NodeColumn]:
        if found := [column for column in known if column.title == name]:
            return found[:1]
        if name not in attribute_names(self._G):
            if name == "community":
                return [self.communities()]
            if name == "type" and (types := self.types()):
                return types
            if name == "degree" and self._G is not None:
                return [self.degrees(GraphEdges.of(self._kv, self._G).degrees[self._rows])]
        titles = [column.title for column in known if not column.is_built_in]
        if titles and name not in attribute_names(self._G):
            options = [*titles, *sorted(attribute_names(self._G), key=str)]
            raise ValueError(
                f"{option}={name!r} names no column of hover and no node attribute. {suggestion(name, options)}"
            )
        return [self._column(name, name, option)]

    def communities(self) -> NodeColumn:
        kv = self._kv if len(self._rows) == len(self._kv) else self._kv.vectors_for_all(self._index.ids_at(self._rows))
        return self.columns(communities(kv, seed=self._seed), "color")[0]._replace(is_built_in=True)

    def types(self) -> list[NodeColumn]:
        """One column, if the vectors have types."""
        names, codes = self._index.type_names, self._index.type_codes[self._rows].tolist()
        return [NodeColumn("type", [[names[code]] if code >= 0 else [] for code in codes], True)] if names else []

    @staticmethod
    def degrees(degrees: np.ndarray) -> NodeColumn:
        # As floats, which are never taken for the numbers of groups.
        return NodeColumn("degree", degrees[:, None].astype(float).tolist(), is_built_in=True)

    def _column(self, title: Any, given: Any, option: str) -> NodeColumn:
        by_row = node_values(given, self._index, self._G, option).by_row
        values: list[Sequence[Any]] = [by_row.get(row, ()) for row in self._rows.tolist()]
        if not any(values):
            raise ValueError(f"{option} has a value for none of the nodes that are drawn.")
        column = NodeColumn(None if title is None else str(title), values)
        if isinstance(dtype := getattr(given, "dtype", None), pd.CategoricalDtype):
            return column._replace(is_categorical=True, order=dtype.categories.tolist() if dtype.ordered else ())
        return column
