"""Joins each node's features with the vector that the edges gave it, its structure. See docs/features.md.

Features are *related* to the edges as far as nearby nodes share them. Related features are denoised over the graph.
The structure then gets a weight, and the result is the principal components of both side by side.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors, row_slices, unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.principal import gram, leading_axes, times
from nx_rnce._core.linalg.products import diffuse, scaled, without_loops
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.methods.features import trust
from nx_rnce.methods.features.encoding import EncodedFeatures, encode, normalize_rows

# Between these agreements, the features go from unrelated to the edges to fully related.
_AGREEMENT_RANGE = 0.02, 0.08

# Denoising. The denser the graph (the higher its step entropy), the lower the damping.
_ENTROPY_RANGE = 2.0, 3.0
_DAMPING_RANGE = 0.85, 0.73
_SMOOTHING_STEPS = 8
_HUB_DISCOUNT = 0.5  # a neighbour's weight is divided by this power of its degree
_STRETCH_POWER = 0.85  # at 1, vectors for links recall about a point less
_MIN_STRENGTH = 0.02
# The original features are added with this weight, to keep what a node does not share with its neighbours.
_ORIGINAL_WEIGHT = 0.1

# The structure's weight, where that of the features is 1. Beside related features it grows with the node's degree.
_MAX_WEIGHT_IF_RELATED = 1.5
_DEGREE_AT_HALF_WEIGHT = 8
_MIN_COVERAGE = 0.1
# Beside unrelated features that are coherent, it grows with the edges' predictability.
_PREDICTABILITY_RANGE = 0.6, 0.72
_WEIGHT_RANGE_IF_COHERENT = 0.3, 2.5
_EDGES_PER_TRIAL = 7
_MAX_TRIALS = 6
# Beside noise it is fixed. Features are not noise if they are coherent, or at least this far related.
_WEIGHT_IF_NOISE = 4.0
_COHERENCE_RANGE = 0.005, 0.02
_RELATED_ENOUGH = 1 / 3


def fuse(
    graph: CSRGraph,
    structure: np.ndarray,
    step_entropy: float,
    pool: ThreadPool,
    generator: np.random.Generator,
    heterophily: float = 0.0,
) -> tuple[np.ndarray, dict[str, Any]]:
    """Join the graph's features into `structure`, in place. Its rows have length 1 before and after.

    `heterophily` says, from 0 to 1, how clearly the edges join unlike nodes.
    Returns flags for the nodes that have features, and the entries of `kv.info["trust"]`.
    """
    adjacency = without_loops(measures.symmetric_matrix(graph))
    degrees = np.diff(adjacency.indptr)
    has_edges = degrees > 0
    predictability = trust.edge_predictability(adjacency, pool, generator)
    features = encode(graph, structure.shape[1], pool, generator)
    agreement = trust.agreement(adjacency, features, pool)
    coverage = float(features.present[has_edges].mean())

    related = _relatedness(max(agreement.one_step or 0, agreement.two_steps))
    damping = _damping(agreement, step_entropy)
    if related:
        _denoise(adjacency, features, agreement, related, damping, pool)

    if_related = _MAX_WEIGHT_IF_RELATED * degrees / (degrees + _DEGREE_AT_HALF_WEIGHT) / max(coverage, _MIN_COVERAGE)
    edge_quality = max(_edge_quality(predictability, degrees[has_edges].mean()), heterophily)
    if_unrelated = _weight_if_unrelated(edge_quality, features.coherence, related, coverage)
    weights = if_related**related * if_unrelated ** (1 - related)

    structure[~has_edges] = 0
    structure *= weights.astype(np.float32)[:, None]
    _replace_by_joint_components(structure, features.table.values, pool)
    findings = {
        "feature_share": float(np.mean(1 / (1 + weights[has_edges] ** 2))),
        "smoothing": damping,
        "agreement_one_step": agreement.one_step,
        "agreement_two_steps": agreement.two_steps,
        "coherence": features.coherence,
        "edge_predictability": predictability,
        "coverage": coverage,
    }
    return features.present, {name: None if value is None else round(value, 3) for name, value in findings.items()}


def _relatedness(agreement: float) -> float:
    """Map an agreement to 0 for features that are unrelated to the edges, and up to 1 for fully related ones."""
    return float(np.interp(agreement, _AGREEMENT_RANGE, (0, 1)))


def _damping(agreement: trust.FeatureAgreement, step_entropy: float) -> float:
    """Choose how far to smooth the features: not at all if neighbours do not share them."""
    # Where only one side of a bipartite graph has features, the nearest nodes that have any are two steps away.
    nearest_agreement = agreement.two_steps if agreement.one_step is None else agreement.one_step
    return float(np.interp(step_entropy, _ENTROPY_RANGE, _DAMPING_RANGE)) * _relatedness(nearest_agreement)


def _edge_quality(predictability: float | None, mean_degree: float) -> float:
    """Estimate how surely a node's edges place it, from 0 to 1. Edges that are too few to test are trusted."""
    if predictability is None:
        return 1.0
    # Many edges that are each hard to predict still place a node: every few of them count as an independent trial.
    trials = float(np.clip(mean_degree / _EDGES_PER_TRIAL, 1, _MAX_TRIALS))
    return 1 - (1 - predictability) ** trials


