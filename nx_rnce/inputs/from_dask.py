"""A Dask DataFrame of edges as one small graph for each partition. Only the nodes come to the client."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.inputs.columns import Columns, choose_columns
from nx_rnce.inputs.from_table import node_codes, numeric_columns, table_weights
from nx_rnce.options.declarations import GraphOptions
from nx_rnce.runtime.extras import import_extra
from nx_rnce.runtime.messages import warn


class Shard(NamedTuple):
    """A partition's edges, and the row in the whole graph of each of their nodes."""

    graph: CSRGraph
    rows: np.ndarray


class _Tally(NamedTuple):
    """Of some partitions. Self-loops are left out: how much they count depends on the whole table."""

    ends: list[pd.Series]  # the weight at each node, as a source and as a target
    weights: list[float]
    rows: int
    fingerprints: list[int]
    unweighted: int  # rows without a weight


@dataclass(frozen=True)
class DaskEdges:
    """The nodes of a distributed table, in sorted order, and their weighted degrees."""

    partitions: list[Any]
    columns: Columns
    options: GraphOptions
    index: list[pd.Index]  # one, or one for each side of a bipartite graph
    out_strength: np.ndarray
    strength: np.ndarray
    weights: list[float]  # of each partition
    entries: int
    fingerprints: np.ndarray

    @cached_property
    def nodes(self) -> list[Hashable]:
        if len(self.index) == 1:
            return self.index[0].tolist()
        return [(side, node) for side, own in zip(self.columns.sides, self.index, strict=True) for node in own.tolist()]

    @cached_property
    def isolated(self) -> np.ndarray:
        return self.strength == 0

    def shards(self, index: Any) -> Iterator[tuple[Any, float]]:
        """For each partition with edges, a task that makes its Shard, and its share of the weight."""
        delayed = import_extra("dask", "dask", "A Dask DataFrame").delayed
        for partition, weight in zip(self.partitions, self.weights, strict=True):
            if weight > 0:
                yield delayed(_shard)(partition, self.columns, self.options, index), weight / sum(self.weights)


def scan_edges(frame: Any, options: GraphOptions, client: Any) -> DaskEdges:
    """Check every edge, and count."""
    delayed = import_extra("dask", "dask", "A Dask DataFrame").delayed
    options = GraphOptions(weight=options.weight, **options.for_tables())  # the client cannot travel to the workers
    columns = choose_columns(list(frame.columns), options, numeric_columns(frame))
    partitions = list(frame.to_delayed())
    tallies = [delayed(_tally)(partition, columns, options) for partition in partitions]
    while len(tallies) > 1:
        tallies = [delayed(_merge)(*tallies[at : at + 4]) for at in range(0, len(tallies), 4)]
    total = client.compute(tallies[0]).result()
    if not any(total.weights):
        raise ValueError("The graph has no edges between distinct nodes, so there is nothing to learn from.")
    if total.unweighted:
        warn(f"{total.unweighted:,} edges have no weight, or NaN for one, and count as 1. Fill them in, or drop them.")
    sources, targets = total.ends
    if options.bipartite:
        index = [sources.index, targets.index]
        outward, inward = np.pad(sources, (0, len(targets))), np.pad(targets, (len(sources), 0))
    else:
        if sources.index.dtype != targets.index.dtype:
            raise ValueError(
                f"The two columns of nodes hold {sources.index.dtype} and {targets.index.dtype}. Give them one type."
            )
        index = [sources.index.union(targets.index)]
        outward, inward = (own.reindex(index[0], fill_value=0).to_numpy() for own in total.ends)
    build.check_size(len(outward), 0)
    strength, entries = outward + inward, total.rows * (1 if options.directed else 2)
    degrees = outward if options.directed else strength, strength
    return DaskEdges(
        partitions, columns, options, index, *degrees, total.weights, entries, np.array(total.fingerprints, np.uint64)
    )


def _edges(partition: pd.DataFrame, columns: Columns, options: GraphOptions) -> tuple[list[Any], np.ndarray]:
    """The codes and nodes of both ends, and the checked weights."""
    ends = [node_codes(partition.iloc[:, at], lambda row: f"Row {partition.index[row]!r}") for at in columns[:2]]
    weights = np.ones(len(partition))
    if columns.weight is not None:
        weights = table_weights(
            partition.iloc[:, columns.weight].fillna(1), lambda row: tuple(partition.iloc[row, list(columns[:2])])
        )
    (tails, sources), (heads, targets) = ends
    return ends, weights if options.bipartite else np.where(sources.get_indexer(targets)[heads] == tails, 0, weights)


def _tally(partition: pd.DataFrame, columns: Columns, options: GraphOptions) -> _Tally:
    ends, weights = _edges(partition, columns, options)
    totals = [pd.Series(np.bincount(codes, weights, len(nodes)), nodes).sort_index() for codes, nodes in ends]
    fingerprint = pd.util.hash_pandas_object(partition.iloc[:, list(columns[:2])], index=False).to_numpy().sum()
    unweighted = 0 if columns.weight is None else int(partition.iloc[:, columns.weight].isna().sum())
    return _Tally(totals, [float(weights.sum())], int(np.count_nonzero(weights)), [int(fingerprint)], unweighted)


def _merge(*tallies: _Tally) -> _Tally:
    ends = [pd.concat([tally.ends[side] for tally in tallies]).groupby(level=0).sum() for side in (0, 1)]
    weights = [weight for tally in tallies for weight in tally.weights]
    fingerprints = [each for tally in tallies for each in tally.fingerprints]
    rows, unweighted = sum(tally.rows for tally in tallies), sum(tally.unweighted for tally in tallies)
    return _Tally(ends, weights, rows, fingerprints, unweighted)


def _shard(partition: pd.DataFrame, columns: Columns, options: GraphOptions, index: list[pd.Index]) -> Shard:
    ((tails, sources), (heads, targets)), weights = _edges(partition, columns, options)
    offset = len(index[0]) if options.bipartite else 0
    found = np.concatenate([index[0].get_indexer(sources), index[-1].get_indexer(targets) + offset])
    rows, local = np.unique(found, return_inverse=True)
    graph = build.from_edges(
        range(len(rows)), local[tails], local[len(sources) + heads], weights, bool(options.directed)
    )
    return Shard(graph, rows.astype(np.uint32))
