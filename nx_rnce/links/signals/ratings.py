"""Likes and dislikes: those between a pair's ends, those along its paths, and those that each end gave and received."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nx_rnce._core.runtime.messages import counted
from nx_rnce.engine.sampling.histories import in_order
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.links.paths.lanes import LaneWalker
from nx_rnce.links.paths.pairs import DistinctPairs, PairLookup, RowsByNode
from nx_rnce.links.paths.steps import WeightedSteps
from nx_rnce.links.signals.recency import by_direction, decays
from nx_rnce.links.signals.signal import Column, Reason, Signal, for_both_ends
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import QueryBatch, Visitor

# As shares of the log's events.
_HALF_LIVES = 0.01, 0.1
# Among a node's latest ratings, one counts so much less for each later one.
_DECAYS = 0.3, 0.7
# A walk leaves a node by at most so many pairs: those to the nodes with the most ratings.
_MAX_DEGREE = 128
# A lane for each pattern of a path's three steps: + is a like, - a dislike, and r the rating with its sign.
_PATTERNS = ["+++", "++-", "-++", "-+-", "+--", "--+", "+-+", "rrr"]
_FIRST, _MIDDLE, _LAST = range(3)
# A path of two steps skips the middle one, so these lanes have all its patterns.
_TWO_STEP_LANES = [0, 1, 2, 3, 7]

_PAIR = "ratings between the two"
_PATHS = "ratings along paths"
# The evidence about one end, by direction. Without directions, a user gives ratings and an item receives them.
_GIVEN, _RECEIVED = "ratings given by the {}", "ratings received by the {}"
_OF_END = "ratings of the {}"


class _RatingSums(NamedTuple):
    """Some sources' ratings, summed by pair and by source."""

    pairs: DistinctPairs
    pair_columns: np.ndarray
    traits: np.ndarray  # the columns about each source
    means: np.ndarray  # each pair's mean rating, in both directions together
    is_walked: np.ndarray  # flags for the pairs


class _RatingProfile(NamedTuple):
    pair_columns: PairLookup
    traits: np.ndarray
    first_steps: WeightedSteps


