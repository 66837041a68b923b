"""The models for known members with no known non-members. Only the blend treats other nodes as negative examples."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from nx_rnce._core.linalg.dense import divisors, row_slices
from nx_rnce._core.linalg.principal import mean_and_covariance
from nx_rnce._core.linalg.ridge import solve_ridge
from nx_rnce.labels.evidence_kinds import LABELS_NEARBY, NODE_FEATURES, PLACE, SIMILAR_VECTORS
from nx_rnce.labels.models.model import Model
from nx_rnce.labels.task import HiddenFolds, LabelTask

_SPREADING_STEPS = 25
_DISCRIMINANT_PENALTY = 3.0  # in units of the mean variance
_MAX_DENSITY_MEMBERS = 1000
_DENSITY_SHARPNESS = 6.0


class _Closeness(Model):
    """It ranks nodes by their closeness to the members. Its scores are standardized among the unlabelled nodes."""

    kind = SIMILAR_VECTORS

    @property
    def evidence_kinds(self) -> list[str]:
        return [self.kind]

    def closeness(self, seeds: np.ndarray) -> list[np.ndarray]:
        """For each kind of evidence, a table like `seeds`, each of whose columns shares out 1 among some members."""
        raise NotImplementedError

    def fit(self) -> None:
        task = self.task
        tables = self._tables(task.hold_outs)
        of_unlabelled = tables[:, _flag_unlabelled(task)]
        means, deviation = of_unlabelled.mean(axis=1), of_unlabelled.sum(axis=0).std(axis=0) + np.float32(1e-9)
        self.parameters = {"means": means[:, 0], "deviation": float(deviation[0])}
        columns = 1 + task.folds
        self.held_out = ((tables[:, task.rows, columns] - means[:, columns]) / deviation[columns])[:, :, None]

    def scores(self) -> np.ndarray:
        return (self._tables([()]) - self.parameters["means"][:, None, None]) / self.parameters["deviation"]

    def _tables(self, hold_outs: list[HiddenFolds]) -> np.ndarray:
        seeds = np.hstack([self.task.by_node(self.task.truth, hidden) for hidden in hold_outs])
        seeds /= divisors(seeds.sum(axis=0))
        return np.array(self.closeness(seeds), np.float32)

    def _discriminant(self, table: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """Score by Fisher's linear discriminant between the members and all nodes."""
        mean, covariance = mean_and_covariance(table, self.inputs.pool)
        penalty = _DISCRIMINANT_PENALTY * np.trace(covariance) / len(mean) + 1e-6
        return table @ solve_ridge(covariance, table.T @ seeds - mean[:, None], penalty).astype(np.float32)


class MemberSpreading(_Closeness):
    name = "member spreading"
    baseline = "label spreading"
    kind = LABELS_NEARBY

    def closeness(self, seeds: np.ndarray) -> list[np.ndarray]:
        spread = self.inputs.spread(seeds, _SPREADING_STEPS)
        return [np.log(spread + spread.mean(axis=0) / 10 + 1e-30)]


class SharedNeighbours(_Closeness):
    """How enriched in members its neighbours' neighbours are. Spreading passes little through a hub."""

    name = "shared neighbours"
    kind = LABELS_NEARBY

    def closeness(self, seeds: np.ndarray) -> list[np.ndarray]:
        inputs, candidates = self.inputs, self.task.candidates.astype(np.float32)
        edges, members = (inputs.adjacency > 0).astype(np.float32), (seeds > 0).astype(np.float32)
        expected = np.outer(edges @ candidates, members.sum(axis=0) / candidates.sum())
        log_ratios = np.log((edges @ members + 1) / (expected + 1))
        return [edges @ np.maximum(log_ratios, 0) ** 2 / np.sqrt(divisors(inputs.degrees))[:, None]]


class Cosine(_Closeness):
    name = baseline = "cosine"

    def closeness(self, seeds: np.ndarray) -> list[np.ndarray]:
        return [self.inputs.vectors @ (self.inputs.vectors.T @ seeds)]


