"""One run turned onto another."""

import copy

import numpy as np

from nx_rnce._core.linalg.dense import row_slices, unit_rows
from nx_rnce._core.runtime.messages import warn
from nx_rnce.vectors.node_vectors import (
    NodeVectors,
    as_node_vectors,
    degrees_of,
    index_of,
    node_vectors,
    set_degrees,
    set_types,
    trained_rows,
    types_of,
)

_LEAST_SPANNED, _SAMPLE = 0.9, 4096


def align(kv: NodeVectors, reference: NodeVectors) -> NodeVectors:
    """Rotate or reflect `kv` so that the nodes it shares with `reference` come as close as they can.

    Two runs differ by such a rotation, which changes no distance or similarity within a run.

    Parameters
    ----------
    kv, reference : NodeVectors
        Of the same dimension. Neither is changed. The shared nodes' vectors must span those of `kv`, which takes
        up to as many nodes as there are dimensions.

    Returns
    -------
    NodeVectors
        All the nodes of `kv`, with its context table turned too.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> first, second = (nx_rnce.embed(nx.karate_club_graph(), seed=seed) for seed in (1, 2))
    >>> first.similar_by_vector(nx_rnce.align(second, first)[11])[0][0]
    11
    """
    kv, reference = as_node_vectors(kv), as_node_vectors(reference)
    if kv.vector_size != reference.vector_size:
        raise ValueError(
            f"Cannot align {kv.vector_size} dimensions with {reference.vector_size}. Embed both with one dim."
        )
    reference_rows = index_of(reference).distinct_rows(kv.index_to_key)
    rows = np.intersect1d(trained_rows(kv), np.flatnonzero(np.isin(reference_rows, trained_rows(reference))))
    if len(rows) == 0:
        raise ValueError("The two sets of vectors have no trained node in common, so nothing says how to turn them.")
    reference_rows = reference_rows[rows]
    _check_span(kv, rows)
    pieces = row_slices(len(rows), kv.vector_size)
    # Orthogonal Procrustes, summed in pieces so that no table is copied.
    products = np.asarray(
        sum(kv.vectors[rows[some]].T.astype(float) @ reference.vectors[reference_rows[some]] for some in pieces)
    )
    # A recommender's last column is popularity, and stays where it is.
    turned = slice(-1 if kv.info.get("task") == "recommend" else None)
    left, _, right = np.linalg.svd(products[turned, turned])
    rotation = np.eye(kv.vector_size, dtype=np.float32)
    rotation[turned, turned] = left @ right
    context = None if kv.context is None else kv.context @ rotation
    info = copy.deepcopy(kv.info)
    aligned = node_vectors(kv.index_to_key, kv.vectors @ rotation, context, info, kv.untrained, kv.minor_components)
    if kv.relation_vectors:
        warn("A turn parts the entities from their relations' vectors, so the result has none of those.")
    return set_degrees(set_types(aligned, types_of(kv)), degrees_of(kv))


def _check_span(kv: NodeVectors, shared: np.ndarray) -> None:
    """Outside the span of the shared rows, any turn would fit as well as any other."""
    if len(shared) >= kv.vector_size:
        return
    trained = trained_rows(kv)
    rows = unit_rows(kv.vectors[trained[:: max(len(trained) // _SAMPLE, 1)]])
    spanned = np.square(rows @ np.linalg.qr(kv.vectors[shared].T)[0]).sum() / max(np.square(rows).sum(), 1e-9)
    if spanned < _LEAST_SPANNED:
        raise ValueError(
            f"The two sets of vectors share {len(shared):,} nodes, which fix only {spanned:.0%} of the turn. "
            f"Embed graphs that have {kv.vector_size} nodes or more in common, or lower dim."
        )
