"""What happened lately: the activity of a pair, of the paths between its ends, and of each end."""

from typing import Any, NamedTuple

import numpy as np

from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.links.context import CandidatePool, Context, QueryBatch, Visitor
from nx_rnce.links.paths.lanes import Edges, Pairs, PairValues, Walks
from nx_rnce.links.paths.search import PathSearch, most_popular
from nx_rnce.links.paths.steps import Steps
from nx_rnce.links.signals.signal import Candidates, Column, Reason, Signal, for_both_ends
from nx_rnce.validation.metrics import entries

# As shares of the log's span.
HALF_LIVES = 0.002, 0.01, 0.05, 0.25
_ALL_LIVES = *HALF_LIVES, np.inf
_MIDDLE = 2  # the half-life that proposes candidates and serves the plain methods
_NEVER, _JUST_NOW = 3.0, 1e-4
_WIDEST_NODE = 96
# Added to a node's activity, so that a node that has long been quiet passes nothing on.
_QUIET = 0.02
PAIR, BACK, PATHS = "earlier events of this pair", "events the other way", "recent paths"
_UNITS = (
    ("year", 365.25 * 86_400),
    ("month", 30.4 * 86_400),
    ("day", 86_400),
    ("hour", 3600),
    ("minute", 60),
    ("second", 1),
)


class Profile(NamedTuple):
    pairs: PairValues
    traits: np.ndarray
    strengths: np.ndarray
    walks: Edges
    search: Steps


def decays(ages: np.ndarray, half_lives: tuple[float, ...] = HALF_LIVES) -> list[np.ndarray]:
    # Cut off before they become subnormal, which is slow.
    return [np.where(ages < 24 * own, np.exp2(-np.minimum(ages / own, 24)), 0) for own in half_lives]


