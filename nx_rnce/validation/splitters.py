"""Splitters: an edge table's rows to learn from, and those to ask about. What is hidden resembles what is asked."""

from typing import NamedTuple

import numpy as np

from nx_rnce.graph.edge_table import EdgeTable

# An edge that brings another along in all but this share of its cases always comes with it. From the second share
# on, the exceptions are as many as hiding a tenth makes, so the two are hidden independently.
_ALWAYS, _USUALLY = 0.02, 0.1
_MOST_EDGES_A_PAIR = 32


class Split(NamedTuple):
    train: EdgeTable
    hidden: EdgeTable
    # Left out of `train` since they would give hidden rows away. Finding them is neither right nor wrong.
    withheld: EdgeTable
    now: float | None = None  # the time at which `train` ends


class EdgeFolds:
    """Gives each edge a position from 0 to 1, so that a range of positions is a random fold.

    The edges of one pair of nodes, in other relations or the other way, fall into different folds: they are evidence
    for each other. But edges that always come together, as `buys` and `rev_buys` do, are hidden together.
    """

    def __init__(
        self, table: EdgeTable, directed: bool, generator: np.random.Generator, by_relation: bool = True
    ) -> None:
        """Unless it goes `by_relation`, a pair is one edge, whatever relations it has."""
        self._table, relations = table, np.zeros(len(table), np.int64)
        if by_relation and table.relations is not None:
            relations += table.relations
        kinds = 2 * relations + (directed & (table.sources > table.targets))
        pairs = np.unique(table.pair_codes(directed=False), return_inverse=True)[1]
        kind_count = int(kinds.max()) + 1
        edges, self._edge_of_row = np.unique(pairs * kind_count + kinds, return_inverse=True)
        pairs, kinds = np.divmod(edges, kind_count)
        sizes, self._relations = np.bincount(pairs), kinds // 2
        ranks = np.arange(len(edges)) - (sizes.cumsum() - sizes)[pairs]
        # Evenly spaced, so that even a small graph gives every fold its share.
        starts = (generator.permutation(len(sizes)) + 0.5) / len(sizes)
        self._positions = (starts[pairs] + ranks / sizes[pairs]) % 1
        self._telling, self._told = _companions(pairs, kinds, generator.random(len(sizes)))
        is_mutual = np.isin(self._telling * len(edges) + self._told, self._told * len(edges) + self._telling)
        leaders = np.arange(len(edges))
        np.minimum.at(leaders, self._told[is_mutual], self._telling[is_mutual])
        self._positions = self._positions[leaders]

    def split(self, low: float, high: float, relation: int | None = None) -> Split:
        """Hide the edges whose positions lie in this range, or only those of one relation. Self-loops stay."""
        hidden = (self._positions >= low) & (self._positions < high) & (relation is None or self._relations == relation)
        gone = hidden.copy()
        gone[self._telling[hidden[self._told]]] = True
        table = self._table
        hidden, gone = (flags[self._edge_of_row] & (table.sources != table.targets) for flags in (hidden, gone))
        return Split(table.take(~gone), table.take(hidden), table.take(gone & ~hidden))


def _companions(pairs: np.ndarray, kinds: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Edges, sorted by pair, of which the first would give the second away. A kind is 2 × relation + direction."""
    firsts, seconds = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for gap in range(1, _MOST_EDGES_A_PAIR):
        if not len(earlier := np.flatnonzero(pairs[gap:] == pairs[:-gap])):
            break
        firsts += [earlier, earlier + gap]
        seconds += [earlier + gap, earlier]
    telling, told = np.concatenate(firsts), np.concatenate(seconds)
    relations = kinds // 2
    patterns = (relations[telling] * (relations.max() + 1) + relations[told]) * 2 + (kinds[telling] + kinds[told]) % 2
    _, pattern_of, counts = np.unique(patterns, return_inverse=True, return_counts=True)
    exceptions = 1 - counts[pattern_of] / np.bincount(relations)[relations[telling]]
    are_together = draws[pairs[telling]] >= np.interp(exceptions, (_ALWAYS, _USUALLY), (0, 1)) ** 2
    return telling[are_together], told[are_together]


def split_at(table: EdgeTable, now: float, until: float = np.inf) -> Split:
    """Hide what happened after `now`, up to `until`."""
    times = np.asarray(table.times)
    return Split(table.take(times <= now), table.take((times > now) & (times <= until)), table.take(slice(0)), now)


def time_before(table: EdgeTable, share: float) -> float:
    """The moment after which about this share of the rows happened. Rows of one moment stay together."""
    moments, counts = np.unique(np.asarray(table.times), return_counts=True)
    if len(moments) == 1:
        raise ValueError("All edges have the same time, so none is later than another. Pass time=False.")
    return float(moments[np.abs(counts.cumsum()[:-1] / len(table) - (1 - share)).argmin()])


def split_last(table: EdgeTable) -> Split:
    """Hide what each source did at its latest moment, unless that is all it did."""
    times, count = np.asarray(table.times), int(table.sources.max()) + 1
    first, last = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(first, table.sources, times)
    np.maximum.at(last, table.sources, times)
    hidden = (times == last[table.sources]) & (times > first[table.sources])
    return Split(table.take(~hidden), table.take(hidden), table.take(slice(0)))
