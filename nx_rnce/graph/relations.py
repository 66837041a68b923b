"""The edges of each relation. Pickles name this module, so it must not move."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

MOST_RELATIONS = 10_000


class Relations(Mapping[Hashable, sp.csr_array]):
    """Maps a relation to its adjacency matrix. That is built on request, since each needs memory for every node."""

    def __init__(self, matrices: Mapping[Hashable, Any], units: Sequence[float] | None = None) -> None:
        for name, edges in matrices.items():
            if not sp.issparse(edges):
                raise ValueError(f"The relation {name!r} is no sparse matrix. Pass edge_type to to_csr instead.")
            if edges.format == "csr":
                edges.check_format()  # converting it checks no bounds
        self.cells = {name: sp.coo_array(edges, dtype=np.float32) for name, edges in matrices.items()}
        self.units = [1.0] * len(self.cells) if units is None else list(units)  # the given weight that became 1

    def __getitem__(self, name: Hashable) -> sp.csr_array:
        return self.cells[name].tocsr()

    def __contains__(self, name: object) -> bool:
        return name in self.cells

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.cells)

    def __len__(self) -> int:
        return len(self.cells)

    def __repr__(self) -> str:
        return f"<Relations: {list(self)}>"

    def balanced(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All edges. A relation's share of the weight follows the number of nodes it joins, not that of its edges."""
        parts = []
        for edges in self.cells.values():
            joined = len(np.union1d(edges.row, edges.col))
            scale = np.float32(joined / (edges.data.sum() or 1)) if len(self) > 1 else 1
            parts.append((edges.row, edges.col, edges.data * scale))
        sources, targets, weights = map(np.concatenate, zip(*parts, strict=True))
        return sources, targets, weights
