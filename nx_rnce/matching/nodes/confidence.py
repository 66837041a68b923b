"""How far a matching's beliefs can be trusted. They support each other, and so are too sure in several ways."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.special import logit

from nx_rnce._core.runtime.messages import warn
from nx_rnce.matching.nodes.beliefs import NONE
from nx_rnce.matching.nodes.rounds import Matching, Trial
from nx_rnce.matching.nodes.sides import Side
from nx_rnce.validation.calibration import calibrate

_LEAST_CHANCE = 1e-4
# Pairs that no kept edges join to a known pair keep at least this share of their probability.
MIN_ISLAND_TRUST = 0.3
_MIN_WEIGHT_CORRELATION = 0.5


def kept_and_mapped(sides: tuple[Side, Side], matching: Matching) -> tuple[sp.csr_array, sp.csr_array]:
    """The first graph's edges that the matching keeps, and the second's edges between partners, by the first's rows."""
    first, second = sides
    rows = np.flatnonzero(matching.partners != NONE)
    pairs = sp.csr_array((np.ones(len(rows), np.float32), (rows, matching.partners[rows])), (len(first), len(second)))
    mapped = pairs @ second.adjacency @ pairs.T
    return first.adjacency.multiply(mapped), mapped


def are_anchored(sides: tuple[Side, Side], matching: Matching, anchors: np.ndarray, at_least: int = 1) -> np.ndarray:
    """Flag the rows that kept edges join to `at_least` of the rows `anchors`. The others form *islands*."""
    components = connected_components(kept_and_mapped(sides, matching)[0], directed=False)[1]
    return np.bincount(components[anchors], minlength=len(components))[components] >= at_least


def calibrated(sides: tuple[Side, Side], matching: Matching, known: np.ndarray, trials: list[Trial]) -> Matching:
    """With probabilities by how often the trials were right about their hidden pairs, on islands and elsewhere."""
    chances = np.concatenate([trial.matching.probabilities[trial.hidden[:, 0]] for trial in trials])
    is_right = np.concatenate([trial.matching.partners[trial.hidden[:, 0]] == trial.hidden[:, 1] for trial in trials])
    if not is_right.any():
        warn(
            "No known pair could be found again when it was hidden, so no match is trusted. The graphs may be "
            "unrelated, or the pairs wrong: each must have the first graph's node first."
        )
        return matching._replace(probabilities=matching.probabilities / len(is_right))
    calibration = calibrate(_log_odds(chances), is_right)
    probabilities = calibration.probabilities(_log_odds(matching.probabilities))
    # Two unrelated parts can have the same shape in places. Only hidden pairs can show that islands are matched well.
    on_island = ~np.concatenate(
        [are_anchored(sides, trial.matching, trial.known[:, 0])[trial.hidden[:, 0]] for trial in trials]
    )
    trust = is_right[on_island].sum() / (calibration.probabilities(_log_odds(chances[on_island])).sum() + 1)
    probabilities[~are_anchored(sides, matching, known[:, 0])] *= np.clip(trust, MIN_ISLAND_TRUST, 1)
    return matching._replace(probabilities=probabilities)


def _log_odds(chances: np.ndarray) -> np.ndarray:
    return logit(np.clip(chances, _LEAST_CHANCE, 1 - _LEAST_CHANCE))


def shared_among_equals(sides: tuple[Side, Side], matching: Matching, known: np.ndarray) -> Matching:
    """In a symmetric graph the rounds settle on one mirror image, and grow sure of it. So cap each probability."""
    first, second = sides
    by_weight = _weights_agree(sides, matching)
    in_second = second.equals(known[:, 1], by_weight)[matching.partners]
    caps = 1 / np.maximum(first.equals(known[:, 0], by_weight), in_second)
    return matching._replace(probabilities=np.minimum(matching.probabilities, caps))


def _weights_agree(sides: tuple[Side, Side], matching: Matching) -> bool:
    """Whether the kept edges have like weights in both graphs. Otherwise weights tell no nodes apart."""
    ends = kept_and_mapped(sides, matching)[0].nonzero()
    if len(ends[0]) == 0:
        return False
    logs = np.log([sides[0].weights[ends], sides[1].weights[tuple(matching.partners[end] for end in ends)]])
    return bool(np.ptp(logs, axis=1).all() and np.corrcoef(logs)[0, 1] > _MIN_WEIGHT_CORRELATION)
