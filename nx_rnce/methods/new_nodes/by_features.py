"""What new nodes' features add to the places that their neighbours give them."""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.runtime.machine import usable_cores
from nx_rnce._core.runtime.messages import warn
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import type_codes
from nx_rnce.methods.features.regression import GuessedVectors, guess_vectors
from nx_rnce.methods.new_nodes.fold_in import fold_in

# Features that explain half of the vectors' variance count as much as so many neighbours.
_FEATURES_AS_NEIGHBOURS = 3.0
# The share of a node's neighbours that must have features like its own, for the others to be left out.
_MIN_COMPARABLE_SHARE = 0.5


def add_features(
    graph: CSRGraph,
    adjacency: sp.csr_array,
    tables: list[np.ndarray],
    is_old: np.ndarray,
    neighbour_counts: np.ndarray,
    stream: Stream,
    hold_features: bool,
) -> np.ndarray:
    """Move the tables' new rows by their features, in place, and return the rows that were moved.

    A new node that its neighbours could not place has a count of 0. The tables `hold_features` if made with them.
    """
    types = type_codes(graph)
    wanted = np.isin(types, types[~is_old]) if hold_features else ~is_old
    with ThreadPool(usable_cores()) as pool:
        guesses = [guess_vectors(graph, table, is_old, wanted, pool, stream.generator()) for table in tables]
    rows = guesses[0].rows
    is_new = ~is_old[rows]
    if not is_new.any():
        if any((~is_old[block.rows]).any() for block in graph.features or ()):
            warn(
                "The new nodes' features are not used, since too few old nodes of their type have any to compare "
                "with. Pass the features of the old nodes too."
            )
        return rows[is_new]
    for table, guessed in zip(tables, guesses, strict=True):
        _mix(table, guessed.take(is_new), neighbour_counts)
    if hold_features:
        for node_type in np.unique(types[rows[is_new]]):
            of_type = [guessed.take(types[rows] == node_type) for guessed in guesses]
            _restore_own_features(adjacency, tables, of_type, is_old, neighbour_counts, stream)
    return rows[is_new]


def _mix(table: np.ndarray, guessed: GuessedVectors, neighbour_counts: np.ndarray) -> None:
    """A weighted mean of the guess and the neighbours' place. It suits neighbours of any kind, or none."""
    worth = _FEATURES_AS_NEIGHBOURS * guessed.explained / (1 - np.minimum(guessed.explained, 0.99)) + 1e-6
    mixed = worth[:, None] * guessed.vectors + neighbour_counts[guessed.rows, None] * table[guessed.rows]
    table[guessed.rows] = guessed.lengths[:, None] * unit_rows(mixed)


def _restore_own_features(
    adjacency: sp.csr_array,
    tables: list[np.ndarray],
    guesses: list[GuessedVectors],
    is_old: np.ndarray,
    neighbour_counts: np.ndarray,
    stream: Stream,
) -> None:
    """Regression kriging, among nodes of one type: the neighbours add only what their features do not explain.

    The mix gives a new node mostly its neighbours' features, unless features explain much of the vectors. Where they
    do, the mix is the steadier of the two. So the explained share decides between them.
    """
    rows = guesses[0].rows
    edges, is_new, counts = adjacency[rows][:, rows], ~is_old[rows], neighbour_counts[rows]
    is_placed = is_new & (counts > 0) & (np.diff(edges.indptr) >= _MIN_COMPARABLE_SHARE * counts)
    if not is_placed.any():
        return
    residuals = [
        (table[rows] - guessed.expected) * ~is_new[:, None] for table, guessed in zip(tables, guesses, strict=True)
    ]
    cut_off = fold_in(edges, residuals, np.flatnonzero(~is_new), np.flatnonzero(is_new), stream.generator())
    is_placed[cut_off] = False
    for table, guessed, residual in zip(tables, guesses, residuals, strict=True):
        own = guessed.take(is_placed)
        kriged, explained = unit_rows(own.expected + residual[is_placed]), own.explained[:, None]
        blended = explained * unit_rows(table[own.rows]) + (1 - explained) * kriged
        table[own.rows] = own.lengths[:, None] * unit_rows(blended)
