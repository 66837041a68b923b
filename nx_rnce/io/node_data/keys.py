"""Which node each row of a node table is about."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph import typed
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.io.cells.ids import as_index, respelt
from nx_rnce.io.cells.names import is_id, plain, side_of, stem


class NodeKeys:
    """A graph's nodes by their bare ids, which for ("item", 8) is 8."""

    def __init__(self, graph: CSRGraph) -> None:
        self.graph, self.types = graph, graph.node_types.names if graph.node_types else ()
        self.are_pairs = bool(self.types) and all(
            isinstance(node, tuple) and len(node) == 2 and node[0] in self.types for node in graph.nodes
        )
        self.ids: list[set[Hashable]] = [set() for _ in self.types or [None]]
        for node, code in zip(graph.nodes, typed.type_codes(graph).tolist(), strict=True):
            self.ids[code].add(node[1] if self.are_pairs else node)  # type: ignore[index]

    def type_named(self, name: Hashable) -> int | None:
        """The type that a column such as `item_id` is named after."""
        named = [code for code, own in enumerate(self.types) if own == name or stem(own) == stem(name) != ""]
        if named or side_of(name) is None or len(self.types) != 2:
            return named[0] if named else None
        kinds = [side_of(own) if own not in ("source", "target") else code for code, own in enumerate(self.types)]
        return kinds.index(side_of(name)) if side_of(name) in kinds else None

    def id_column(self, table: pd.DataFrame, code: int | None = None) -> Hashable:
        """The column that names the nodes, or None if the index does. `read_csv` leaves row numbers in the index."""
        roles = self.graph.reading.roles if self.graph.reading else {}
        ends = [roles[end] for end in ("source", "target") if end in roles]
        stems = {"node", *map(stem, [*self.types, *ends] if code is None else [self.types[code]])} - {""}
        if table.index.dtype.kind not in "iu" or (table.index.name is not None and not is_row_label(table.index.name)):
            return None
        texts = {str(each) for own in (self.ids if code is None else [self.ids[code]]) for each in own}

        def matches(cells: pd.Series | pd.Index) -> int:
            return len(texts.intersection(map(str, _whole(cells.tolist()))))

        columns = dict(table.dropna(how="all").items())

        def is_key(name: Hashable) -> bool:
            names_type = self.type_named(name) is not None and code in (None, self.type_named(name))
            return plain(name) == "id" or ((stem(name) in stems or names_type) and not plain(name).endswith("name"))

        if keys := list(filter(is_key, columns)):
            return max(keys, key=lambda name: (columns[name].dropna().is_unique, matches(columns[name])))
        # Under another name, a column has to name more nodes than the index does.
        usable = [
            name
            for at, (name, cells) in enumerate(columns.items())
            if (
                pd.api.types.infer_dtype(cells) == "string"
                or ((at < 2 or is_id(name)) and pd.api.types.infer_dtype(cells) == "integer")
            )
            and not cells.hasnans
            and cells.is_unique
        ]
        best = max(usable, key=lambda name: matches(columns[name]), default=None)
        if best is None or 2 * matches(columns[best]) <= min(len(table), len(texts)):
            return None
        gain, are_row_numbers = matches(columns[best]) - matches(table.index), isinstance(table.index, pd.RangeIndex)
        if columns[best].dtype.kind not in "iu" and gain >= 0:
            return best
        if not (table.index.is_unique or is_id(best)):
            return None
        if gain == 0 and are_row_numbers and is_id(best) and not np.array_equal(columns[best], table.index):
            raise ValueError(
                f"Both the index of features and its column {best!r} could name the nodes. "
                f"Pass set_index({best!r}), or rename_axis('node')."
            )
        return best if gain > 0 or (gain == 0 and is_id(best) and are_row_numbers) else None

    def indexed(self, table: pd.DataFrame, code: int | None = None) -> tuple[pd.DataFrame, int | None]:
        """The table indexed by the graph's own keys, and the one type that its nodes have, if it is clear."""
        if (column := self.id_column(table, code)) is not None:
            table = table.dropna(how="all").set_index(column)
        ids = _whole(table.index.tolist())
        if table.index.nlevels == 1 and table.index.hasnans:
            raise ValueError("A row of features has no node. Drop it.")
        if any(isinstance(each, tuple) for each in ids):
            return table.set_axis(as_index(ids)), code
        code = self.type_named(table.index.name) if code is None else code
        options = range(len(self.ids)) if code is None else [code]
        if not any(each in self.ids[own] for own in options for each in ids):
            # A file has ints where all its ids are, and texts otherwise.
            ids = [respelt(each) for each in ids]
            ids = ids if any(each in self.ids[own] for own in options for each in ids) else table.index.tolist()
        fitting = [own for own in options if not self.ids[own].isdisjoint(ids)]
        if self.are_pairs and len(fitting) > 1:
            raise ValueError(
                f"The ids of features could be those of {self.types[fitting[0]]!r} or of {self.types[fitting[1]]!r}. "
                "Give their column, or the index, one of these names."
            )
        code = fitting[0] if len(fitting) == 1 else code
        if self.are_pairs and code is not None:
            ids = [(self.types[code], each) for each in ids]
        elif code is not None and (
            taken := [each for own in self.ids if own is not self.ids[code] for each in own & {*ids}]
        ):
            raise ValueError(
                f"{taken[0]!r} is listed as a {self.types[code]!r}, and is a node of another type in the graph. "
                "Pass bipartite=True to keep the two apart."
            )
        return table.set_axis(as_index(ids)), code


