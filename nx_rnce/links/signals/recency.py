"""What happened lately: the activity of a pair, of the paths between its ends, and of each end.

An event's age is the share of the log's events that came after it. Activity is a count of events that decay with age.
For a horizon that is a duration, each end also has its activity by the clock.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.messages import counted
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.links.candidates import Candidates, most_popular
from nx_rnce.links.durations import time_ago
from nx_rnce.links.paths.lanes import LaneWalker
from nx_rnce.links.paths.pairs import DistinctPairs, PairLookup, RowsByNode
from nx_rnce.links.paths.search import PathSearch
from nx_rnce.links.paths.steps import WeightedSteps
from nx_rnce.links.signals.signal import Column, Reason, Signal, for_both_ends, strongest_nodes
from nx_rnce.links.signals.visitor_edges import liked_events
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import CandidatePool, QueryBatch, Visitor
from nx_rnce.validation.ranking_metrics import entries

_HALF_LIVES = 0.002, 0.01, 0.05, 0.25
_HALF_LIVES_AND_TOTAL = *_HALF_LIVES, np.inf
_HALF_LIVES_IN_HORIZONS = 0.25, 1.0
_MAX_HORIZONS_AGO = 30.0
# The position of the half-life that finds candidates and serves the plain methods.
_MAIN = 2
# The age of an event that never happened, and what is added to an age before its logarithm is taken.
_AGE_OF_NEVER, _AGE_OFFSET = 3.0, 1e-4
# A walk leaves a node by at most so many of its most active pairs.
_MAX_DEGREE = 96
# Added to a node's activity before a walk is divided by it, so that a node that has long been idle passes nothing on.
_BASE_ACTIVITY = 0.02

_PAIR = "earlier events of this pair"
_REVERSE_PAIR = "events the other way"
_PATHS = "recent paths"
_END = "activity of the {}"


class _Activity(NamedTuple):
    """Some sources' events, summed by pair and by source."""

    pairs: DistinctPairs
    pair_columns: np.ndarray
    traits: np.ndarray  # the columns about each source
    weights: np.ndarray  # of each pair as a step, by half-life
    strengths: np.ndarray  # their sum for each source
    is_walked: np.ndarray  # flags for the pairs


class _RecencyProfile(NamedTuple):
    pair_columns: PairLookup
    traits: np.ndarray
    strengths: np.ndarray
    first_steps: WeightedSteps  # with a lane for each half-life and damping
    search_steps: WeightedSteps  # with the main half-life's weights


def decays(ages: np.ndarray, half_lives: tuple[float, ...]) -> list[np.ndarray]:
    """For each half-life, what events of these ages still count. After 24 it is 0, since subnormal floats are slow."""
    return [np.where(ages < 24 * life, np.exp2(-np.minimum(ages / life, 24)), 0) for life in half_lives]


