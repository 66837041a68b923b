"""One vector from a node's features and its place in the graph. docs/features.md gives the reasons."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors, row_slices, unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.principal import gram, leading_axes, times
from nx_rnce._core.linalg.products import diffuse, scaled
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.methods.features import trust
from nx_rnce.methods.features.encoding import Encoded, centre, encode, normalize

# Between these agreements, the features go from unrelated to the edges to fully related.
_RELATED = 0.02, 0.08
# The more ways a step can go, the fewer steps gather enough features.
_ENTROPIES, _DAMPINGS, _STEPS = (2.0, 3.0), (0.85, 0.73), 8
# A hub says less about its neighbours.
_HUB_POWER = 0.5
_GAIN_POWER, _LEAST_SHARE = 0.85, 0.02
# A node keeps this much of its features as they were, or it would lose those that its neighbours do not share.
_OWN = 0.1
# Beside related features, a node's structure counts up to this much, and half of that at so many edges.
_STRUCTURE, _HALF_AT = 1.1, 8
# Beside features that agree neither with the edges nor with each other, it always counts this much.
_BESIDE_NOISE = 4.0
# Features show meaning from these coherences on, or by being this far related to the edges.
_COHERENT, _MEANINGFUL = (0.005, 0.02), 1 / 3
# Beside unrelated ones that hold together, it counts by how well a node's edges tell its place.
_UNRELATED_STRUCTURE, _PREDICTABLE = (0.3, 2.5), (0.6, 0.72)
# Every so many of a node's edges are another chance to tell it.
_EDGES_A_CHANCE, _MOST_CHANCES = 7, 6


def fuse(
    graph: CSRGraph,
    structure: np.ndarray,
    step_entropy: float,
    pool: ThreadPool,
    generator: np.random.Generator,
    heterophily: float = 0.0,
) -> tuple[np.ndarray, dict[str, Any]]:
    """Put the graph's features into `structure`, whose rows have length 1 before and after.

    `heterophily` says, from 0 to 1, how clearly the edges join unlike nodes.
    Returns flags for the nodes that have features, and the evidence by which they were weighed.
    """
    matrix = without_loops(measures.symmetric_matrix(graph))
    predictability, degrees = trust.edge_predictability(matrix, pool, generator), np.diff(matrix.indptr)
    features = encode(graph, structure.shape[1], pool, generator)
    agreement, coverage = trust.agreement(matrix, features, pool), float(features.present[degrees > 0].mean())

    related = _ramp(max(agreement.one_step or 0, agreement.two_steps))
    damping = float(np.interp(step_entropy, _ENTROPIES, _DAMPINGS))
    damping *= _ramp(agreement.two_steps if agreement.one_step is None else agreement.one_step)
    if_related = _STRUCTURE * degrees / (degrees + _HALF_AT) / max(coverage, 0.1)
    told = max(_told_by_edges(predictability, degrees[degrees > 0].mean()), heterophily)
    meaning = max(float(np.interp(features.coherence, _COHERENT, (0, 1))), min(related / _MEANINGFUL, 1))
    if_unrelated = _if_unrelated(told, meaning, coverage)
    weights = if_related**related * if_unrelated ** (1 - related)
    if related:
        _denoise(matrix, features, agreement, _GAIN_POWER * related, damping, pool)
    structure[degrees == 0] = 0
    # Beside unrelated features the structure keeps its mean, as it does without any.
    centre(structure, degrees > 0, related)
    structure *= weights.astype(np.float32)[:, None]
    _join(structure, features.table.values, pool)
    evidence = {
        "feature_share": float(np.mean(1 / (1 + weights[degrees > 0] ** 2))),
        "smoothing": damping,
        "agreement_one_step": agreement.one_step,
        "agreement_two_steps": agreement.two_steps,
        "coherence": features.coherence,
        "edge_predictability": predictability,
        "coverage": coverage,
    }
    return features.present, {name: value and round(value, 3) for name, value in evidence.items()}


def without_loops(matrix: sp.csr_array) -> sp.csr_array:
    loops = matrix.diagonal()
    return sp.csr_array(matrix - sp.diags_array(loops, dtype=np.float32)) if loops.any() else matrix


def _ramp(agreement: float) -> float:
    return float(np.interp(agreement, _RELATED, (0, 1)))


def _told_by_edges(predictability: float | None, degree: float) -> float:
    """How surely a node's edges tell its place, from 0 to 1. Edges that are too few to test are trusted."""
    chances = float(np.clip(degree / _EDGES_A_CHANCE, 1, _MOST_CHANCES))
    return 1.0 if predictability is None else 1 - (1 - predictability) ** chances


def _if_unrelated(told: float, meaning: float, coverage: float) -> float:
    """The structure's weight. To outweigh it, features need a sign of `meaning`, and the edges must lack one."""
    # Features that few nodes have cannot stand in for the edges.
    beside_meaning = np.exp(np.interp(told if coverage > 0.5 else 1, _PREDICTABLE, np.log(_UNRELATED_STRUCTURE)))
    return float(beside_meaning**meaning * _BESIDE_NOISE ** (1 - meaning))


def _denoise(
    matrix: sp.csr_array, features: Encoded, agreement: trust.Agreement, power: float, damping: float, pool: ThreadPool
) -> None:
    """Stretch the directions that nearby nodes share, and mix each node's features with theirs."""
    own, shared = features.table.values, PaddedMatrix(*features.table.values.shape)
    left, gains, _ = np.linalg.svd(agreement.directions * np.maximum(agreement.shares, _LEAST_SHARE) ** power)
    # The symmetric form of that map, which leaves each direction in its place.
    normalize(times(own, left * gains @ left.T, pool, out=shared.values), features.present)
    if damping:
        _mix_with_neighbours(matrix, shared, damping, pool)
        normalize(shared.values, features.present)
    own *= _OWN
    own += shared.values
    normalize(own, features.present)


def _mix_with_neighbours(matrix: sp.csr_array, table: PaddedMatrix, damping: float, pool: ThreadPool) -> None:
    """Personalized PageRank in which a node is one of its own neighbours, so that a leaf is no copy of its hub."""
    degrees = np.maximum(np.diff(matrix.indptr), 1)
    say = degrees**-_HUB_POWER
    weighted = scaled(matrix, np.ones(len(say)), say)
    others, itself = weighted.sum(axis=1), say * matrix.sum(axis=1) / degrees
    # A lower damping has the same limit as the loop would, and reaches it sooner.
    diffuse(weighted, table, damping * others / divisors(others + (1 - damping) * itself), _STEPS, pool)


def _join(structure: np.ndarray, features: np.ndarray, pool: ThreadPool) -> None:
    """Replace `structure` by the principal components of both side by side, as unit rows."""
    across = gram(structure, features, pool)
    covariance = np.block([[gram(structure, structure, pool), across], [across.T, gram(features, features, pool)]])
    dim = structure.shape[1]
    axes = leading_axes(covariance, dim)[1].astype(np.float32)

    def project(rows: slice) -> None:
        structure[rows] = unit_rows(structure[rows] @ axes[:dim] + features[rows] @ axes[dim:])

    pool.for_each(project, row_slices(*structure.shape))
