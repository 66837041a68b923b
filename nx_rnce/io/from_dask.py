"""A Dask DataFrame of edges as one small graph for each partition. Only the nodes come to the client."""

import dataclasses
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.extras import import_extra
from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph, NodeTypes
from nx_rnce.graph.edge_table import EdgeTable, neutral_rating
from nx_rnce.io.cells.names import find_column
from nx_rnce.io.convert import recorded_schema
from nx_rnce.io.edges import edge_table
from nx_rnce.io.from_table import frame_rows, rows_with_ids, side_names, table_edges
from nx_rnce.io.ratings import rating_values
from nx_rnce.io.rows import Roles

# So many of the first rows come to the client, which gives the columns their roles.
_FIRST_ROWS = 100_000
_TOTALS_PER_MERGE = 4


class Shard(NamedTuple):
    """A partition's edges, and the row in the whole graph of each of their nodes."""

    graph: CSRGraph
    rows: np.ndarray


class _PartitionReader(NamedTuple):
    """Reads each partition as the first rows were read."""

    roles: Roles
    options: GraphOptions  # `directed` and `bipartite` are settled
    sides: tuple[Hashable, Hashable]

    def edges(self, partition: pd.DataFrame) -> tuple[EdgeTable, pd.Index, pd.Index]:
        """The rows, and the distinct sources and targets, among which the table has each end's position.

        Dislikes get the weight zero. So do self-loops, from which nothing is learnt.
        """
        rows, (sources, targets), _ = rows_with_ids(frame_rows(partition, self.options), self.roles, self.options)
        table, _ = edge_table(rows, self.roles, sources.codes, targets.codes, self.options)
        is_left_out = table.disliked_pairs(directed=True)
        if not self.options.bipartite:
            is_left_out = is_left_out | (sources.distinct.get_indexer(targets.distinct)[table.targets] == table.sources)
        return table.replace(weights=np.where(is_left_out, 0, table.weights)), sources.distinct, targets.distinct

    def rating_range(self, partition: pd.DataFrame) -> np.ndarray:
        ratings = rating_values(frame_rows(partition, self.options), self.roles["rating"])
        return pd.Series(ratings).agg(["min", "max"]).to_numpy()


class _PartitionTotals(NamedTuple):
    """What one or several partitions hold."""

    as_source: pd.Series  # the weight of each node's edges, sorted by node
    as_target: pd.Series
    edge_count: int
    weights: list[float]  # of each partition
    fingerprints: list[int]  # of each partition


@dataclass(frozen=True)
class DaskEdges:
    """The nodes of a distributed table, in sorted order, and their weighted degrees."""

    partitions: list[Any]
    reader: _PartitionReader
    sides: tuple[Hashable, Hashable] | None  # if they are part of the nodes' keys
    index: list[pd.Index]  # one, or one for each side of a bipartite graph
    out_strength: np.ndarray
    strength: np.ndarray
    weights: list[float]  # of each partition
    entries: int  # of the adjacency matrix
    fingerprints: np.ndarray

    @cached_property
    def nodes(self) -> list[Hashable]:
        if self.sides is None:
            return [node for ids in self.index for node in ids.tolist()]
        return [(side, node) for side, ids in zip(self.sides, self.index, strict=True) for node in ids.tolist()]

    @property
    def node_types(self) -> NodeTypes | None:
        if len(self.index) == 1:
            return None
        return NodeTypes(np.repeat(np.arange(2, dtype=np.int32), [len(ids) for ids in self.index]), self.reader.sides)

    @cached_property
    def isolated(self) -> np.ndarray:
        return self.strength == 0

    def shards(self, index: Any) -> Iterator[tuple[Any, float]]:
        """For each partition with edges, a task that makes its Shard, and its share of the weight.

        `index` is this object's own, or a future of it on the cluster.
        """
        for partition, weight in zip(self.partitions, self.weights, strict=True):
            if weight > 0:
                yield _delayed(_shard)(partition, self.reader, index), weight / sum(self.weights)


