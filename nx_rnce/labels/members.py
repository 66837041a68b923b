"""The models for known members with no known non-members. Only the blend treats other nodes as negative examples."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from nx_rnce._core.linalg.dense import divisors, row_slices
from nx_rnce._core.linalg.principal import mean_and_covariance
from nx_rnce._core.linalg.ridge import solve_ridge
from nx_rnce.labels.evidence_kinds import LABELS_NEARBY, NODE_FEATURES, PLACE, SIMILAR_VECTORS
from nx_rnce.labels.models import ModelScores
from nx_rnce.labels.node_inputs import NodeInputs
from nx_rnce.labels.task import LabelTask

_SPREADING_STEPS = 25
_DISCRIMINANT_PENALTY = 3.0  # in units of the mean variance
_MAX_DENSITY_MEMBERS = 1000
_DENSITY_SHARPNESS = 6.0


def fit_member_models(inputs: NodeInputs, task: LabelTask) -> Iterator[ModelScores]:
    """Fit the models that rank nodes by their closeness to the members, one after another.

    Each model makes all of `task.hold_outs` at once. Its `seeds` have a column for each, which shares out a weight
    of 1 among the visible members. Its scores have the same columns. The numbers below are prior weights.
    """
    seeds = np.hstack([task.indicators(hidden) for hidden in task.hold_outs])
    seeds /= divisors(seeds.sum(axis=0))
    is_member = task.truth[:, 0]
    unlabelled = _flag_unlabelled(task)

    def model(evidence: str, table: np.ndarray, prior_weight: float, baseline: str = "") -> ModelScores:
        """Standardize the scores among the unlabelled nodes, and give each example those of its fold."""
        table = (table - table[unlabelled].mean(axis=0)) / (table[unlabelled].std(axis=0) + np.float32(1e-9))
        held_out = table[task.rows, 1 + task.folds][:, None]
        scores = table[:, :1].copy()
        scores[task.rows[is_member]] = held_out[is_member]
        return ModelScores({evidence: scores}, held_out, prior_weight, {baseline: held_out} if baseline else {})

    spread = inputs.spread(seeds, _SPREADING_STEPS)
    yield model(LABELS_NEARBY, np.log(spread + spread.mean(axis=0) / 10 + 1e-30), 0.3, baseline="label spreading")

    vectors = inputs.vectors
    yield model(SIMILAR_VECTORS, vectors @ (vectors.T @ seeds), 0.2, baseline="cosine")
    yield model(SIMILAR_VECTORS, _discriminant(inputs, vectors, seeds), 0.5)
    yield model(SIMILAR_VECTORS, _log_density(inputs, seeds), 0.2)

    if inputs.feature_matrices:
        centred_seeds = seeds - task.candidates[:, None] / np.float32(task.candidates.sum())
        similarities = [matrix @ (matrix.T @ centred_seeds) for matrix in inputs.feature_matrices]
        yield model(NODE_FEATURES, np.sum(similarities, axis=0), 0.1, baseline="features alone")
        discriminants = [_discriminant(inputs, table, seeds) for table in inputs.feature_tables]
        yield model(NODE_FEATURES, np.sum(discriminants, axis=0), 0.1)

    # The blend has no negative weights, so the degree comes with both signs.
    log_degrees = np.log1p(inputs.degrees, dtype=np.float32)[:, None].repeat(seeds.shape[1], axis=1)
    yield model(PLACE, log_degrees, 0.0, baseline="degree")
    yield model(PLACE, -log_degrees, 0.0)


def shift_to_expected_members(contributions: dict[str, np.ndarray], intercepts: np.ndarray, task: LabelTask) -> float:
    """Find the shift of the logits at which the unlabelled nodes' probabilities add up to the number of known members.

    The data cannot say how many members are unknown. At most half of the unlabelled nodes are taken to be members.
    """
    unlabelled = _flag_unlabelled(task)
    logits = np.tile(intercepts, (unlabelled.sum(), 1))
    for scores in contributions.values():
        logits += scores[unlabelled]
    expected = min(task.truth.sum(), len(logits) / 2)
    bound = np.abs(logits).max() + 50
    return brentq(lambda shift: expit(logits + shift).sum() - expected, -bound, bound, xtol=1e-6)


def _flag_unlabelled(task: LabelTask) -> np.ndarray:
    """Flag the nodes that could be members, and are not known to be."""
    flags = task.candidates.copy()
    flags[task.rows[task.truth[:, 0]]] = False
    return flags


def _discriminant(inputs: NodeInputs, table: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Score by Fisher's linear discriminant between the members and all nodes."""
    mean, covariance = mean_and_covariance(table, inputs.pool)
    penalty = _DISCRIMINANT_PENALTY * np.trace(covariance) / len(mean) + 1e-6
    return table @ solve_ridge(covariance, table.T @ seeds - mean[:, None], penalty).astype(np.float32)


def _log_density(inputs: NodeInputs, seeds: np.ndarray) -> np.ndarray:
    """Score by a kernel density estimate of the members' vectors, which can follow members in several clusters."""
    generator = inputs.stream.child("members").generator()
    members = generator.permutation(np.flatnonzero(seeds[:, 0]))[:_MAX_DENSITY_MEMBERS]
    vectors = inputs.vectors
    density = np.empty_like(seeds)

    def fill(rows: slice) -> None:
        density[rows] = np.exp(_DENSITY_SHARPNESS * (vectors[rows] @ vectors[members].T - 1)) @ seeds[members]

    inputs.pool.for_each(fill, row_slices(len(vectors), len(members)))
    return np.log(density + 1e-12)