class Recency(Signal):
    name = "recency"

    def __init__(self, snapshot: Snapshot, horizon: float | None = None) -> None:
        """With a `horizon` in the unit of the times, it also gives each end's activity by the clock."""
        super().__init__(snapshot)
        self._horizon = horizon
        self._directed = snapshot.graph.directed
        self._has_two_step_paths = not snapshot.is_bipartite
        self.columns = self._columns()
        likes, node_count = snapshot.likes, len(snapshot.graph)
        from_both_ends = likes.followed_by(likes.reversed())
        activity = self._activity(from_both_ends, np.arange(len(from_both_ends)) < len(likes), node_count)
        # Half of the lanes divide by the root of each inner node's activity. The other half are random walks.
        self._damping = np.hstack([activity.strengths**-0.5, 1 / activity.strengths])
        self.graph_profile = self._profile(activity)

        middle = self._damped(_steps(activity, activity.pairs.mutual(activity.is_walked)))
        self._walker = LaneWalker(middle, _steps(activity, activity.is_walked))
        self._search = PathSearch(self.graph_profile.search_steps, activity.strengths[:, _MAIN])
        received = likes if self._directed else from_both_ends
        self._popularity = [
            np.bincount(received.targets, weights, node_count)
            for weights in decays(snapshot.clock.ages(received), _HALF_LIVES)
        ]

    def _columns(self) -> list[Column]:
        """About the pair, about its paths, and about each end."""
        directions = [("out", "in", _PAIR), ("in", "out", _REVERSE_PAIR)] if self._directed else [("out", "out", _PAIR)]
        of_pair = []
        of_end = [Column("first seen", _END)]
        for direction, opposite, evidence in directions:
            for life in _HALF_LIVES_AND_TOTAL:
                name, mirror = f"{direction} events at {life}", f"{opposite} events at {life}"
                of_pair.append(Column(name, evidence, is_count=True, mirror=mirror, fixed_weight=0.5))
                of_end.append(Column(name, _END, is_count=True, fixed_weight=0.1 if life == _HALF_LIVES[_MAIN] else 0))
            for event in "latest", "first":
                of_pair.append(Column(f"{direction} {event}", evidence, mirror=f"{opposite} {event}"))
            of_end.append(Column(f"{direction} latest", _END))
            of_end += [Column(f"{direction} new partners at {life}", _END, is_count=True) for life in _HALF_LIVES[1:]]
        if self._horizon is not None:
            of_end += [Column(f"{event} by the clock", _END) for event in ("first", "latest")]
            of_end += [
                Column(f"events by the clock at {life}", _END, is_count=True) for life in _HALF_LIVES_IN_HORIZONS
            ]
        of_paths = []
        for length in (2, 3) if self._has_two_step_paths else (3,):
            names = [f"{length} steps at {life}" for life in _HALF_LIVES]
            of_paths += [Column(name, _PATHS, is_count=True) for name in names]
            of_paths += for_both_ends([Column(f"walk of {name}", _PATHS, is_count=True) for name in names])
        return of_pair + of_paths + for_both_ends(of_end)

    def _activity(self, events: EdgeTable, is_outgoing: np.ndarray, source_count: int) -> _Activity:
        """`events` has a row for each end that took part in an event, with that end as its source."""
        pairs = DistinctPairs.of(events.sources, events.targets)
        ages = self.snapshot.clock.ages(events)
        event_weights = decays(ages, _HALF_LIVES_AND_TOTAL)

        def by_source(pair_values: np.ndarray) -> np.ndarray:
            return np.bincount(pairs.sources, pair_values, source_count)

        pair_columns = []
        traits = [_log_age(_first_ages(events.sources, ages, source_count, default=0))]
        total_counts = np.zeros((len(pairs.sources), len(_HALF_LIVES)), np.float32)
        for is_counted in by_direction(is_outgoing, self._directed):
            counts = pairs.sums([weights * is_counted for weights in event_weights])
            total_counts += counts[:, : len(_HALF_LIVES)]
            latest = _latest_ages(pairs.pair_of_row[is_counted], ages[is_counted], len(counts))
            first = _first_ages(pairs.pair_of_row[is_counted], ages[is_counted], len(counts), default=_AGE_OF_NEVER)
            pair_columns += [counts, _log_age(latest), _log_age(first)]
            traits += [by_source(column) for column in counts.T]
            traits.append(_log_age(_latest_ages(pairs.sources, latest, source_count)))
            # A partner is as new as the pair's first event.
            traits += [by_source(newness * (first < _AGE_OF_NEVER)) for newness in decays(first, _HALF_LIVES[1:])]

        if self._horizon is not None:
            traits += self._traits_by_the_clock(events, source_count, self._horizon)

        weights = np.log1p(total_counts)
        strengths = np.column_stack([by_source(column) for column in weights.T]).astype(np.float32) + _BASE_ACTIVITY
        is_walked = pairs.strongest(weights[:, 1:].sum(axis=1), _MAX_DEGREE)
        trait_table = np.column_stack(traits).astype(np.float32)
        return _Activity(pairs, np.column_stack(pair_columns), trait_table, weights, strengths, is_walked)

    def _traits_by_the_clock(self, events: EdgeTable, source_count: int, horizon: float) -> list[np.ndarray]:
        """News grows old over a weekend too, when hardly any event passes."""
        horizons_ago = np.maximum(self.snapshot.clock.now - np.asarray(events.times), 0) / horizon
        first, latest = np.zeros(source_count), np.full(source_count, _MAX_HORIZONS_AGO)
        np.maximum.at(first, events.sources, horizons_ago.clip(max=_MAX_HORIZONS_AGO))
        np.minimum.at(latest, events.sources, horizons_ago)
        weights = decays(horizons_ago, _HALF_LIVES_IN_HORIZONS)
        return [
            np.log1p(first),
            np.log1p(latest),
            *(np.bincount(events.sources, column, source_count) for column in weights),
        ]

    def _profile(self, activity: _Activity) -> _RecencyProfile:
        no_events = [0] * len(_HALF_LIVES_AND_TOTAL) + [np.log(_AGE_OF_NEVER + _AGE_OFFSET)] * 2
        pair_columns = PairLookup(activity.pairs, activity.pair_columns, np.tile(no_events, 2 if self._directed else 1))
        steps = _steps(activity, activity.is_walked)
        # A search needs positive weights.
        search_steps = steps._replace(weights=steps.weights[:, _MAIN] + np.float32(1e-6))
        return _RecencyProfile(pair_columns, activity.traits, activity.strengths, self._damped(steps), search_steps)

    def _damped(self, steps: WeightedSteps) -> WeightedSteps:
        """Damp each step by the node that it leads to. That is for all of a path's steps but the last."""
        return steps._replace(weights=steps.weights * self._damping[steps.nodes])

    def visitor_profile(self, visitor: Visitor) -> _RecencyProfile:
        likes = liked_events(visitor)
        return self._profile(self._activity(likes, np.ones(len(likes), bool), 1))

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        of_sources, of_targets = self.profile(batch), self.graph_profile
        parts = [of_sources.pair_columns(sources, targets)]
        _, two_steps, three_steps = self._walker.sums(of_sources.first_steps, sources, targets)
        for sums in (two_steps, three_steps) if self._has_two_step_paths else (three_steps,):
            counts, walks = sums[:, : len(_HALF_LIVES)], sums[:, len(_HALF_LIVES) :]
            parts += [counts, walks / of_sources.strengths[sources], walks / of_targets.strengths[targets]]
        return np.hstack([*parts, of_sources.traits[sources], of_targets.traits[targets]])

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        """By recent paths, by recent popularity, and the nodes that have written to the source."""
        if self.name not in pool.cache:
            nodes = pool.by_popularity
            pool.cache[self.name] = [
                nodes[np.argsort(-popularity[nodes], kind="stable")] for popularity in self._popularity[: _MAIN + 1]
            ]
        steps = self.profile(batch).search_steps
        found = [self._search.best(steps, batch.known, batch.rows, sizes, pool.allowed)]
        found += [most_popular(order, batch.known, batch.rows, sizes) for order in pool.cache[self.name]]
        if self._directed:
            positions, partners = steps.neighbours(batch.rows)
            is_new = pool.allowed[partners] & ~entries(batch.known, batch.rows[positions], partners)
            found.append((positions[is_new], partners[is_new]))
        return found

    def baselines(self, values: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        names = [f"{direction} events at {_HALF_LIVES[_MAIN]}" for direction in ("out", "in")]
        pair_events = values[:, [column.name in names for column in self.columns]].sum(axis=1)
        return {"recent popularity": self._popularity[_MAIN][targets], "recent partners": pair_events}

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        source_name, target_name = batch.names(target)
        if evidence == _PATHS:
            via = self._partners_on_paths(batch, target)
            return Reason(f"{'recent' if via else 'no recent'} partners of {source_name} lead to {target_name}", via)
        if evidence == _END.format("target"):
            return Reason(f"{target_name} takes part in {self._in_words(self._likes_by_node(target))}", [])
        source = int(batch.rows[0])
        events = liked_events(batch.visitor) if batch.visitor else self._likes_by_node(source)
        if evidence == _END.format("source"):
            return Reason(f"{source_name} takes part in {self._in_words(events)}", [])
        is_sent = (events.sources == source) & (events.targets == target)
        is_received = (events.sources == target) & (events.targets == source) & (batch.visitor is None)
        if not self._directed:
            between, is_meant = f"between {source_name} and {target_name}", is_sent | is_received
        elif evidence == _PAIR:
            between, is_meant = f"from {source_name} to {target_name}", is_sent
        else:
            between, is_meant = f"from {target_name} to {source_name}", is_received
        return Reason(self._in_words(events.take(is_meant), f" {between}"), [])

    @cached_property
    def _likes_by_node(self) -> RowsByNode:
        return RowsByNode(self.snapshot.likes, len(self.snapshot.graph))

    @cached_property
    def _has_dislikes(self) -> bool:
        """If so, the events that count are called likes."""
        return bool(self.snapshot.log.dislikes().any())

    def _in_words(self, events: EdgeTable, which: str = "") -> str:
        noun = "like" if self._has_dislikes else "event"
        if len(events) == 0:
            return f"no {noun}s{which}"
        clock = self.snapshot.clock
        latest = time_ago(max(clock.now - np.asarray(events.times).max(), 0), clock.scale.seconds)
        return f"{counted(len(events), noun)}{which}, the latest {latest}"

    def _partners_on_paths(self, batch: QueryBatch, target: int) -> list[int]:
        """The source's partners that the strongest recent paths to the target go through."""
        steps, source = self.profile(batch).first_steps, batch.rows[0]
        row = slice(steps.indptr[source], steps.indptr[source + 1])
        _, two_steps, three_steps = self._walker.sums_by_first_step(steps.nodes[row], steps.weights[row], target)
        return strongest_nodes(steps.nodes[row], two_steps[:, _MAIN] + three_steps[:, _MAIN], 5)


def by_direction(is_outgoing: np.ndarray, directed: bool) -> list[np.ndarray]:
    """Flags for the events that are counted together: the outgoing and the incoming ones, or else all."""
    return [is_outgoing, ~is_outgoing] if directed else [np.ones_like(is_outgoing)]


def _steps(activity: _Activity, is_kept: np.ndarray) -> WeightedSteps:
    """Some of the pairs as steps, with each half-life's weight in two lanes."""
    return activity.pairs.steps(len(activity.strengths), is_kept, np.tile(activity.weights[is_kept], 2))


def _latest_ages(groups: np.ndarray, ages: np.ndarray, group_count: int) -> np.ndarray:
    """The age of each group's latest event."""
    latest = np.full(group_count, _AGE_OF_NEVER)
    np.minimum.at(latest, groups, ages)
    return latest


def _first_ages(groups: np.ndarray, ages: np.ndarray, group_count: int, default: float) -> np.ndarray:
    """The age of each group's first event, or `default` if it has none."""
    first = np.full(group_count, -1.0)
    np.maximum.at(first, groups, ages)
    return np.where(first < 0, default, first)


def _log_age(ages: np.ndarray) -> np.ndarray:
    return np.log(ages + _AGE_OFFSET)