class VectorDiscriminant(_Closeness):
    name = "vector discriminant"

    def closeness(self, seeds: np.ndarray) -> list[np.ndarray]:
        return [self._discriminant(self.inputs.vectors, seeds)]


class Density(_Closeness):
    """A kernel density estimate of the members' vectors, which can follow members in several clusters."""

    name = "density"

    def closeness(self, seeds: np.ndarray) -> list[np.ndarray]:
        generator = self.inputs.stream.child("members").generator()
        members = generator.permutation(np.flatnonzero(seeds[:, 0]))[:_MAX_DENSITY_MEMBERS]
        vectors = self.inputs.vectors
        density = np.empty_like(seeds)

        def fill(rows: slice) -> None:
            density[rows] = np.exp(_DENSITY_SHARPNESS * (vectors[rows] @ vectors[members].T - 1)) @ seeds[members]

        self.inputs.pool.for_each(fill, row_slices(len(vectors), len(members)))
        return [np.log(density + 1e-12)]


class _ByFeatures(_Closeness):
    kind = NODE_FEATURES

    @property
    def applies(self) -> bool:
        return bool(self.inputs.feature_matrices)


class FeatureSimilarity(_ByFeatures):
    name = "feature similarity"
    baseline = "features alone"

    def closeness(self, seeds: np.ndarray) -> list[np.ndarray]:
        centred_seeds = seeds - self.task.candidates[:, None] / np.float32(self.task.candidates.sum())
        return [np.sum([matrix @ (matrix.T @ centred_seeds) for matrix in self.inputs.feature_matrices], axis=0)]


class FeatureDiscriminant(_ByFeatures):
    name = "feature discriminant"

    def closeness(self, seeds: np.ndarray) -> list[np.ndarray]:
        return [np.sum([self._discriminant(table, seeds) for table in self.inputs.feature_tables], axis=0)]


class ActivityDiscriminant(_Closeness):
    name = "activity discriminant"

    @property
    def applies(self) -> bool:
        return bool(self.inputs.activity)

    @property
    def evidence_kinds(self) -> list[str]:
        return list(self.inputs.activity)

    def closeness(self, seeds: np.ndarray) -> list[np.ndarray]:
        # Nodes of other types have other activity, and are not what the members stand out from.
        is_candidate = self.task.candidates[:, None]
        tables = [
            (table - table.mean(axis=0, where=is_candidate)) * is_candidate for table in self.inputs.activity.values()
        ]
        return [self._discriminant(table, seeds) for table in tables]


class HighDegree(_Closeness):
    name = baseline = "degree"
    kind = PLACE

    def closeness(self, seeds: np.ndarray) -> list[np.ndarray]:
        return [np.log1p(self.inputs.degrees, dtype=np.float32)[:, None].repeat(seeds.shape[1], axis=1)]


class LowDegree(_Closeness):
    """The blend has no negative weights, so the degree comes with both signs."""

    name = "low degree"
    kind = PLACE

    def closeness(self, seeds: np.ndarray) -> list[np.ndarray]:
        return [-np.log1p(self.inputs.degrees, dtype=np.float32)[:, None].repeat(seeds.shape[1], axis=1)]


def shift_to_expected_members(logits_of: Callable[[np.ndarray], np.ndarray], task: LabelTask) -> float:
    """Find the shift of the logits at which the unlabelled nodes' probabilities add up to the number of known members.

    The data cannot say how many members are unknown. At most half of the unlabelled nodes are taken to be members.
    """
    logits = logits_of(np.flatnonzero(_flag_unlabelled(task)))
    expected = min(task.truth.sum(), len(logits) / 2)
    bound = np.abs(logits).max() + 50
    return brentq(lambda shift: expit(logits + shift).sum() - expected, -bound, bound, xtol=1e-6)


def _flag_unlabelled(task: LabelTask) -> np.ndarray:
    """Flag the nodes that could be members, and are not known to be."""
    flags = task.candidates.copy()
    flags[task.rows[task.truth[:, 0]]] = False
    return flags
