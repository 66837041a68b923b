"""What follows what: how often the target came soon after, or soon before, the source's latest items."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce.engine.sampling.histories import NO_ITEM, in_order, latest_items
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.links.candidates import Candidates
from nx_rnce.links.paths.lanes import LaneWalker, lane_steps
from nx_rnce.links.paths.pairs import DistinctPairs
from nx_rnce.links.paths.search import PathSearch
from nx_rnce.links.paths.steps import WeightedSteps
from nx_rnce.links.signals.signal import Column, Reason, Signal, strongest_nodes
from nx_rnce.links.signals.visitor_edges import latest_likes
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import CandidatePool, QueryBatch, Visitor

_HISTORY_LENGTH = 24
# Two items of a history are a transition if they are at most so far apart. Each item between them discounts it.
_MAX_GAP, _GAP_DISCOUNT = 6, 0.7
# An item keeps so many of its strongest transitions.
_MAX_DEGREE = 256
# With `recent_only`, only the latest third of a log is counted, but at least so many events.
_MIN_COUNTED_EVENTS = 100_000
# An item of a history counts so much less for each later item: only the last counts, the latest, or the recent.
_DECAYS = _LAST, _LATEST, _RECENT = 0.0, 0.6, 0.9

_FOLLOWS = "often follows the latest items"
_IS_IN_HISTORY = "is among the latest items"


class _Lane(NamedTuple):
    """A column: a sum over the source's history of the transitions between each item and the target."""

    name: str
    decay: float
    # The weights of three counts: the target came soon after the item, right after it, or soon before it.
    after: float = 0
    right_after: float = 0
    before: float = 0


_NORMALIZED_LANES = [
    _Lane("after the last", _LAST, after=1),
    _Lane("right after the last", _LAST, right_after=1),
    _Lane("before the last", _LAST, before=1),
    _Lane("after the latest", _LATEST, after=1),
    _Lane("right after the latest", _LATEST, right_after=1),
    _Lane("before the latest", _LATEST, before=1),
    _Lane("beside the recent", _RECENT, after=1, before=0.5),
]
# One more lane has the counts of the last one without dividing by popularity. It says how much the others rest on.
_LANES = [*_NORMALIZED_LANES, _NORMALIZED_LANES[-1]._replace(name="times beside the latest", decay=_LATEST)]
_AFTER, _BEFORE, _BESIDE, _RAW = 3, 5, 6, 7  # positions in `_LANES`


class _HistoryProfile(NamedTuple):
    latest: np.ndarray  # each source's items, the latest first, padded with NO_ITEM
    first_steps: WeightedSteps  # to those items, with each lane's decay
    search_steps: WeightedSteps


