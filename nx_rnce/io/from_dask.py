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
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable, neutral_rating
from nx_rnce.io.cells.names import find_column
from nx_rnce.io.edges import edge_table, rating_values
from nx_rnce.io.from_table import frame_rows, rows_with_ids, side_names, table_edges
from nx_rnce.io.question import Roles

_SAMPLE = 100_000


class Shard(NamedTuple):
    """A partition's edges, and the row in the whole graph of each of their nodes."""

    graph: CSRGraph
    rows: np.ndarray


class _Reader(NamedTuple):
    """How each partition is read. The first rows have settled that."""

    roles: Roles
    options: GraphOptions  # `bipartite` says whether there are two sides

    def rows(self, partition: pd.DataFrame) -> tuple[EdgeTable, list[pd.Index]]:
        """Each end is numbered by itself. Dislikes weigh nothing, nor do self-loops, whose share all rows decide."""
        rows, ends, _ = rows_with_ids(frame_rows(partition, self.options), self.roles, self.options)
        table = edge_table(rows, self.roles, ends[0].codes, ends[1].codes, self.options)[0]
        sources, targets = (own.distinct for own in ends)
        is_loop = (sources.get_indexer(targets)[table.targets] == table.sources) & (not self.options.bipartite)
        return table.replace(weights=np.where(is_loop | table.disliked_pairs(directed=True), 0, table.weights)), [
            sources,
            targets,
        ]

    def extreme_ratings(self, partition: pd.DataFrame) -> np.ndarray:
        rows = frame_rows(partition, self.options)
        return pd.Series(rating_values(rows.column(self.roles["rating"]), rows)).agg(["min", "max"]).to_numpy()


class _Tally(NamedTuple):
    """Of some partitions."""

    ends: list[pd.Series]  # the weight at each node, as a source and as a target
    weights: list[float]
    rows: int
    fingerprints: list[int]


@dataclass(frozen=True)
class DaskEdges:
    """The nodes of a distributed table, in sorted order, and their weighted degrees."""

    partitions: list[Any]
    reader: _Reader
    sides: tuple[Hashable, Hashable] | None  # if they are part of the nodes' keys
    index: list[pd.Index]  # one, or one for each side of a bipartite graph
    out_strength: np.ndarray
    strength: np.ndarray
    weights: list[float]  # of each partition
    entries: int
    fingerprints: np.ndarray

    @cached_property
    def nodes(self) -> list[Hashable]:
        if self.sides is None:
            return [node for own in self.index for node in own.tolist()]
        return [(side, node) for side, own in zip(self.sides, self.index, strict=True) for node in own.tolist()]

    @cached_property
    def isolated(self) -> np.ndarray:
        return self.strength == 0

    def shards(self, index: Any) -> Iterator[tuple[Any, float]]:
        """For each partition with edges, a task that makes its Shard, and its share of the weight."""
        delayed = import_extra("dask", "dask", "A Dask DataFrame").delayed
        for partition, weight in zip(self.partitions, self.weights, strict=True):
            if weight > 0:
                yield delayed(_shard)(partition, self.reader, index), weight / sum(self.weights)


def scan_edges(frame: Any, options: GraphOptions, client: Any) -> DaskEdges:
    """Check every edge, and count."""
    delayed, partitions = import_extra("dask", "dask", "A Dask DataFrame").delayed, list(frame.to_delayed())
    # Anew, since the client cannot travel to the workers.
    options = GraphOptions(weight=options.weight, **options.for_tables() | {"time": False})
    heads = (client.compute(own.head(_SAMPLE)).result() for own in partitions)
    sample = frame_rows(next(filter(len, heads), frame._meta), options)
    first = table_edges(sample, options)
    if len(first.table.relation_names) > 1:
        raise ValueError(
            "Relations need the whole graph in one place. Pass the DataFrame's compute(), or edge_type=False."
        )
    roles = {role: find_column(sample.names, name, role) for role, name in first.reading.roles.items()}
    settled = {"directed": first.directed, "bipartite": first.node_types is not None}
    reader = _Reader(roles, dataclasses.replace(options, **settled))
    if "rating" in roles:
        extremes = client.gather(client.compute([delayed(reader.extreme_ratings)(own) for own in partitions]))
        neutral = neutral_rating(np.nanmin(extremes), np.nanmax(extremes))
        reader = reader._replace(
            options=dataclasses.replace(reader.options, schema=first.reading._replace(neutral_rating=neutral))
        )
    tallies = [delayed(_tally)(partition, reader) for partition in partitions]
    while len(tallies) > 1:
        tallies = [delayed(_merge)(*tallies[at : at + 4]) for at in range(0, len(tallies), 4)]
    total = client.compute(tallies[0]).result()
    if not any(total.weights):
        raise ValueError("The graph has no edges between distinct nodes, so there is nothing to learn from.")
    (sources, targets), sides = total.ends, None
    if reader.options.bipartite:
        index = [sources.index, targets.index]
        outward, inward = np.pad(sources, (0, len(targets))), np.pad(targets, (len(sources), 0))
        if options.bipartite or index[0].astype(str).isin(index[1].astype(str)).any():
            sides = side_names(sample.names, roles)
    else:
        if (kinds := [own.index.inferred_type for own in total.ends])[0] != kinds[1]:
            raise ValueError(f"The two columns of nodes hold values of the kinds {kinds}. Give them one type.")
        index = [sources.index.union(targets.index)]
        outward, inward = (own.reindex(index[0], fill_value=0).to_numpy() for own in total.ends)
    build.check_size(len(outward), 0)
    strength, entries = outward + inward, total.rows * (1 if first.directed else 2)
    degrees, fingerprints = (outward if first.directed else strength, strength), np.array(total.fingerprints, np.uint64)
    return DaskEdges(partitions, reader, sides, index, *degrees, total.weights, entries, fingerprints)


def _tally(partition: pd.DataFrame, reader: _Reader) -> _Tally:
    table, ids = reader.rows(partition)
    ends = zip((table.sources, table.targets), ids, strict=True)
    totals = [pd.Series(np.bincount(codes, table.weights, len(own)), own).sort_index() for codes, own in ends]
    pairs = frame_rows(partition, reader.options).frame.iloc[:, [reader.roles["source"], reader.roles["target"]]]
    fingerprint = pd.util.hash_pandas_object(pairs, index=False).to_numpy().sum()
    return _Tally(totals, [float(table.weights.sum())], int(np.count_nonzero(table.weights)), [int(fingerprint)])


def _merge(*tallies: _Tally) -> _Tally:
    ends = [pd.concat([tally.ends[side] for tally in tallies]).groupby(level=0).sum() for side in (0, 1)]
    weights = [weight for tally in tallies for weight in tally.weights]
    fingerprints = [each for tally in tallies for each in tally.fingerprints]
    return _Tally(ends, weights, sum(tally.rows for tally in tallies), fingerprints)


def _shard(partition: pd.DataFrame, reader: _Reader, index: list[pd.Index]) -> Shard:
    table, (sources, targets) = reader.rows(partition)
    offset = len(index[0]) if reader.options.bipartite else 0
    found = np.concatenate([index[0].get_indexer(sources), index[-1].get_indexer(targets) + offset])
    rows, local = np.unique(found, return_inverse=True)
    ends = local[table.sources], local[len(sources) + table.targets]
    graph = build.from_edges(range(len(rows)), *ends, table.weights, bool(reader.options.directed))
    return Shard(graph, rows.astype(np.uint32))
