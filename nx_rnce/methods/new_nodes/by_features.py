"""What new nodes' features add to the places that their neighbours give them."""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.runtime.machine import usable_cores
from nx_rnce._core.runtime.messages import warn
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import type_codes
from nx_rnce.methods.features.encoding import encode
from nx_rnce.methods.features.regression import GuessedVectors, draw_examples, guess_vectors, ridge_predictions
from nx_rnce.methods.new_nodes.fold_in import fold_in, mean_matrix

# Features that explain half of the vectors' variance count as much as so many neighbours.
_FEATURES_AS_NEIGHBOURS = 3.0
# Vectors that hold the features make them seem to explain more than they do. Kriging corrects that, but it needs the
# old nodes' edges. Without those, the features count for less.
_HELD_FEATURES_AS_NEIGHBOURS = 1.0
# The share of a node's neighbours that must have features like its own, for the others to be left out.
_MIN_COMPARABLE_SHARE = 0.5
_MIN_KRIGING_EXAMPLES = 40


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
    types, generator = type_codes(graph), stream.generator()
    can_krige = np.count_nonzero(is_old & (adjacency @ is_old > 0)) >= _MIN_KRIGING_EXAMPLES
    as_neighbours = _HELD_FEATURES_AS_NEIGHBOURS if hold_features and not can_krige else _FEATURES_AS_NEIGHBOURS
    with ThreadPool(usable_cores()) as pool:
        features = encode(graph, 0, pool, generator)
        guesses = [guess_vectors(graph, features, table, is_old, ~is_old, pool, generator) for table in tables]
        for table, guessed in zip(tables, guesses, strict=True):
            _mix(table, guessed, neighbour_counts, as_neighbours)
        moved = guesses[0].rows
        to_krige = moved if hold_features else moved[:0]
        for node_type in np.unique(types[to_krige]):
            rows = np.flatnonzero(features.present & (types == node_type))
            edges, counts = adjacency[rows][:, rows], neighbour_counts[rows]
            is_comparable = (counts > 0) & (np.diff(edges.indptr) >= _MIN_COMPARABLE_SHARE * counts)
            inputs, vectors = features.table.values[rows], [table[rows] for table in tables]
            placed, kriged = _krige(edges, inputs, vectors, is_old[rows], is_comparable, pool, generator)
            for table, guessed, directions in zip(tables, guesses, kriged, strict=True):
                explained = guessed.explained[types[moved] == node_type][0]
                _blend(table, rows[placed], directions, explained)
    if len(moved) == 0 and any((~is_old[block.rows]).any() for block in graph.features or ()):
        warn(
            "The new nodes' features are not used, since too few old nodes of their type have any to compare with. "
            "Pass the features of the old nodes too."
        )
    return moved


def _mix(table: np.ndarray, guessed: GuessedVectors, neighbour_counts: np.ndarray, as_neighbours: float) -> None:
    """A weighted mean of the guess and the neighbours' place. It suits neighbours of any kind, or none."""
    worth = as_neighbours * guessed.explained / (1 - np.minimum(guessed.explained, 0.99)) + 1e-6
    mixed = worth[:, None] * guessed.vectors + neighbour_counts[guessed.rows, None] * table[guessed.rows]
    table[guessed.rows] = row_norms(guessed.vectors)[:, None] * unit_rows(mixed)


def _krige(
    edges: sp.csr_array,
    inputs: np.ndarray,
    tables: list[np.ndarray],
    is_old: np.ndarray,
    is_wanted: np.ndarray,
    pool: ThreadPool,
    generator: np.random.Generator,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Regression kriging: a vector is the part that its own features add, plus the rest of its neighbours' vectors.

    Returns the wanted new rows that this places, and their directions for each table.
    """
    is_placed = is_wanted & ~is_old
    examples = draw_examples(is_old & (edges @ is_old > 0), generator)
    if len(examples) < _MIN_KRIGING_EXAMPLES or not is_placed.any():
        return np.empty(0, np.intp), [table[:0] for table in tables]
    # Learnt from how nodes differ from their neighbours. A plain regression would credit the features with the place
    # in the graph that they merely hint at, and misplace a node whose features are unusual there.
    means = mean_matrix(edges[examples], is_old.astype(np.float32))
    differences = inputs[examples] - means @ inputs
    centred = inputs - inputs[is_old].mean(axis=0)
    own_parts = [ridge_predictions(differences, table[examples] - means @ table, centred, pool)[0] for table in tables]
    rests = [(table - own_part) * is_old[:, None] for table, own_part in zip(tables, own_parts, strict=True)]
    cut_off = fold_in(edges, rests, np.flatnonzero(is_old), np.flatnonzero(~is_old), generator)
    is_placed[cut_off] = False
    placed = np.flatnonzero(is_placed)
    return placed, [unit_rows(own[placed] + rest[placed]) for own, rest in zip(own_parts, rests, strict=True)]


def _blend(table: np.ndarray, rows: np.ndarray, kriged: np.ndarray, explained: float) -> None:
    """Turn the mixed rows toward the kriged ones: less so where features explain much, as the mix is then steadier."""
    blended = explained * unit_rows(table[rows]) + (1 - explained) * kriged
    table[rows] = row_norms(table[rows])[:, None] * unit_rows(blended)
