"""Likes and dislikes: those that each end has given and received, those of the pair, and those along paths."""

from typing import Any, NamedTuple

import numpy as np

from nx_rnce.engine.sampling.histories import in_order
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.links.context import Context, QueryBatch, Visitor
from nx_rnce.links.paths.lanes import Edges, Pairs, PairValues, Walks
from nx_rnce.links.signals.recency import decays
from nx_rnce.links.signals.signal import Column, Reason, Signal, for_both_ends

_HALF_LIVES, _WIDEST_NODE = (0.01, 0.1), 128
# What a rating counts for each later one of its node.
_FADINGS = 0.3, 0.7
# The signs of a path's three steps: liked, disliked, or the rating itself. Two steps have the first and the last.
_SIGNS = "+++", "++-", "-++", "-+-", "+--", "--+", "+-+", "rrr"
_TWO_STEPS = 0, 1, 2, 3, 7
PAIR, PATHS, ENDS = "ratings between the two", "ratings along paths", "ratings of and by the {}"


class Profile(NamedTuple):
    pairs: PairValues
    traits: np.ndarray
    walks: Edges


class Ratings(Signal):
    name = "ratings"

    @classmethod
    def settings_for(cls, context: Context, by_relation: bool) -> dict[str, Any] | None:
        log = context.graph.log
        if log is None or log.ratings is None or not np.nanmin(log.ratings) < np.nanmax(log.ratings):
            return None
        return {"unit": float(np.nanmean(np.abs(log.ratings - log.neutral_rating)))}

    def __init__(self, context: Context, unit: float) -> None:
        super().__init__(context)
        self._unit, self._directed = unit, context.graph.directed
        self._lives = (np.inf, *_HALF_LIVES) if context.has_periods else (np.inf,)
        rated = context.log.take(
            ~np.isnan(np.asarray(context.log.ratings)) & (context.log.sources != context.log.targets)
        )
        events, count = rated.followed_by(rated.reversed()), len(context.graph)
        self._damping = np.maximum(np.bincount(events.sources, minlength=count), 1).astype(np.float32) ** np.float32(
            -0.5
        )
        self.nodes, pairs, means, kept = self._profile(events, np.arange(len(events)) < len(rated), count)
        self._walks = Walks(
            self._edges(count, pairs, means, pairs.mutual(kept), 1), self._edges(count, pairs, means, kept, 2)
        )
        ways = ("given", "received") if self._directed else ("given",)
        self.columns = [
            Column(
                f"{name} {way} by the pair",
                PAIR,
                mirror=f"{name} {ways[-1 - at]} by the pair",
                weight=0.5 * (name == "rating"),
            )
            for at, way in enumerate(ways)
            for name in ("rating", "sign")
        ]
        two_steps = [] if context.is_bipartite else [_SIGNS[lane][::2] for lane in _TWO_STEPS]
        self.columns += [
            Column(f"paths {own}", PATHS, "r" not in own, f"paths {own[::-1]}", -0.3 * (own in ("-++", "++-")))
            for own in [*two_steps, *_SIGNS]
        ]
        fadings = _FADINGS if context.now is not None else ()
        names = [f"latest {way} at {fading}" for way in ways for fading in fadings]
        names += [
            f"{name} {way} at {life}"
            for way in ways
            for life in self._lives
            for name in ("likes", "dislikes", "mean", "share")
        ]
        self.columns += for_both_ends([Column(name, ENDS, "likes" in name) for name in names])

    def _profile(
        self, events: EdgeTable, outward: np.ndarray, count: int
    ) -> tuple[Profile, Pairs, np.ndarray, np.ndarray]:
        pairs = Pairs.of(events.sources, events.targets)
        # A neutral rating is a faint like.
        ratings = np.arcsinh(
            (np.asarray(events.ratings) - events.neutral_rating) / self._unit + 0.1 * ~events.dislikes()
        )
        weights = decays(self.context.ages(events), self._lives) if self.context.has_periods else [np.ones(len(events))]
        values, traits, latest = [], [], []
        for flags in (outward, ~outward) if self._directed else (np.ones(len(events), bool),):
            total, number = pairs.sums([ratings * flags, flags]).T
            values += [total / np.maximum(number, 1), np.sign(total)]
            if self.context.now is not None:
                latest += _latest_signs(events.take(flags), count)
            for weight in weights:
                likes, dislikes, sums = (
                    np.bincount(events.sources, weight * flags * own, count)
                    for own in (ratings > 0, ratings < 0, ratings)
                )
                traits += [likes, dislikes, sums / (likes + dislikes + 1), dislikes / (likes + dislikes + 1)]
        total, number = pairs.sums([ratings, np.ones(len(events))]).T
        means, kept = total / np.maximum(number, 1), pairs.strongest(self._damping[pairs.nodes] * -1, _WIDEST_NODE)
        walks = self._edges(count, pairs, means, kept, 0)
        return (
            Profile(
                PairValues(pairs, np.column_stack(values)), np.column_stack(latest + traits).astype(np.float32), walks
            ),
            pairs,
            means,
            kept,
        )

    def _edges(self, count: int, pairs: Pairs, means: np.ndarray, kept: np.ndarray, step: int) -> Edges:
        """A path is damped at the node that each of its steps but the last leads to."""
        ratings, nodes = means[kept], pairs.nodes[kept]
        by_sign = {"+": np.maximum(ratings, 0), "-": np.maximum(-ratings, 0), "r": ratings}
        lanes = np.column_stack([by_sign[own[step]] for own in _SIGNS])
        return Edges.of(count, pairs.owners[kept], nodes, lanes * self._damping[nodes, None] if step < 2 else lanes)

    def visitor_profile(self, batch: QueryBatch, visitor: Visitor) -> Profile:
        history = visitor.history
        # An item without a rating is liked as much as is usual.
        usual = history.neutral_rating + self._unit
        rated = history.replace(
            ratings=np.full(len(history), usual)
            if history.ratings is None
            else np.nan_to_num(history.ratings, nan=usual)
        )
        return self._profile(rated, np.ones(len(rated), bool), 1)[0]

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        own = self.profile(batch)
        _, two_steps, three_steps = self._walks.sums(own.walks, sources, targets)
        paths = np.hstack([two_steps[:, [] if self.context.is_bipartite else list(_TWO_STEPS)], three_steps])
        for lane in (-1,) if self.context.is_bipartite else (len(_TWO_STEPS) - 1, -1):
            paths[:, lane] = np.arcsinh(10 * paths[:, lane])
        return np.hstack([own.pairs(sources, targets), paths, own.traits[sources], self.nodes.traits[targets]])

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        if evidence in (PAIR, PATHS):
            return Reason(evidence, [])
        log, node = self.context.log, target if evidence.endswith("target") else batch.rows[0]
        own = log.take((log.sources == node) | (log.targets == node))
        dislikes = np.count_nonzero(own.dislikes())
        return Reason(f"{evidence}: {len(own) - dislikes:,} likes and {dislikes:,} dislikes", [])


def _latest_signs(events: EdgeTable, count: int) -> list[np.ndarray]:
    """The share of dislikes among each source's latest ratings, however long ago those were."""
    events = in_order(events)
    ages = np.searchsorted(events.sources, events.sources, side="right") - 1 - np.arange(len(events))
    return [
        (1 - own) * np.bincount(events.sources, own ** np.minimum(ages, 60) * events.dislikes(), count)
        for own in _FADINGS
    ]