def is_row_label(name: Hashable) -> bool:
    return plain(name) in ("", "unnamed0", "row")


def _whole(ids: list[Hashable]) -> list[Hashable]:
    return [int(each) if isinstance(each, float) and each.is_integer() else each for each in ids]


def rows_of_nodes(graph: CSRGraph, index: pd.Index) -> np.ndarray:
    """Each one's row, or -1."""
    row_of = dict(zip(graph.nodes, range(len(graph)), strict=True))
    return np.array([row_of.get(node, -1) for node in index.tolist()], np.int64)


def with_listed_nodes(
    graph: CSRGraph, index: pd.Index, option: str, may_grow: bool, code: int | None = None
) -> CSRGraph:
    """Check that a table is about this graph. If that `may_grow`, the nodes that only the table lists join it."""
    if not index.is_unique:
        raise ValueError(
            f"{option} lists the node {index[index.duplicated()].tolist()[0]!r} twice. Keep one row for each."
        )
    rows, types = rows_of_nodes(graph, index), typed.type_codes(graph)
    others = index[rows < 0].tolist()
    if len(others) == len(index) > 0:
        raise ValueError(
            f"{option} has none of the graph's nodes: it has {some(others[:3])}, and the graph "
            f"{some(graph.nodes[:3])}. Index it by node, as set_index does."
        )
    # Features are often those of one type only.
    expected = int(np.isin(types, types[rows[rows >= 0]]).sum())
    lacking = expected - len(index) + len(others)
    if others and (lacking > expected / 10 or not may_grow):
        warn(
            f"{len(others):,} nodes of {option} are not in the graph ({some(others)}), and "
            f"{'join it without edges' if may_grow else 'are left out'}. "
            f"{lacking:,} of the graph's nodes are not in {option}. Check that both name their nodes alike."
        )
    if not (others and may_grow):
        return graph
    names = graph.node_types.names if graph.node_types else ()
    codes = [names.index(node[0]) if isinstance(node, tuple) and node[0] in names else code for node in others]
    if names and None in codes:
        raise ValueError(
            f"{others[codes.index(None)]!r} is no node of the graph, and has no type. Give it one by node_type."
        )
    return typed.with_more_nodes(graph, others, codes)  # type: ignore[arg-type]