class Ratings(Signal):
    name = "ratings"

    @classmethod
    def settings_for(cls, snapshot: Snapshot, decays_with_age: bool = False) -> dict[str, Any] | None:
        """None unless the graph has ratings that differ."""
        log = snapshot.graph.log
        unit = 0.0 if log is None else log.rating_unit()
        return {"unit": unit, "decays_with_age": decays_with_age} if unit else None

    def __init__(self, snapshot: Snapshot, unit: float, decays_with_age: bool = False) -> None:
        """`unit` is a rating's mean distance from the neutral one."""
        super().__init__(snapshot)
        self._unit = unit
        self._directed = snapshot.graph.directed
        self._decays_with_age = decays_with_age
        self._half_lives = (np.inf, *_HALF_LIVES) if decays_with_age else (np.inf,)
        self._decays = _DECAYS if snapshot.has_times else ()
        self._two_step_lanes = [] if snapshot.is_bipartite else _TWO_STEP_LANES
        self._path_patterns = [_PATTERNS[lane][_FIRST] + _PATTERNS[lane][_LAST] for lane in self._two_step_lanes]
        self._path_patterns += _PATTERNS
        self.columns = self._columns()

        log, node_count = snapshot.log, len(snapshot.graph)
        rated = log.take(~np.isnan(np.asarray(log.ratings)) & (log.sources != log.targets))
        from_both_ends = rated.followed_by(rated.reversed())
        degrees = np.maximum(np.bincount(from_both_ends.sources, minlength=node_count), 1)
        self._damping = degrees.astype(np.float32) ** np.float32(-0.5)
        sums = self._sums(from_both_ends, np.arange(len(from_both_ends)) < len(rated), node_count)
        self.graph_profile = self._profile(sums)
        middle = self._steps(sums, sums.pairs.mutual(sums.is_walked), _MIDDLE)
        self._walker = LaneWalker(middle, self._steps(sums, sums.is_walked, _LAST))

    def _columns(self) -> list[Column]:
        """About the pair, about its paths, and about each end."""
        directions = ["given", "received"] if self._directed else ["given"]
        columns = []
        for direction, opposite in zip(directions, directions[::-1], strict=True):
            for name, weight in ("rating", 0.5), ("sign", 0.0):
                mirror = f"{name} {opposite} by the pair"
                columns.append(Column(f"{name} {direction} by the pair", _PAIR, mirror=mirror, fixed_weight=weight))
        for pattern in self._path_patterns:
            weight = -0.3 if pattern in ("-++", "++-") else 0.0
            mirror, is_count = f"paths {pattern[::-1]}", "r" not in pattern
            columns.append(Column(f"paths {pattern}", _PATHS, is_count, mirror, fixed_weight=weight))
        words = {"given": _GIVEN, "received": _RECEIVED} if self._directed else {"given": _OF_END}
        of_end = [
            Column(f"latest {direction} at {decay}", words[direction])
            for direction in directions
            for decay in self._decays
        ]
        for direction, evidence in words.items():
            for life in self._half_lives:
                of_end += [Column(f"{name} {direction} at {life}", evidence, True) for name in ("likes", "dislikes")]
                of_end += [Column(f"{name} {direction} at {life}", evidence) for name in ("mean", "share")]
        return columns + for_both_ends(of_end)

    def _sums(self, events: EdgeTable, is_given: np.ndarray, source_count: int) -> _RatingSums:
        """`events` has a row for each end that gave or received a rating, with that end as its source."""
        pairs = DistinctPairs.of(events.sources, events.targets)
        centred = (np.asarray(events.ratings) - events.neutral_rating) / self._unit
        # The offset makes a neutral rating a faint like.
        ratings = np.arcsinh(centred + 0.1 * ~events.dislikes())
        if self._decays_with_age:
            event_weights = decays(self.snapshot.clock.ages(events), self._half_lives)
        else:
            event_weights = [np.ones(len(events))]

        pair_columns, latest_traits, total_traits = [], [], []
        for is_counted in by_direction(is_given, self._directed):
            totals, counts = pairs.sums([ratings * is_counted, is_counted]).T
            pair_columns += [totals / np.maximum(counts, 1), np.sign(totals)]
            if self._decays:
                latest_traits += _latest_dislike_shares(events.take(is_counted), source_count)
            for weights in event_weights:
                total_traits += _rating_traits(events.sources, ratings, weights * is_counted, source_count)
        traits = np.column_stack(latest_traits + total_traits).astype(np.float32)

        totals, counts = pairs.sums([ratings, np.ones(len(events))]).T
        is_walked = pairs.strongest(-self._damping[pairs.targets], _MAX_DEGREE)
        return _RatingSums(pairs, np.column_stack(pair_columns), traits, totals / np.maximum(counts, 1), is_walked)

    def _profile(self, sums: _RatingSums) -> _RatingProfile:
        first_steps = self._steps(sums, sums.is_walked, _FIRST)
        return _RatingProfile(PairLookup(sums.pairs, sums.pair_columns), sums.traits, first_steps)

    def _steps(self, sums: _RatingSums, is_kept: np.ndarray, position: int) -> WeightedSteps:
        """Some of the pairs as the step at this `position` of each pattern."""
        ratings = sums.means[is_kept]
        by_symbol = {"+": np.maximum(ratings, 0), "-": np.maximum(-ratings, 0), "r": ratings}
        weights = np.column_stack([by_symbol[pattern[position]] for pattern in _PATTERNS])
        if position != _LAST:  # damp by the node that the step leads to
            weights *= self._damping[sums.pairs.targets[is_kept], None]
        return sums.pairs.steps(len(sums.traits), is_kept, weights)

    def visitor_profile(self, visitor: Visitor) -> _RatingProfile:
        history = visitor.history
        # An item without a rating counts as a typical like.
        ratings = np.full(len(history), np.nan) if history.ratings is None else history.ratings
        history = history.replace(ratings=np.nan_to_num(ratings, nan=history.neutral_rating + self._unit))
        return self._profile(self._sums(history, np.ones(len(history), bool), 1))

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        profile = self.profile(batch)
        _, two_steps, three_steps = self._walker.sums(profile.first_steps, sources, targets)
        paths = np.hstack([two_steps[:, self._two_step_lanes], three_steps])
        for column, pattern in enumerate(self._path_patterns):
            if "r" in pattern:  # it can be negative, so the ranker cannot take its logarithm
                paths[:, column] = np.arcsinh(10 * paths[:, column])
        of_ends = profile.traits[sources], self.graph_profile.traits[targets]
        return np.hstack([profile.pair_columns(sources, targets), paths, *of_ends])

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        source_name, target_name = batch.names(target)
        if evidence == _PATHS:
            return Reason(f"ratings along the paths between {source_name} and {target_name}", [])
        end = "target" if evidence.endswith("target") else "source"
        node, name = (target, target_name) if end == "target" else (int(batch.rows[0]), source_name)
        visitor = batch.visitor if end == "source" else None
        rows = visitor.history if visitor else self._log_by_node(node)
        is_given = rows.sources == node
        if evidence == _PAIR:
            partners = np.where(is_given, rows.targets, rows.sources)
            given, received = (tally(rows.take((partners == target) & flags)) for flags in (is_given, ~is_given))
            if not self._directed:
                return Reason(f"{tally(rows.take(partners == target))} between {source_name} and {target_name}", [])
            return Reason(f"{source_name} has given {target_name} {given}, and received {received} in return", [])
        if evidence == _GIVEN.format(end) or (self.snapshot.is_bipartite and end == "source"):
            return Reason(f"{name} has given {tally(rows.take(is_given))}", [])
        if evidence == _RECEIVED.format(end) or self.snapshot.is_bipartite:
            return Reason(f"{name} has received {tally(rows.take(~is_given))}", [])
        return Reason(f"the edges of {name} have {tally(rows)}", [])

    @cached_property
    def _log_by_node(self) -> RowsByNode:
        return RowsByNode(self.snapshot.log, len(self.snapshot.graph))