class Transitions(Signal):
    name = "transitions"
    is_reversible = False

    def __init__(self, snapshot: Snapshot, recent_only: bool = False) -> None:
        super().__init__(snapshot)
        events, node_count = in_order(snapshot.likes), len(snapshot.graph)
        self.graph_profile = _history_profile(latest_items(events, node_count, _HISTORY_LENGTH))
        if recent_only and len(events) > _MIN_COUNTED_EVENTS:
            later_events = snapshot.clock.ages(events) * snapshot.clock.scale.events
            events = events.take(later_events < max(len(events) / 3, _MIN_COUNTED_EVENTS))
        transitions = _transition_steps(events, node_count)
        self._walker = LaneWalker(transitions)
        self._search = PathSearch(_for_search(transitions, _BESIDE), np.ones(node_count), three_steps=False)
        self.columns = [Column(lane.name, _FOLLOWS, is_count=True, fixed_weight=0.3) for lane in _LANES]
        self.columns += [
            Column(f"own uses at {decay}", _IS_IN_HISTORY, is_count=True, fixed_weight=0.3) for decay in _DECAYS
        ]

    def visitor_profile(self, visitor: Visitor) -> _HistoryProfile:
        return _history_profile(latest_likes(visitor, _HISTORY_LENGTH))

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        profile = self.profile(batch)
        transitions = self._walker.sums(profile.first_steps, sources, targets).first_middle
        is_target = (profile.latest[sources] == targets[:, None]).astype(np.float32)
        weights_by_age = np.array(_DECAYS, np.float32) ** np.arange(_HISTORY_LENGTH, dtype=np.float32)[:, None]
        return np.hstack([transitions, is_target @ weights_by_age])

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        return [self._search.best(self.profile(batch).search_steps, batch.known, batch.rows, sizes, pool.allowed)]

    def baselines(self, values: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        return {"what follows the latest items": values[:, _AFTER] + values[:, _BEFORE] / 2}

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        """Name the items of the history that lead to the target most strongly."""
        latest = self.profile(batch).latest[batch.rows[0]]
        items = latest[latest != NO_ITEM]
        source_name, target_name = batch.names(target)
        history = f"the latest items of {source_name}"
        if evidence == _IS_IN_HISTORY:
            return Reason(f"{target_name} {'is' if target in items else 'is not'} among {history}", [])
        sums = self._walker.sums_by_first_step(items, np.ones((len(items), len(_LANES))), target).first_middle
        via = strongest_nodes(items, sums[:, _BESIDE] * _LATEST ** np.arange(len(items)), 3)
        return Reason(f"{target_name} {'follows' if via else 'never follows'} {history} in other histories", via)


def _history_profile(latest: np.ndarray) -> _HistoryProfile:
    sources, ages = np.nonzero(latest != NO_ITEM)
    weights = np.array([lane.decay for lane in _LANES]) ** ages[:, None]
    steps = lane_steps(len(latest), sources, latest[sources, ages], weights)
    return _HistoryProfile(latest, steps, _for_search(steps, _RAW))


def _for_search(steps: WeightedSteps, lane: int) -> WeightedSteps:
    """The steps with one lane's weights, which a search needs to be positive."""
    return steps._replace(weights=steps.weights[:, lane] + np.float32(1e-9))


def _transition_steps(events: EdgeTable, node_count: int) -> WeightedSteps:
    """Steps from each item to those that come near it in the histories, with a weight for each of `_LANES`."""
    after = right_after = _transition_counts(events, node_count, gap=1)
    for gap in range(2, _MAX_GAP + 1):
        after = after + _transition_counts(events, node_count, gap) * _GAP_DISCOUNT ** (gap - 1)
    matrices = [after.tocoo(), right_after.tocoo(), after.T.tocoo()]
    rows = np.concatenate([matrix.row for matrix in matrices])
    columns = np.concatenate([matrix.col for matrix in matrices])
    values = np.concatenate([matrix.data for matrix in matrices])
    matrix_numbers = np.repeat(np.arange(len(matrices)), [matrix.nnz for matrix in matrices])
    pairs = DistinctPairs.of(rows, columns)
    counts = pairs.sums([values * (matrix_numbers == number) for number in range(len(matrices))])

    weights = counts @ np.array([(lane.after, lane.right_after, lane.before) for lane in _LANES]).T
    popularity = np.bincount(events.targets, minlength=node_count)
    weights[:, :_RAW] *= (popularity[pairs.sources] ** -0.6 * popularity[pairs.targets] ** -0.2)[:, None]
    is_kept = pairs.strongest(weights[:, _BESIDE], _MAX_DEGREE)
    return pairs.steps(node_count, is_kept, weights[is_kept])


def _transition_counts(events: EdgeTable, node_count: int, gap: int) -> sp.csr_array:
    """How often the column's item came `gap` events after the row's. `events` are sorted by source and time."""
    starts = np.flatnonzero(events.sources[gap:] == events.sources[:-gap])
    earlier, later = events.targets[starts], events.targets[starts + gap]
    # Items with the same time have no order, so they count half each way.
    times = np.asarray(events.times)
    is_tied = times[starts] == times[starts + gap]
    cells = np.append(earlier, later[is_tied]), np.append(later, earlier[is_tied])
    weights = np.append(np.where(is_tied, 0.5, 1), np.full(is_tied.sum(), 0.5)).astype(np.float32)
    return sp.csr_array((weights, cells), shape=(node_count, node_count))
