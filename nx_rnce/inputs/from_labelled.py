"""Matrices whose rows and columns have names of their own, or whose options say how to read them."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.measures import sources
from nx_rnce.inputs.from_matrix import checked_matrix, from_matrix
from nx_rnce.options.declarations import GraphOptions


def from_labelled(
    matrix: Any,
    options: GraphOptions,
    rows: Sequence[Hashable] | None = None,
    columns: Sequence[Hashable] | None = None,
) -> CSRGraph:
    """An adjacency matrix, or with `options.bipartite` one of sources by targets. Names are numbers by default."""
    build.check_size(sum(matrix.shape) if options.bipartite else max(matrix.shape), 0)
    rows = range(matrix.shape[0]) if rows is None else rows
    columns = range(matrix.shape[1]) if columns is None else columns
    if options.bipartite:
        nodes = [*(("source", node) for node in rows), *(("target", node) for node in columns)]
        cells = checked_matrix(matrix, options.weight, nodes[: len(rows)], nodes[len(rows) :]).tocoo()
        weights = cells.data.astype(np.float64)
        return build.from_rows(nodes, cells.row, cells.col + len(rows), weights, bool(options.directed))
    if len(rows) != len(columns) or (rows != columns and set(rows) != set(columns)):
        odd = f" No column is called {min(set(rows) - set(columns), key=str)!r}." if len(rows) == len(columns) else ""
        raise ValueError(
            f"The matrix has {len(rows):,} rows and {len(columns):,} columns, which are not the same nodes as in a "
            f"square adjacency matrix.{odd} If they are two sets of nodes, pass bipartite=True."
        )
    if rows != columns:
        position = {node: at for at, node in enumerate(columns)}
        matrix = matrix[:, [position[node] for node in rows]]
    return with_direction(from_matrix(matrix, options.weight, rows), options.directed)


def with_direction(graph: CSRGraph, directed: bool | None) -> CSRGraph:
    """The graph as the option `directed` wants it."""
    if directed is None or directed == graph.directed:
        return graph
    if directed:
        return dataclasses.replace(graph, directed=True)
    return build.from_rows(graph.nodes, sources(graph), graph.indices, graph.weights.astype(np.float64), False)
