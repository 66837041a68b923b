"""The old vectors with new nodes placed among them, by their neighbours and their features."""

import copy
import dataclasses
from collections.abc import Hashable

import numpy as np

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.machine import usable_cores
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine import uncertainty
from nx_rnce.engine.job import fill_blanks
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.methods.new_nodes.by_features import add_features
from nx_rnce.methods.new_nodes.fold_in import fold_in, fold_in_by_relations
from nx_rnce.methods.recommender import finish_rows
from nx_rnce.vectors.node_vectors import (
    NodeVectors,
    RelationVectors,
    degrees_of,
    node_vectors,
    rows_of,
    set_degrees,
    set_types,
)


def placed(
    kv: NodeVectors, graph: CSRGraph, earlier: np.ndarray, stream: Stream, hold_features: bool = False
) -> tuple[NodeVectors, list[Hashable]]:
    """Vectors for the graph, and the new nodes that nothing relates to an old one.

    `earlier` holds each node's row in `kv`, or -1. The vectors `hold_features` if they were made with them.
    """
    is_old = (earlier >= 0) & ~np.isin(earlier, rows_of(kv, kv.untrained))
    if not is_old.any():
        raise ValueError("None of the graph's nodes has a trained vector. Call embed.")
    vectors = _old_rows(kv.vectors, earlier, is_old)
    context = None if kv.context is None else _old_rows(kv.context, earlier, is_old)
    recommends = "log_popularity" in kv.info
    tables = [vectors] if context is None else [vectors, context]
    if recommends:  # its last column is popularity, which is not a mean of the neighbours'
        tables = [vectors[:, :-1]]

    matrix, isolated = measures.symmetric_matrix(graph), measures.isolated(graph)
    degrees = np.diff(matrix.indptr)
    is_blank = ~is_old & isolated
    with one_blas_thread():
        is_placed = is_old
        if kv.relation_vectors and graph.relations and (~is_old & ~isolated).any():
            is_placed = _by_relations(kv.relation_vectors, graph, vectors, is_old)
        disconnected = new = np.flatnonzero(~is_placed & ~isolated)
        if len(new):
            disconnected = fold_in(matrix, tables, np.flatnonzero(is_placed), new, stream.generator())
        if graph.features and not is_old.all():
            neighbours = np.where(isolated, 0, degrees)
            neighbours[disconnected] = 0
            guessed = add_features(graph, matrix, tables, is_old, neighbours, stream, hold_features)
            is_blank[guessed] = False
            disconnected = np.setdiff1d(disconnected, guessed)

    if recommends and graph.node_types:
        new_rows = vectors[~is_old]
        finish_rows(new_rows, degrees[~is_old], graph.node_types.codes[~is_old] == 1, kv.info["log_popularity"])
        vectors[~is_old] = new_rows
    else:
        fill_blanks(vectors, is_blank, stream, spare=is_old)
    was_blank = is_blank & (earlier >= 0)
    vectors[was_blank] = kv.vectors[earlier[was_blank]]
    if context is not None and kv.context is not None:
        context[was_blank] = kv.context[earlier[was_blank]]
    untrained = [graph.nodes[row] for row in np.flatnonzero(is_blank).tolist()]
    result = node_vectors(graph.nodes, vectors, context, copy.deepcopy(kv.info), untrained)
    result.relation_vectors = kv.relation_vectors
    return set_types(result, graph.node_types), [graph.nodes[row] for row in disconnected.tolist()]


def add_uncertainty(kv: NodeVectors, graph: CSRGraph, before: NodeVectors, earlier: np.ndarray) -> None:
    """Give the new nodes among the `placed` vectors random parts in place, if the vectors `before` have them."""
    if not kv.info.get("uncertainty"):
        return
    adjacency = measures.symmetric_matrix(graph)
    degrees = np.diff(adjacency.indptr)
    # The graph may hold only the new edges.
    if (old_degrees := degrees_of(before)) is not None:
        degrees = np.maximum(degrees, np.where(earlier >= 0, old_degrees[earlier], 0))
    set_degrees(kv, degrees)
    is_new = ((earlier < 0) | np.isin(earlier, rows_of(before, before.untrained))) & ~measures.isolated(graph)
    if not is_new.any():
        return
    strengths = uncertainty.strengths(graph, kv.info["uncertainty"], kv.info["trust"])
    # The directions that were weakest before the parts were added still are among the nodes with the shortest parts.
    old_rows = np.flatnonzero(~is_new)
    by_degree = old_rows[np.argsort(-degrees[old_rows], kind="stable")]
    sample = kv.vectors[by_degree[: (len(by_degree) + 1) // 2]]
    directions = unit_rows(kv.vectors[is_new])
    with one_blas_thread(), ThreadPool(usable_cores()) as pool:
        parts = uncertainty.random_parts(adjacency, degrees, strengths, pool)
        uncertainty.add_parts(directions, parts[is_new], sample, pool)
    kv.vectors[is_new] = row_norms(kv.vectors[is_new])[:, None] * directions


def _old_rows(table: np.ndarray, earlier: np.ndarray, is_old: np.ndarray) -> np.ndarray:
    """A table for the new graph, with zeros for the nodes that are still to be placed."""
    rows = np.zeros((len(earlier), table.shape[1]), np.float32)
    rows[is_old] = table[earlier[is_old]]
    return rows


def _by_relations(known: RelationVectors, graph: CSRGraph, entities: np.ndarray, is_old: np.ndarray) -> np.ndarray:
    """Place new entities by the relations that have vectors, and flag all that have a place."""
    table = dataclasses.replace(graph, log=None).edge_table().with_relations(known.names)
    return fold_in_by_relations(entities, known.values, table, is_old)