def scan_edges(frame: Any, options: GraphOptions, client: Any) -> DaskEdges:
    """Check every edge on the cluster, and collect the nodes with their weighted degrees."""
    partitions = list(frame.to_delayed())
    reader = _partition_reader(frame, partitions, options, client)
    tasks = [_delayed(_totals_of_partition)(partition, reader) for partition in partitions]
    while len(tasks) > 1:
        groups = (tasks[start : start + _TOTALS_PER_MERGE] for start in range(0, len(tasks), _TOTALS_PER_MERGE))
        tasks = [_delayed(_merged_totals)(*group) for group in groups]
    totals: _PartitionTotals = client.compute(tasks[0]).result()
    if not any(totals.weights):
        raise ValueError("The graph has no edges between distinct nodes, so there is nothing to learn from.")

    sources, targets = totals.as_source.index, totals.as_target.index
    sides = None
    if reader.options.bipartite:
        index = [sources, targets]
        outward = np.pad(totals.as_source, (0, len(targets)))
        inward = np.pad(totals.as_target, (len(sources), 0))
        if options.bipartite or sources.astype(str).isin(targets.astype(str)).any():
            sides = reader.sides
    else:
        if sources.inferred_type != targets.inferred_type:
            kinds = [sources.inferred_type, targets.inferred_type]
            raise ValueError(f"The two columns of nodes hold values of the kinds {kinds}. Give them one type.")
        index = [sources.union(targets)]
        outward = totals.as_source.reindex(index[0], fill_value=0).to_numpy()
        inward = totals.as_target.reindex(index[0], fill_value=0).to_numpy()
    build.check_size(len(outward), 0)
    strength = outward + inward
    return DaskEdges(
        partitions,
        reader,
        sides,
        index,
        out_strength=outward if reader.options.directed else strength,
        strength=strength,
        weights=totals.weights,
        entries=totals.edge_count if reader.options.directed else 2 * totals.edge_count,
        fingerprints=np.array(totals.fingerprints, np.uint64),
    )


def _delayed(function: Any) -> Any:
    return import_extra("dask", "dask", "A Dask DataFrame").delayed(function)


def _partition_reader(frame: Any, partitions: list[Any], options: GraphOptions, client: Any) -> _PartitionReader:
    """Read the first rows as any table is read. Only the scale of the ratings needs all rows."""
    # Only the options for tables travel to the workers. The others include the client, which cannot.
    options = GraphOptions(weight=options.weight, **options.for_tables() | {"time": False})
    heads = (client.compute(partition.head(_FIRST_ROWS)).result() for partition in partitions)
    first_rows = frame_rows(next(filter(len, heads), frame._meta), options)
    first = table_edges(first_rows, options)
    if len(first.table.relation_names) > 1:
        raise ValueError(
            "Relations need the whole graph in one place. Pass the DataFrame's compute(), or edge_type=False."
        )
    roles = {role: find_column(first_rows.names, name, role) for role, name in first.reading.roles.items()}
    options = dataclasses.replace(options, directed=first.directed, bipartite=first.node_types is not None)
    reader = _PartitionReader(roles, options, side_names(first_rows.names, roles))
    schema = recorded_schema(first.reading, options, first.directed)._replace(
        sides=reader.sides if options.bipartite else ()
    )
    if "rating" in roles:
        ranges = client.gather(client.compute([_delayed(reader.rating_range)(partition) for partition in partitions]))
        schema = schema._replace(neutral_rating=neutral_rating(np.nanmin(ranges), np.nanmax(ranges)))
    return reader._replace(options=dataclasses.replace(options, schema=schema._replace(left_out={})))


def _totals_of_partition(partition: pd.DataFrame, reader: _PartitionReader) -> _PartitionTotals:
    table, sources, targets = reader.edges(partition)
    pairs = frame_rows(partition, reader.options).frame.iloc[:, [reader.roles["source"], reader.roles["target"]]]
    return _PartitionTotals(
        as_source=pd.Series(np.bincount(table.sources, table.weights, len(sources)), sources).sort_index(),
        as_target=pd.Series(np.bincount(table.targets, table.weights, len(targets)), targets).sort_index(),
        edge_count=int(np.count_nonzero(table.weights)),
        weights=[float(table.weights.sum())],
        fingerprints=[int(pd.util.hash_pandas_object(pairs, index=False).to_numpy().sum())],
    )


def _merged_totals(*parts: _PartitionTotals) -> _PartitionTotals:
    return _PartitionTotals(
        as_source=pd.concat([part.as_source for part in parts]).groupby(level=0).sum(),
        as_target=pd.concat([part.as_target for part in parts]).groupby(level=0).sum(),
        edge_count=sum(part.edge_count for part in parts),
        weights=[weight for part in parts for weight in part.weights],
        fingerprints=[fingerprint for part in parts for fingerprint in part.fingerprints],
    )


def _shard(partition: pd.DataFrame, reader: _PartitionReader, index: list[pd.Index]) -> Shard:
    table, sources, targets = reader.edges(partition)
    first_target_row = len(index[0]) if reader.options.bipartite else 0
    global_rows = np.concatenate([index[0].get_indexer(sources), first_target_row + index[-1].get_indexer(targets)])
    rows, local_rows = np.unique(global_rows, return_inverse=True)
    ends = local_rows[table.sources], local_rows[len(sources) + table.targets]
    graph = build.from_edges(range(len(rows)), *ends, table.weights, bool(reader.options.directed))
    return Shard(graph, rows.astype(np.uint32))
