"""Evidence from known members alone. Other nodes are never taken for non-members by these models, only by the blend."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from nx_rnce._core.linalg.dense import divisors, row_slices
from nx_rnce._core.linalg.principal import gram
from nx_rnce.labels.context import Context, total
from nx_rnce.labels.evidence import Evidence
from nx_rnce.labels.kinds import ALIKE, NEARBY, OWN_FEATURES, PLACE
from nx_rnce.labels.task import Task

_SPREADING_STEPS, _MOST_COMPARED, _SHARPNESS, _RIDGE = 25, 1000, 6.0, 3.0


def gather(context: Context, task: Task) -> Iterator[Evidence]:
    """Each model is linear in the members, or nearly, so all passes are made at once, a column for each."""
    seeds = np.hstack([task.indicators(hidden) for hidden in task.passes])
    seeds /= divisors(seeds.sum(axis=0))

    def evidence(name: str, table: np.ndarray, weight: float, plain: str = "") -> Evidence:
        """In standard deviations among the nodes that are not known to be members."""
        others = task.candidates & (seeds[:, 0] == 0)
        table = (table - table[others].mean(axis=0)) / (table[others].std(axis=0) + np.float32(1e-9))
        held_out, scores, members = table[task.rows, 1 + task.folds][:, None], table[:, :1].copy(), task.truth[:, 0]
        scores[task.rows[members]] = held_out[members]
        return Evidence({name: scores}, held_out, weight, (plain, held_out) if plain else None)

    spread = context.spread(seeds, _SPREADING_STEPS)
    yield evidence(NEARBY, np.log(spread + spread.mean(axis=0) / 10 + 1e-30), 0.3, "label spreading")
    yield evidence(NEARBY, np.sqrt(context.product(context.walk, seeds)), 0.0)
    vectors = context.vectors
    yield evidence(ALIKE, vectors @ (vectors.T @ seeds), 0.2, "cosine")
    yield evidence(ALIKE, _discriminant(context, vectors, seeds), 0.5)
    yield evidence(ALIKE, _log_density(context, seeds), 0.2)
    if parts := context.feature_parts:
        centred = seeds - task.candidates[:, None] / np.float32(task.candidates.sum())
        yield evidence(OWN_FEATURES, total(own @ (own.T @ centred) for own in parts), 0.1, plain="features alone")
        yield evidence(OWN_FEATURES, total(_discriminant(context, own, seeds) for own in context.feature_tables), 0.1)
    degrees = np.log1p(np.diff(context.adjacency.indptr), dtype=np.float32)[:, None].repeat(seeds.shape[1], axis=1)
    yield evidence(PLACE, degrees, 0.0, plain="degree")
    yield evidence(PLACE, -degrees, 0.0)


def _discriminant(context: Context, table: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Fisher's, between the members and all nodes. It discounts the directions in which any nodes differ."""
    mean = table.mean(axis=0, dtype=np.float64)
    covariance = gram(table, table, context.pool) / len(table) - np.outer(mean, mean)
    covariance += (_RIDGE * np.trace(covariance) / len(mean) + 1e-6) * np.eye(len(mean))
    return table @ np.linalg.solve(covariance, table.T @ seeds - mean[:, None]).astype(np.float32)


def _log_density(context: Context, seeds: np.ndarray) -> np.ndarray:
    """Of the members around each node's vector. Unlike their mean, it follows members that form several groups."""
    members = context.stream.child("members").generator().permutation(np.flatnonzero(seeds[:, 0]))[:_MOST_COMPARED]
    vectors, density = context.vectors, np.empty_like(seeds)

    def fill(some: slice) -> None:
        density[some] = np.exp(_SHARPNESS * (vectors[some] @ vectors[members].T - 1)) @ seeds[members]

    context.pool.for_each(fill, row_slices(len(vectors), len(members)))
    return np.log(density + 1e-12)


def shift_for_as_many_again(logits: np.ndarray, members: int) -> float:
    """What to add to the other nodes' logits for their chances to add up to the number of members.

    Nothing in the data says how many members are unknown. At most half of the others are taken to be.
    """
    wanted, reach = min(members, len(logits) / 2), np.abs(logits).max() + 50
    return brentq(lambda shift: expit(logits + shift).sum() - wanted, -reach, reach, xtol=1e-6)