def tally(rows: EdgeTable) -> str:
    """Such as "3 likes and 1 dislike"."""
    dislikes = int(np.count_nonzero(rows.dislikes()))
    counts = {"like": len(rows) - dislikes, "dislike": dislikes}
    return " and ".join(counted(count, noun) for noun, count in counts.items() if count) or "no ratings"


def _rating_traits(sources: np.ndarray, ratings: np.ndarray, weights: np.ndarray, count: int) -> list[np.ndarray]:
    """For each source: its likes, its dislikes, and its smoothed mean rating and share of dislikes."""
    likes = np.bincount(sources, weights * (ratings > 0), count)
    dislikes = np.bincount(sources, weights * (ratings < 0), count)
    totals = np.bincount(sources, weights * ratings, count)
    return [likes, dislikes, totals / (likes + dislikes + 1), dislikes / (likes + dislikes + 1)]


def _latest_dislike_shares(events: EdgeTable, source_count: int) -> list[np.ndarray]:
    """For each of `_DECAYS`: the share of dislikes among each source's latest ratings, however long ago those were."""
    events = in_order(events)
    later_ratings = np.searchsorted(events.sources, events.sources, side="right") - 1 - np.arange(len(events))
    ages = np.minimum(later_ratings, 60)  # higher powers would become subnormal, which is slow
    return [
        (1 - decay) * np.bincount(events.sources, decay**ages * events.dislikes(), source_count) for decay in _DECAYS
    ]
