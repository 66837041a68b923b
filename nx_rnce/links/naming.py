"""From a user's nodes to rows, and from rows to the tables that users get."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from nx_rnce.cells.frames import as_pandas
from nx_rnce.cells.names import usual_ends
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import is_bipartite
from nx_rnce.links.metrics import Scored
from nx_rnce.runtime.errors import MissingNodeError
from nx_rnce.runtime.messages import some
from nx_rnce.vectors.node_vectors import NodeVectors, listed_nodes, node_index

FIRST_SIDE, SECOND_SIDE = 0, 1


class Names:
    """The nodes of a graph. In a bipartite one, a bare id stands for ("user", id) or ("item", id) as its place says."""

    def __init__(self, graph: CSRGraph, vectors: NodeVectors) -> None:
        self._rows, self._keys = vectors.key_to_index, node_index(vectors.index_to_key)
        self._sides = graph.node_types.names if graph.node_types and is_bipartite(graph) else ()

    def row(self, node: Hashable, side: int) -> int:
        row = self._rows.get(node)
        if row is None and self._sides:
            row = self._rows.get((self._sides[side], node))
        if row is None:
            raise MissingNodeError(
                f"The graph has no node {node!r}. Its nodes are {some(self._keys[:6].tolist())} "
                "For a new node, pass its neighbours to top_for."
            )
        return row

    def distinct_rows(self, nodes: Any, name: str, side: int) -> np.ndarray:
        nodes = listed_nodes(nodes, self._rows, name)
        return np.array(list(dict.fromkeys(self.row(node, side) for node in nodes)), np.int64)

    def pair_rows(self, pairs: Any) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(pairs := as_pandas(pairs), pd.DataFrame):
            pairs = self._ends(pairs).itertuples(index=False, name=None)
        ends = []
        for pair in pairs.tolist() if hasattr(pairs, "tolist") else pairs:
            if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
                raise ValueError(f"{pair!r} is not a pair of nodes. Pass a list of pairs, such as [(u, v)].")
            ends.append(tuple(map(self.row, pair, (FIRST_SIDE, SECOND_SIDE))))
        sources, targets = np.array(ends, np.int64).reshape(-1, 2).T
        return sources, targets

    def _ends(self, table: pd.DataFrame) -> pd.DataFrame:
        """The columns that are named after the sides, or as is customary."""
        names = list(table.columns)
        if self._sides and all(isinstance(side, str) and side in names for side in self._sides):
            return table[list(self._sides)]
        ends = usual_ends(names)
        return table if ends is None else table.iloc[:, list(ends)]

    def table(self, found: Scored) -> pd.DataFrame:
        ends = {"source": self._keys[found.sources], "target": self._keys[found.targets]}
        return pd.DataFrame({**ends, "score": found.scores}, copy=False)
