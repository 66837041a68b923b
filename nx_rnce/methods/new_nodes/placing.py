"""The old vectors with new nodes placed among them, by their neighbours and their features."""

import copy
import dataclasses
from collections.abc import Hashable

import numpy as np

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.machine import usable_cores
from nx_rnce._core.runtime.messages import warn
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.job import fill_blanks
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.methods.features.regression import guess_vectors
from nx_rnce.methods.new_nodes.fold_in import fold_in, fold_in_by_relations
from nx_rnce.methods.recommender import finish_rows
from nx_rnce.vectors.node_vectors import NodeVectors, RelationVectors, node_vectors, rows_of, set_types

# Features that explain half of the vectors' variance count as much as so many neighbours.
_NEIGHBOURS_WORTH = 3.0


def placed(kv: NodeVectors, graph: CSRGraph, earlier: np.ndarray, stream: Stream) -> tuple[NodeVectors, list[Hashable]]:
    """Vectors for the graph, and the new nodes that nothing relates to an old one.

    `earlier` holds each node's row in `kv`, or -1.
    """
    is_old = (earlier >= 0) & ~np.isin(earlier, rows_of(kv, kv.untrained))
    old, isolated = np.flatnonzero(is_old), measures.isolated(graph)
    if len(old) == 0:
        raise ValueError("None of the graph's nodes has a trained vector. Call embed.")
    tables = [np.zeros((len(graph), kv.vector_size), np.float32) for _ in range(1 if kv.context is None else 2)]
    for rows, before in zip(tables, (kv.vectors, kv.context), strict=False):
        rows[old] = before[earlier[old]]  # type: ignore[index]
    recommends, types = "log_popularity" in kv.info, graph.node_types
    directions = [tables[0][:, :-1]] if recommends else tables
    new, blank, matrix = np.flatnonzero(~is_old & ~isolated), ~is_old & isolated, measures.symmetric_matrix(graph)
    degrees, cut_off = np.diff(matrix.indptr), new  # which is empty, unless the next step has work
    with one_blas_thread():
        if len(new) and kv.relation_vectors and graph.relations:
            is_placed = _by_relations(kv.relation_vectors, graph, tables[0], is_old)
            old, new = np.flatnonzero(is_placed), new[~is_placed[new]]
            cut_off = new
        if len(new):
            cut_off = fold_in(matrix, directions, old, new, stream.generator())
        if graph.features and not is_old.all():
            neighbours = np.where(isolated, 0, degrees)
            neighbours[cut_off] = 0
            guessed = _add_guesses(graph, directions, is_old, neighbours, stream)
            blank[guessed], cut_off = False, np.setdiff1d(cut_off, guessed)
    if recommends and types:
        rows = tables[0][~is_old]
        finish_rows(rows, degrees[~is_old], types.codes[~is_old] == 1, kv.info["log_popularity"])
        tables[0][~is_old] = rows
    else:
        fill_blanks(tables[0], blank, stream, spare=is_old)
    untrained = [graph.nodes[row] for row in np.flatnonzero(blank).tolist()]
    result = node_vectors(graph.nodes, tables[0], tables[1] if tables[1:] else None, copy.deepcopy(kv.info), untrained)
    result.relation_vectors = kv.relation_vectors
    return set_types(result, types), [graph.nodes[row] for row in cut_off.tolist()]


def _by_relations(known: RelationVectors, graph: CSRGraph, entities: np.ndarray, is_old: np.ndarray) -> np.ndarray:
    """Place new entities by the relations that have vectors, and flag all that have a place."""
    table = dataclasses.replace(graph, log=None).edge_table().with_relations(known.names)
    return fold_in_by_relations(entities, known.values, table, is_old)


def _add_guesses(
    graph: CSRGraph, tables: list[np.ndarray], is_old: np.ndarray, neighbours: np.ndarray, stream: Stream
) -> np.ndarray:
    """Move the new rows toward what their features suggest, and return those that have such a guess."""
    with ThreadPool(usable_cores()) as pool:
        for table in tables:
            rows, guesses, explained = guess_vectors(graph, table, is_old, ~is_old, pool, stream.generator())
            worth = _NEIGHBOURS_WORTH * explained / (1 - np.minimum(explained, 0.99)) + 1e-6
            mixed = worth[:, None] * guesses + neighbours[rows, None] * table[rows]
            table[rows] = row_norms(guesses)[:, None] * unit_rows(mixed)
    if len(rows) == 0 and any((~is_old[block.rows]).any() for block in graph.features or ()):
        warn(
            "The new nodes' features are not used, since too few old nodes of their type have any to compare with. "
            "Pass the features of the old nodes too."
        )
    return rows
