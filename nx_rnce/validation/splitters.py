"""Every way to split an edge table into rows to learn from and rows to ask about."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree

from nx_rnce._core.runtime.lazy import pd
from nx_rnce.graph.edge_table import EdgeTable, pair_ends

# Suppose that one relation implies another on the same pair, with some share of exceptions. Up to the first share, the
# two edges are hidden together. From the second on, they are hidden independently: the exceptions are then as frequent
# as those that hiding a tenth makes.
_EXCEPTION_SHARES = 0.02, 0.1
_MAX_EDGES_PER_PAIR = 32


class Split(NamedTuple):
    train: EdgeTable
    hidden: EdgeTable
    # Left out of `train` since they would give hidden rows away. Finding them is neither right nor wrong.
    withheld: EdgeTable
    now: float | None = None  # the time at which `train` ends
    common: EdgeTable | None = None  # the rows that no fold of a fit hides, if it is worth training on those only once

    @classmethod
    def hiding(cls, table: EdgeTable, is_hidden: np.ndarray) -> "Split":
        return cls(table.take(~is_hidden), table.take(is_hidden), _no_rows(table))


def split_at_random(table: EdgeTable, share: float, generator: np.random.Generator) -> Split:
    """Hide each row with this probability. It needs no sorting, but suits only a table with one row for each pair."""
    return Split.hiding(table, generator.random(len(table), np.float32) < share)


def split_keeping_connected(table: EdgeTable, share: float, generator: np.random.Generator) -> Split:
    """Hide a share of the pairs, in both directions, or as many as leave every component connected."""
    codes = table.pair_codes(directed=False)
    pairs = generator.permutation(np.unique(codes[table.sources != table.targets]))
    # Over random ranks, the minimum spanning forest is a random one.
    lower_ends, higher_ends = pair_ends(pairs)
    ranks = np.arange(1.0, len(pairs) + 1)
    size = higher_ends.max(initial=0) + 1
    forest = minimum_spanning_tree(sp.csr_array((ranks, (lower_ends, higher_ends)), shape=(size, size)))
    spare = np.delete(pairs, forest.data.astype(np.int64) - 1)
    hidden_count = max(int(share * len(pairs)), 1)
    return Split.hiding(table, np.isin(codes, spare[::-1][:hidden_count]))


def split_given(table: EdgeTable, hidden: EdgeTable, directed: bool) -> Split:
    """Hide the given rows. Without times, the same edges in `table` go too. With times, those are earlier events."""
    if table.times is not None:
        return Split(table, hidden, _no_rows(hidden))

    def edges(rows: EdgeTable) -> "pd.MultiIndex":
        levels = [rows.pair_codes(directed)]
        if table.relations is not None and hidden.relations is not None:
            levels.append(pd.Index(rows.relation_names, tupleize_cols=False).to_numpy()[rows.relations])
        return pd.MultiIndex.from_arrays(levels)

    return Split(table.take(~edges(table).isin(edges(hidden))), hidden, _no_rows(hidden))


def split_at(log: EdgeTable, now: float, until: float = np.inf) -> Split:
    """Hide what happened after `now`, up to `until`."""
    times = np.asarray(log.times)
    return Split(log.take(times <= now), log.take((times > now) & (times <= until)), _no_rows(log), now)


def time_before(log: EdgeTable, share: float) -> float:
    """The moment after which about this share of the events happened. Events of one moment stay together."""
    moments, counts = np.unique(np.asarray(log.times), return_counts=True)
    if len(moments) == 1:
        raise ValueError("All edges have the same time, so none is later than another. Pass time=False.")
    shares_so_far = counts.cumsum()[:-1] / len(log)
    return float(moments[np.abs(shares_so_far - (1 - share)).argmin()])


def split_last(log: EdgeTable, has_returns: bool = False) -> Split:
    """Hide what each source did at its latest moment, unless that is all it did.

    If the log `has_returns`, a row for each event's way back, those of the hidden events are left out too.
    """
    times, source_count = np.asarray(log.times), int(log.sources.max()) + 1
    first, last = np.full(source_count, np.inf), np.full(source_count, -np.inf)
    np.minimum.at(first, log.sources, times)
    np.maximum.at(last, log.sources, times)
    last[last == first] = np.inf
    is_hidden = times == last[log.sources]
    is_removed = is_hidden | (times == last[log.targets]) if has_returns else is_hidden
    return Split(log.take(~is_removed), log.take(is_hidden), _no_rows(log))


class EdgeFolds:
    """Gives each edge a random position from 0 to 1, so that a range of positions is a fold.

    The edges of one pair of nodes, in other relations or the other way, fall into different folds: they are evidence
    for each other. But edges that always come together, as `buys` and `rev_buys` do, are hidden together.
    """

    def __init__(
        self,
        table: EdgeTable,
        directed: bool,
        generator: np.random.Generator,
        by_relation: bool = True,
        spares_nodes: bool = False,
    ) -> None:
        """Unless it goes `by_relation`, the rows from one node to another are one edge, whatever their relations.

        If it `spares_nodes`, a node with few edges loses only one at a time.
        """
        self._table = table
        relations = np.zeros(len(table), np.int64)
        if by_relation and table.relations is not None:
            relations += table.relations
        # An edge is a pair of nodes and a kind: 2 × its relation, plus 1 if it leads from the higher node to the lower.
        kind_of_row = 2 * relations + (directed & (table.sources > table.targets))
        pair_codes, pair_of_row = np.unique(table.pair_codes(directed=False), return_inverse=True)
        kind_count = int(kind_of_row.max()) + 1
        edges, self._edge_of_row = np.unique(pair_of_row * kind_count + kind_of_row, return_inverse=True)
        pairs, kinds = np.divmod(edges, kind_count)
        self._relations = kinds // 2

        if spares_nodes:
            pair_positions = _spread_by_node(pair_codes, generator)
        else:  # evenly spaced, so that even a small graph gives every fold its share
            pair_positions = (generator.permutation(len(pair_codes)) + 0.5) / len(pair_codes)
        positions = _spread_positions(pairs, pair_positions)
        self._implying, self._implied = _implications(pairs, kinds, generator)
        # Edges that imply each other take the position of the first of them.
        implications = self._implying * len(edges) + self._implied
        is_mutual = np.isin(implications, self._implied * len(edges) + self._implying)
        leaders = np.arange(len(edges))
        np.minimum.at(leaders, self._implied[is_mutual], self._implying[is_mutual])
        self._positions = positions[leaders]

    def count(self, relations: Sequence[Hashable] | None = None) -> int:
        """The number of rows, or of those of the named relations."""
        return len(self._table if relations is None else self._table.with_relations(tuple(relations)))

    def split(self, low: float, high: float, relations: Sequence[Hashable] | None = None) -> Split:
        """Hide the edges whose positions lie in this range, or only those of the named relations."""
        return self.hiding(self.in_range(low, high, relations))

    def in_range(self, low: float, high: float, relations: Sequence[Hashable] | None = None) -> np.ndarray:
        """Flag the edges that `split` hides."""
        flags = (self._positions >= low) & (self._positions < high)
        if relations is not None:
            flags &= np.isin(self._relations, [self._table.relation_names.index(name) for name in relations])
        return flags

    def hiding(self, is_hidden: np.ndarray) -> Split:
        """Hide the flagged edges, and withhold those that imply them. Self-loops stay."""
        table = self._table
        is_removed = is_hidden.copy()
        is_removed[self._implying[is_hidden[self._implied]]] = True

        is_no_loop = table.sources != table.targets
        hidden_rows = is_hidden[self._edge_of_row] & is_no_loop
        removed_rows = is_removed[self._edge_of_row] & is_no_loop
        return Split(table.take(~removed_rows), table.take(hidden_rows), table.take(removed_rows & ~hidden_rows))


def _spread_positions(groups: np.ndarray, group_positions: np.ndarray) -> np.ndarray:
    """A position for each member of the sorted `groups`. Those of a group lie as far apart as they can on a circle."""
    sizes = np.bincount(groups)
    rank_in_group = np.arange(len(groups)) - (sizes.cumsum() - sizes)[groups]
    return (group_positions[groups] + rank_in_group / sizes[groups]) % 1


def _spread_by_node(pair_codes: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """A position for each pair, far from the other pairs of its end with the lower degree."""
    lower_ends, higher_ends = pair_ends(pair_codes)
    degrees = np.bincount(np.append(lower_ends, higher_ends))
    owners = np.where(degrees[lower_ends] <= degrees[higher_ends], lower_ends, higher_ends)
    order = np.lexsort((generator.random(len(owners)), owners))
    positions = np.empty(len(owners))
    positions[order] = _spread_positions(owners[order], generator.random(len(degrees)))
    return positions


def _implications(
    pairs: np.ndarray, kinds: np.ndarray, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays of edges, of which the first would give the second away. The edges are sorted by their `pairs`."""
    firsts, seconds = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for gap in range(1, _MAX_EDGES_PER_PAIR):
        earlier = np.flatnonzero(pairs[gap:] == pairs[:-gap])
        if len(earlier) == 0:
            break
        firsts += [earlier, earlier + gap]
        seconds += [earlier + gap, earlier]
    first, second = np.concatenate(firsts), np.concatenate(seconds)

    # A pattern is the two edges' relations, and whether they lead in opposite directions.
    relations = kinds // 2
    are_opposite = (kinds[first] + kinds[second]) % 2
    patterns = 2 * (relations[first] * (relations.max() + 1) + relations[second]) + are_opposite
    _, pattern_numbers, pattern_counts = np.unique(patterns, return_inverse=True, return_counts=True)
    exception_shares = 1 - pattern_counts[pattern_numbers] / np.bincount(relations)[relations[first]]
    chance_of_independence = np.interp(exception_shares, _EXCEPTION_SHARES, (0, 1)) ** 2
    is_implication = generator.random(pairs[-1] + 1)[pairs[first]] >= chance_of_independence
    return first[is_implication], second[is_implication]


def _no_rows(table: EdgeTable) -> EdgeTable:
    return table.take(slice(0))