def _weight_if_unrelated(edge_quality: float, coherence: float, related: float, coverage: float) -> float:
    """Weigh the structure beside unrelated features. They lead only if they are not noise and the edges are poor."""
    # Features that most nodes lack cannot replace the edges.
    if coverage <= 0.5:
        edge_quality = 1
    if_coherent = np.exp(np.interp(edge_quality, _PREDICTABILITY_RANGE, np.log(_WEIGHT_RANGE_IF_COHERENT)))
    not_noise = max(float(np.interp(coherence, _COHERENCE_RANGE, (0, 1))), min(related / _RELATED_ENOUGH, 1))
    return float(if_coherent**not_noise * _WEIGHT_IF_NOISE ** (1 - not_noise))


def _denoise(
    adjacency: sp.csr_array,
    features: EncodedFeatures,
    agreement: trust.FeatureAgreement,
    related: float,
    damping: float,
    pool: ThreadPool,
) -> None:
    """Stretch the directions that nearby nodes share, and smooth the result over the edges, in place."""
    original = features.table.values
    denoised = PaddedMatrix(*original.shape)
    stretches = np.maximum(agreement.strengths, _MIN_STRENGTH) ** (_STRETCH_POWER * related)
    # The symmetric form of the map stretches without rotating, so that the result can be added to the original.
    axes, gains, _ = np.linalg.svd(agreement.directions * stretches)
    times(original, axes * gains @ axes.T, pool, out=denoised.values)
    normalize_rows(denoised.values, features.present)
    if damping:
        _mix_with_neighbours(adjacency, denoised, damping, pool)
        normalize_rows(denoised.values, features.present)
    original *= _ORIGINAL_WEIGHT
    original += denoised.values
    normalize_rows(original, features.present)


def _mix_with_neighbours(adjacency: sp.csr_array, table: PaddedMatrix, damping: float, pool: ThreadPool) -> None:
    """Smooth by personalized PageRank with a self-loop at each node, so that a leaf is not a copy of its hub."""
    degrees = np.maximum(np.diff(adjacency.indptr), 1)
    discounts = degrees**-_HUB_DISCOUNT
    discounted = scaled(adjacency, np.ones(len(degrees)), discounts)
    edge_weights = discounted.sum(axis=1)
    loop_weights = discounts * adjacency.sum(axis=1) / degrees
    # A lower damping has the same fixed point as the loop would give, and reaches it sooner.
    dampings = damping * edge_weights / divisors(edge_weights + (1 - damping) * loop_weights)
    diffuse(discounted, table, dampings, _SMOOTHING_STEPS, pool)


def _replace_by_joint_components(structure: np.ndarray, features: np.ndarray, pool: ThreadPool) -> None:
    """Replace `structure` by the principal components of both tables side by side, as unit rows."""
    across = gram(structure, features, pool)
    covariance = np.block([[gram(structure, structure, pool), across], [across.T, gram(features, features, pool)]])
    dim = structure.shape[1]
    axes = leading_axes(covariance, dim)[1].astype(np.float32)

    def project(rows: slice) -> None:
        structure[rows] = unit_rows(structure[rows] @ axes[:dim] + features[rows] @ axes[dim:])

    pool.for_each(project, row_slices(*structure.shape))
