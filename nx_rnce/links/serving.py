"""A fitted predictor's answers to requests, by rows."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from nx_rnce._core.runtime.machine import require_memory
from nx_rnce._core.runtime.messages import suggestion
from nx_rnce.graph.index import MAX_UNKNOWN_CANDIDATE_SHARE, MISSING_TEXT, NodeIndex, respelt
from nx_rnce.graph.typed import schema_of
from nx_rnce.io.pairs import read_pairs
from nx_rnce.links import ranking
from nx_rnce.links.context import CandidatePool, Context, QueryBatch, View, Visitor
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.explanations import summed_contributions
from nx_rnce.links.folds import TENTH
from nx_rnce.links.model import NEW, RATINGS, REPEATS, Model
from nx_rnce.links.ranking import Scorer
from nx_rnce.links.visitors import history_of, similar_nodes, visitor_batch
from nx_rnce.validation.calibration import chance_of_missing
from nx_rnce.validation.metrics import Scored, entries

# The score of a pair that cannot be an edge. It is finite, since metrics refuse infinity.
IMPOSSIBLE = -1000.0
_BYTES_A_RESULT, _TYPICAL_ANSWERS = 100, 100


class Server:
    def __init__(self, context: Context, models: list[Model]) -> None:
        self.context, self.models, self.schema = context, models, schema_of(context.graph)
        self.nodes = NodeIndex.of(context.graph, MISSING_TEXT + " top_for asks about a new node, and update adds it.")
        self._numbers = {name: number for number, name in enumerate(context.relations)}
        self._model_of: dict[int | None, int] = {
            own: at for at, model in enumerate(models) for own in model.relations or (None,)
        }
        self._scorers: dict[int, Scorer] = {}

    def relation_number(self, name: Hashable) -> int | None:
        if name is None:
            return None
        if (number := self._numbers.get(name, self._numbers.get(respelt(name)))) is None:
            advice = (
                suggestion(name, self._numbers)
                if self._numbers
                else "Pass edge_type= to LinkPredictor to have relations."
            )
            raise ValueError(f"The graph has no relation {name!r}. {advice}")
        return number

    def scorer(self, relation: int | None) -> Scorer:
        # A relation that came after the fit is served by the last model, which all relations share.
        at = self._model_of.get(relation, len(self.models) - 1)
        if at not in self._scorers:
            self._scorers[at] = Scorer(Evidence(self.context, self.models[at].signals), self.models[at])
        return self._scorers[at]

    def view(self, relation: int | None, backward: bool = False, repeats: bool = False) -> View:
        if repeats and self.context.setting.horizon is None:
            raise ValueError("repeats=True needs times, to learn what comes again. Name their column by time.")
        return self.context.view(relation, backward and (self.context.graph.directed or self.context.is_bipartite))

    def types_at(self, view: View, end: int) -> list[int]:
        """The types that a bare id may have as a source (0) or a target (1) of the view."""
        types = np.flatnonzero(view.joins.any(axis=1 - end)).tolist()
        has_sides = len(types) == len(self.nodes.type_names) == 2 and not view.joins.diagonal().any()
        return [end ^ view.backward] if has_sides else types

    def top(self, view: View, k: int, asking: Any, name: str, candidates: Any, repeats: bool) -> Scored:
        """For the nodes in the argument that has this `name`, or for all."""
        rows = view.usual_sources() if asking is None else self.nodes.selection(asking, name, self.types_at(view, 0))
        if len(idle := rows[~np.isin(self.context.types[rows], view.source_types)]):
            ends, other = ("ends", "sources") if view.backward else ("begins", "targets")
            raise ValueError(
                f"No such edge {ends} at a node of the type of {self.nodes.keys[idle[0]]!r}. "
                f"Pass it as {other}=, to ask from that end."
            )
        among = self._among(view, candidates, self.context.types[rows])
        require_room(len(rows) * min(k, len(self.context.graph) if among is None else int(among.sum())))
        with self.context.threads(len(rows)) as pool:
            return ranking.top(self.scorer(view.relation), view, rows, k, among, repeats, pool)

    def best(self, view: View, k: int, repeats: bool) -> Scored:
        k = min(k, len(self.context.graph) ** 2)
        require_room(4 * k)
        with self.context.threads() as pool:
            return ranking.best(self.scorer(view.relation), view, k, repeats, pool)

    def _among(self, view: View, candidates: Any, source_types: np.ndarray) -> np.ndarray | None:
        if candidates is None:
            return None
        reachable, among = view.joins[np.unique(source_types)].any(axis=0), np.zeros(len(self.context.graph), bool)
        types = np.flatnonzero(reachable).tolist()
        rows = self.nodes.selection(
            candidates, "candidates", types if len(types) == 1 else self.types_at(view, 1), MAX_UNKNOWN_CANDIDATE_SHARE
        )
        if len(rows) and len(source_types) and not reachable[self.context.types[rows]].any():
            raise ValueError(
                f"No such edge leads from the sources to a node like {self.nodes.keys[rows[0]]!r}. "
                "Pass candidates of the other side, or name the sources."
            )
        among[rows] = True
        return among

    def top_for(self, view: View, k: int, given: Any, features: Any, candidates: Any, repeats: bool) -> Scored:
        context, scorer = self.context, self.scorer(view.relation)
        history = history_of(given, view, self.nodes, self.schema, self.types_at(view, 1))
        fitting, joins = view.joins.any(axis=1), context.view(None, False).joins if context.relations else view.joins
        fitting = fitting & joins[:, context.types[history.targets]].all(axis=1)
        if not fitting.any():
            raise ValueError(
                "No type of node has edges to all of these neighbours. Pass those of one side or relation."
            )
        own_type, encoded = int(fitting.argmax()), None
        pool = view.pool(own_type, self._among(view, candidates, np.array([own_type])))
        if features is not None:
            alike, weights = similar_nodes(features, context, context.types == own_type)
            if len(history) == 0:
                return self._by_vote(view.batch(alike), weights, pool, k)
            encoded = weights @ np.asarray(context.features)[alike]
        return scorer.shortlist(visitor_batch(view, Visitor(history, encoded), own_type), pool, k, repeats).top(k)

    def _by_vote(self, batch: QueryBatch, weights: np.ndarray, pool: CandidatePool, k: int) -> Scored:
        """For a node without edges: the mean chance of an edge among some nodes like it, with 1 where they have it."""
        scorer, listed = self.scorer(batch.view.relation), batch.edges[batch.rows].indices
        targets = np.union1d(listed[pool.allowed[listed]], scorer.shortlist(batch, pool, k, False).top(k).targets)
        owners, places = np.divmod(np.arange(len(weights) * len(targets)), max(len(targets), 1))
        chances = np.where(
            entries(batch.edges, batch.rows[owners], targets[places]), 1, expit(scorer(batch, owners, targets[places]))
        )
        chances *= ~entries(batch.view.barred, batch.rows[owners], targets[places])
        votes = weights[owners] * (batch.rows[owners] != targets[places])
        shares = (
            np.bincount(places, votes * chances) / (np.bincount(places, votes) + 0.1) if len(targets) else np.zeros(0)
        )
        return Scored(np.zeros(len(targets), np.int64), targets, logit(shares.clip(1e-12)).astype(np.float32)).top(k)

    def for_pairs(
        self, given: Any, relation: Hashable, task: Callable[[View, np.ndarray, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """What `task` gives for the pairs of each relation: the one that is named, or each row's own."""
        pairs = read_pairs(given, self.schema, has_relations=bool(self.context.relations))
        values = np.empty(len(pairs.sources), np.float32)
        for number, rows in self._by_relation(pairs.relations, relation, len(values)):
            view = self.view(number)
            sources = self.nodes.required_rows(pairs.sources.iloc[rows], "pairs", self.types_at(view, 0))
            targets = self.nodes.required_rows(pairs.targets.iloc[rows], "pairs", self.types_at(view, 1))
            values[rows] = task(view, sources, targets)
        return values

    def _by_relation(
        self, column: pd.Series | None, relation: Hashable, count: int
    ) -> Iterator[tuple[int | None, np.ndarray]]:
        named = self.relation_number(relation)
        if column is None:
            yield named, np.arange(count)
            return
        if column.hasnans:
            raise ValueError(f"A pair has nothing in the column {column.name!r}. Fill it in, or drop the column.")
        for name, rows in column.groupby(column.to_numpy(), sort=False).indices.items():
            if named not in (None, number := self.relation_number(name)):
                raise ValueError(
                    f"A pair has the relation {name!r}, and relation={relation!r} was passed. Leave one of them out."
                )
            yield number, rows

    def are_possible(self, view: View, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return view.joins[self.context.types[sources], self.context.types[targets]] & (sources != targets)

    def _computed(
        self, view: View, sources: np.ndarray, targets: np.ndarray, task: Any, otherwise: float
    ) -> np.ndarray:
        possible, values = self.are_possible(view, sources, targets), np.full(len(sources), otherwise, np.float32)
        if self.context.is_bipartite:
            sources, targets = np.where(self.context.types[sources] == 1, [targets, sources], [sources, targets])
        found = np.empty(possible.sum(), np.float32)
        with self.context.threads(len(sources) // 64) as pool:
            ranking.pairs_in_batches(view, sources[possible], targets[possible], task, found, pool)
        values[possible] = found
        return values

    def scores(self, view: View, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self._computed(view, sources, targets, self.scorer(view.relation), IMPOSSIBLE)

    def probabilities(self, view: View, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        calibrations = self.scorer(view.relation).model.calibrations
        if NEW not in calibrations:
            raise ValueError("The graph had too few edges to calibrate on. Rank the pairs by their score.")
        scores, exists = self.scores(view, sources, targets), entries(view.edges, sources, targets)
        chances = calibrations[NEW].probabilities(scores)
        if self.context.now is None:
            chances = np.where(exists, 1, chance_of_missing(chances, TENTH))
        else:
            chances = np.where(exists, calibrations.get(REPEATS, calibrations[NEW]).probabilities(scores), chances)
        return np.where(entries(view.barred, sources, targets) | (scores == IMPOSSIBLE), 0, chances)

    def ratings(self, view: View, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        evidence, model = self.scorer(None)
        if (ranker := model.rankers.get(RATINGS)) is None:
            raise ValueError(
                "This predictor had no ratings that differ, or too few to learn from. Name their column by rating."
            )

        def rate(batch: QueryBatch, owners: np.ndarray, others: np.ndarray) -> np.ndarray:
            shares = expit(ranker.score(ranker.picked(evidence.pair_features(batch, owners, others), evidence.place)))
            return model.scale[0] + shares * (model.scale[1] - model.scale[0])

        return self._computed(self.view(None), sources, targets, rate, np.nan)

    def importance(self) -> dict[str, float]:
        """Where no hidden edges were kept to measure it on, the best pairs serve."""
        model = self.models[-1] if len(self.models) <= 2 else self.models[0]
        if model.importance:
            return model.importance
        view, evidence = self.view(None), self.scorer(None).evidence
        found = self.best(view, _TYPICAL_ANSWERS, False)
        features = np.empty((len(found.scores), len(evidence.names)), np.float32)
        with self.context.threads() as pool:
            ranking.pairs_in_batches(view, found.sources, found.targets, evidence.pair_features, features, pool)
        totals = summed_contributions(self.models[0], evidence, features, None, np.zeros(len(features), bool), {})
        return {name: total / len(features) for name, total in totals.items()}


def require_room(results: int) -> None:
    if results > 1_000_000:
        require_memory(_BYTES_A_RESULT * results, f"A table of {results:,} links", "Lower k, or name fewer sources.")
