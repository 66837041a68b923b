"""Events summed by pair of nodes: to look up, and to walk along."""

from typing import NamedTuple

import numpy as np

from nx_rnce.graph.edge_table import EdgeTable, pair_codes
from nx_rnce.links.paths.lanes import lane_steps
from nx_rnce.links.paths.steps import WeightedSteps, best_in_groups


class DistinctPairs(NamedTuple):
    """The distinct pairs among some rows, sorted by source and then by target."""

    sources: np.ndarray
    targets: np.ndarray
    pair_of_row: np.ndarray

    @classmethod
    def of(cls, sources: np.ndarray, targets: np.ndarray) -> "DistinctPairs":
        codes, pair_of_row = np.unique(pair_codes(sources, targets), return_inverse=True)
        return cls(codes >> 32, codes & 0xFFFFFFFF, pair_of_row)

    def sums(self, columns: list[np.ndarray]) -> np.ndarray:
        """Sum each column of values over the rows of each pair."""
        sums = [np.bincount(self.pair_of_row, column, len(self.sources)) for column in columns]
        return np.column_stack(sums).astype(np.float32)

    def strongest(self, strengths: np.ndarray, count: int) -> np.ndarray:
        """Flag each source's `count` strongest pairs."""
        is_kept = np.bincount(self.sources)[self.sources] <= count
        of_hubs = np.flatnonzero(~is_kept)
        is_kept[of_hubs[best_in_groups(self.sources[of_hubs], strengths[of_hubs], count)]] = True
        return is_kept

    def mutual(self, is_kept: np.ndarray) -> np.ndarray:
        """Flag the kept pairs whose reverse is kept too. Every pair must be present in both directions."""
        reverse = np.lexsort((self.sources, self.targets))
        return is_kept & is_kept[reverse]

    def steps(self, source_count: int, is_kept: np.ndarray, weights: np.ndarray) -> WeightedSteps:
        """The kept pairs as steps for a `LaneWalker`. `weights` has a row for each kept pair."""
        return lane_steps(source_count, self.sources[is_kept], self.targets[is_kept], weights)


class PairLookup:
    """A row of values for each of some pairs, and the row `default` for any other pair."""

    def __init__(self, pairs: DistinctPairs, values: np.ndarray, default: np.ndarray | float = 0) -> None:
        self._codes = np.append(pair_codes(pairs.sources, pairs.targets), -1)
        self._values = np.vstack([values, np.broadcast_to(default, values.shape[1])]).astype(np.float32)

    def __call__(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        codes = pair_codes(sources, targets)
        rows = np.searchsorted(self._codes[:-1], codes)
        return self._values[np.where(self._codes[rows] == codes, rows, -1)]


class RowsByNode:
    """Gives the rows of a table that have some node at either end, without a pass over all rows."""

    def __init__(self, table: EdgeTable, node_count: int) -> None:
        self._table = table
        ends = np.append(table.sources, table.targets)
        self._rows = np.argsort(ends, kind="stable") % max(len(table), 1)
        self._starts = np.append(0, np.bincount(ends, minlength=node_count).cumsum())

    def __call__(self, node: int) -> EdgeTable:
        return self._table.take(np.unique(self._rows[self._starts[node] : self._starts[node + 1]]))