class Recency(Signal):
    name = "recency"

    @classmethod
    def settings_for(cls, context: Context, by_relation: bool) -> dict[str, Any] | None:
        return {} if context.has_periods else None

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._directed, likes = context.graph.directed, context.likes
        events = likes.followed_by(likes.reversed())
        self.nodes, pairs, weights, kept = self._profile(
            events, np.arange(len(events)) < len(likes), len(context.graph)
        )
        strengths = self.nodes.strengths
        inner, damping = pairs.mutual(kept), np.hstack([strengths**-0.5, 1 / strengths])
        # A path is damped at the node that each of its steps but the last leads to.
        self._damping = damping
        self.nodes = self.nodes._replace(walks=self._damped(self.nodes.walks))
        middle = Edges.of(len(strengths), pairs.owners[inner], pairs.nodes[inner], np.tile(weights[inner], 2))
        last = Edges.of(len(strengths), pairs.owners[kept], pairs.nodes[kept], np.tile(weights[kept], 2))
        self._walks = Walks(self._damped(middle), last)
        self._search = PathSearch(self.nodes.search, strengths[:, _MIDDLE])
        self._popularity = [
            np.bincount(
                events.targets[: len(likes) * (2 - self._directed)],
                own[: len(likes) * (2 - self._directed)],
                len(strengths),
            )
            for own in decays(context.ages(events))
        ]
        self.columns = self._columns()

    def _damped(self, edges: Edges) -> Edges:
        return edges._replace(weights=edges.weights * self._damping[edges.indices])

    def _columns(self) -> list[Column]:
        ways = {"out": PAIR, "in": BACK} if self._directed else {"out": PAIR}
        columns, traits = [], [Column("first seen", "activity of the {}")]
        for way, evidence in ways.items():
            other = {"out": "in", "in": "out"}[way] if self._directed else way
            names = [*(f"events at {own}" for own in _ALL_LIVES), "latest", "first"]
            columns += [
                Column(f"{way} {name}", evidence, "events" in name, f"{other} {name}", 0.5 * ("events" in name))
                for name in names
            ]
            traits += [
                Column(f"{way} {name}", "activity of the {}", name != "latest", weight=0.1 * ("0.05" in name))
                for name in names[:-1]
            ]
            traits += [Column(f"{way} new partners at {own}", "activity of the {}", True) for own in HALF_LIVES[1:]]
        for steps in (3,) if self.context.is_bipartite else (2, 3):
            columns += [Column(f"{steps} steps at {own}", PATHS, True) for own in HALF_LIVES]
            columns += for_both_ends([Column(f"walk of {steps} steps at {own}", PATHS, True) for own in HALF_LIVES])
        return columns + for_both_ends(traits)

    def _profile(
        self, events: EdgeTable, outward: np.ndarray, count: int
    ) -> tuple[Profile, Pairs, np.ndarray, np.ndarray]:
        """From each event as its source sees it. Also the pairs, their weights, and which of them walks take."""
        pairs, ages = Pairs.of(events.sources, events.targets), self.context.ages(events)
        weights, size = decays(ages, _ALL_LIVES), len(pairs.owners)
        first_seen, values, traits = np.zeros(count), [], []
        np.maximum.at(first_seen, events.sources, ages)
        for flags in (outward, ~outward) if self._directed else (np.ones(len(events), bool),):
            activity, latest, first = (
                pairs.sums([own * flags for own in weights]),
                np.full(size, _NEVER),
                np.full(size, -1.0),
            )
            np.minimum.at(latest, pairs.of_row[flags], ages[flags])
            np.maximum.at(first, pairs.of_row[flags], ages[flags])
            first[first < 0] = _NEVER
            values += [activity, np.log(np.column_stack([latest, first]) + _JUST_NOW)]
            node_latest = np.full(count, _NEVER)
            np.minimum.at(node_latest, pairs.owners, latest)
            traits += [np.bincount(pairs.owners, own, count) for own in activity.T] + [np.log(node_latest + _JUST_NOW)]
            traits += [
                np.bincount(pairs.owners, own * (first < _NEVER), count) for own in decays(first, HALF_LIVES[1:])
            ]
        both = np.log1p(sum(own[:, : len(HALF_LIVES)] for own in values[::2]))
        strengths = (
            np.column_stack([np.bincount(pairs.owners, own, count) for own in both.T]).astype(np.float32) + _QUIET
        )
        kept = pairs.strongest(both[:, 1:].sum(axis=1), _WIDEST_NODE)
        walks = Edges.of(count, pairs.owners[kept], pairs.nodes[kept], np.tile(both[kept], 2))
        search = Steps(
            walks.indptr,
            walks.indices,
            walks.weights[:, _MIDDLE] + np.float32(1e-6),
            np.zeros(len(walks.indices), np.uint8),
        )
        missing = np.tile([0] * len(_ALL_LIVES) + [np.log(_NEVER + _JUST_NOW)] * 2, 1 + self._directed)
        table = np.column_stack([np.log(first_seen + _JUST_NOW), *traits]).astype(np.float32)
        return (
            Profile(PairValues(pairs, np.hstack(values), missing), table, strengths, walks, search),
            pairs,
            both,
            kept,
        )

    def visitor_profile(self, batch: QueryBatch, visitor: Visitor) -> Profile:
        likes = visitor.history.take(~visitor.history.disliked_pairs(directed=True))
        profile = self._profile(likes, np.ones(len(likes), bool), 1)[0]
        return profile._replace(walks=self._damped(profile.walks))

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        own, lives = self.profile(batch), len(HALF_LIVES)
        parts = [own.pairs(sources, targets)]
        for sums in self._walks.sums(own.walks, sources, targets)[1 + self.context.is_bipartite :]:
            chances = sums[:, lives:]
            parts += [sums[:, :lives], chances / own.strengths[sources], chances / self.nodes.strengths[targets]]
        return np.hstack([*parts, own.traits[sources], self.nodes.traits[targets]])

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        if self.name not in pool.kept:
            nodes = pool.by_popularity
            pool.kept[self.name] = [nodes[np.argsort(-own[nodes], kind="stable")] for own in self._popularity[:3]]
        own = self.profile(batch)
        found = [self._search.best(own.search, batch.known, batch.rows, sizes, pool.allowed)]
        found += [most_popular(order, batch.known, batch.rows, sizes) for order in pool.kept[self.name]]
        if self._directed:  # those who have written to the source
            starts, counts = (
                own.search.indptr[batch.rows],
                own.search.indptr[batch.rows + 1] - own.search.indptr[batch.rows],
            )
            owners = np.repeat(np.arange(len(batch.rows)), counts)
            partners = own.search.indices[np.arange(len(owners)) + (starts - counts.cumsum() + counts)[owners]]
            is_new = pool.allowed[partners] & ~entries(batch.known, batch.rows[owners], partners)
            found.append((owners[is_new], partners[is_new]))
        return found

    def baselines(self, values: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        partners = values[:, _MIDDLE] + (values[:, len(_ALL_LIVES) + 2 + _MIDDLE] if self._directed else 0)
        return {"recent popularity": self._popularity[_MIDDLE][targets], "recent partners": partners}

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        source, likes = int(batch.rows[0]), self.context.likes
        if evidence == PATHS:
            return Reason(evidence, self._recent_ways(source, target))
        if evidence in (PAIR, BACK):
            forth, back = ((likes.sources == u) & (likes.targets == v) for u, v in ((source, target), (target, source)))
            rows = forth | back if not self._directed else forth if evidence == PAIR else back
        else:
            node = target if evidence.endswith("target") else source
            rows = (likes.sources == node) | (likes.targets == node)
        if not rows.any():
            return Reason(f"no {evidence}", [])
        age = self.context.now - np.asarray(likes.times)[rows].max()
        return Reason(
            f"{evidence}: {np.count_nonzero(rows):,}, the latest {ago(age, self.context.setting.seconds)}", []
        )

    def _recent_ways(self, source: int, target: int) -> list[int]:
        """The source's partners from which the most recent paths lead on."""
        walks = self.nodes.walks
        own = slice(walks.indptr[source], walks.indptr[source + 1])
        count = own.stop - own.start
        singly = Edges(np.arange(count + 1), walks.indices[own], walks.weights[own])
        sums = self._walks.sums(singly, np.arange(count), np.full(count, target))[1:, :, _MIDDLE].sum(axis=0)
        return [int(walks.indices[own][at]) for at in np.argsort(-sums, kind="stable")[:5] if sums[at] > 0]


def ago(age: float, seconds: float | None) -> str:
    """Counted from the log's end. `seconds` is the length of a unit of time, if that is known."""
    if age == 0 or seconds is None:
        return f"{age:.3g} ago" if age else "just now"
    unit, length = next((own for own in _UNITS if age * seconds >= own[1]), _UNITS[-1])
    count = round(age * seconds / length)
    return f"{count} {unit}{'s' * (count != 1)} ago"
