"""A fitted predictor's answers to requests. It turns the user's ids into rows, and gives rows back."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from nx_rnce._core.runtime.machine import require_memory
from nx_rnce._core.runtime.messages import some
from nx_rnce.graph.index import MAX_UNKNOWN_CANDIDATE_SHARE, MISSING_TEXT, NodeIndex
from nx_rnce.graph.typed import schema_of
from nx_rnce.io.pairs import read_pairs
from nx_rnce.links import explanations, ranking
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.expected_ratings import expected_ratings
from nx_rnce.links.explanations import ExplanationRow
from nx_rnce.links.histories import history_of
from nx_rnce.links.importance import importance_of_pairs
from nx_rnce.links.model import NEW, RATINGS
from nx_rnce.links.ranking import PairFunction, Scorer
from nx_rnce.links.rivals import excess_log_odds, rival_shares, rival_shares_of_batch
from nx_rnce.links.state import PredictorState
from nx_rnce.links.tasks.task import FOLD_SHARE, ScoredPairs
from nx_rnce.links.views import QueryBatch, View, Views, Visitor
from nx_rnce.links.visitors import Crowd, StandIns, Voters, similar_nodes, visitor_batch
from nx_rnce.validation.ranking_metrics import Scored, entries

# The score of a pair that cannot be an edge. It is finite, since metrics refuse infinity.
_IMPOSSIBLE = -1000.0
_IMPOSSIBLE_PAIR = ExplanationRow("no such edge joins nodes like these", _IMPOSSIBLE, [])
_BYTES_PER_RESULT = 100
_PAIRS_FOR_IMPORTANCE = 100
# Scoring so many given pairs takes about as long as ranking for one source.
_PAIRS_PER_SOURCE = 64
_SOURCE, _TARGET = 0, 1


class QueryEngine:
    def __init__(self, state: PredictorState) -> None:
        self._task, self._snapshot, self._workspace, self._models = state
        graph = self._snapshot.graph
        self.nodes = NodeIndex.of(graph, MISSING_TEXT + " top_for asks about a new node, and update adds it.")
        self._schema = schema_of(graph)
        self._views = Views(self._snapshot)
        self._scorers = [
            Scorer(Evidence(self._snapshot, self._workspace, model.signals), model) for model in self._models
        ]
        self._scorer_of: dict[int | None, Scorer] = {
            relation: scorer for scorer in self._scorers for relation in scorer.model.relations or (None,)
        }
        self._excesses: dict[int | None, float] = {None: 0.0}  # by relation

    def scorer(self, relation: int | None) -> Scorer:
        # A relation that came after the fit is served by the last model, which all relations share.
        return self._scorer_of.get(relation, self._scorers[-1])

    def relation_number(self, relation: Hashable) -> int | None:
        """The relation that a request is about. A predictor that was fitted for only one needs no name."""
        number = self._snapshot.relation_number(relation)
        fitted = self._models[0].relations
        if fitted is None or number in fitted:
            return number
        if number is None and len(fitted) == 1:
            return fitted[0]
        names = [self._snapshot.relations[number] for number in fitted]
        which = "that" if len(names) == 1 else "one of those"
        raise ValueError(f"This predictor was fitted for {some(names)} only. Pass {which} as relation, or fit another.")

    def view(self, relation: Hashable = None, backward: bool = False, repeats: bool = False) -> View:
        """The view for a request with these options. `relation` is its name."""
        number = self.relation_number(relation)
        if repeats and not self._task.predicts_repeats:
            raise ValueError("repeats=True needs times, to learn what comes again. Name their column by time.")
        ends_differ = self._snapshot.graph.directed or self._snapshot.is_bipartite
        return self._views(number, backward and ends_differ)

    def _types_at(self, view: View, end: int) -> list[int]:
        """The types that a bare id may have at this `end` of the view's edges."""
        types = np.flatnonzero(view.joins.any(axis=1 - end)).tolist()
        has_two_sides = len(types) == len(self.nodes.type_names) == 2 and not view.joins.diagonal().any()
        return [end ^ view.backward] if has_two_sides else types

    def top(self, view: View, k: int, asking: Any, argument: str, candidates: Any, repeats: bool) -> Scored:
        """The best `k` for the nodes that are `asking`, or for all. Messages name the user's `argument`."""
        if asking is None:
            rows = view.usual_sources()
        else:
            rows = self.nodes.selection(asking, argument, self._types_at(view, _SOURCE))
        source_types = self._snapshot.types[rows]
        if len(unfit := rows[~np.isin(source_types, view.source_types)]):
            verb, other_argument = ("ends", "sources") if view.backward else ("begins", "targets")
            raise ValueError(
                f"No such edge {verb} at a node of the type of {self.nodes.keys[unfit[0]]!r}. "
                f"Pass it as {other_argument}=, to ask from that end."
            )
        among = self._candidate_flags(view, candidates, source_types)
        _require_room(len(rows) * min(k, len(self.nodes) if among is None else int(among.sum())))
        with self._workspace.threads(len(rows)) as pool:
            return ranking.top(self.scorer(view.relation), view, rows, k, among, repeats, pool)

    def best(self, view: View, k: int, repeats: bool) -> Scored:
        k = min(k, len(self.nodes) ** 2)
        _require_room(4 * k)  # the search holds more pairs than it returns
        with self._workspace.threads() as pool:
            return ranking.best(self.scorer(view.relation), view, k, repeats, pool)

    def _candidate_flags(self, view: View, candidates: Any, source_types: np.ndarray) -> np.ndarray | None:
        if candidates is None:
            return None
        is_reachable = view.joins[np.unique(source_types)].any(axis=0)  # by type
        types = np.flatnonzero(is_reachable).tolist()
        if len(types) != 1:
            types = self._types_at(view, _TARGET)
        rows = self.nodes.selection(candidates, "candidates", types, MAX_UNKNOWN_CANDIDATE_SHARE)
        if len(rows) and len(source_types) and not is_reachable[self._snapshot.types[rows]].any():
            raise ValueError(
                f"No such edge leads from the sources to a node like {self.nodes.keys[rows[0]]!r}. "
                "Pass candidates of the other side, or name the sources."
            )
        flags = np.zeros(len(self.nodes), bool)
        flags[rows] = True
        return flags

    def visitor(self, view: View, neighbours: Any, features: Any) -> QueryBatch | StandIns:
        """A source outside the graph. Without a history, other nodes stand in for it."""
        snapshot = self._snapshot
        history = history_of(neighbours, view, self.nodes, self._schema, self._types_at(view, _TARGET))
        source_type = self._type_of_visitor(view, history.targets)
        if features is None and len(history) == 0:
            return Crowd(view, source_type)
        encoded = None
        if features is not None:
            alike, weights = similar_nodes(features, snapshot, snapshot.types == source_type)
            if len(history) == 0:
                return Voters(view.batch(alike), weights)
            encoded = weights @ np.asarray(snapshot.features)[alike]
        return visitor_batch(view, Visitor(history, encoded), source_type)

    def top_for(self, visitor: QueryBatch | StandIns, k: int, candidates: Any, repeats: bool) -> Scored:
        view, scorer = visitor.view, self.scorer(visitor.view.relation)
        pool = view.pool(visitor.type, self._candidate_flags(view, candidates, np.array([visitor.type])))
        if isinstance(visitor, StandIns):
            return visitor.top(scorer, pool, k)
        return scorer.shortlist(visitor, pool, k, repeats).top(k)

    def probabilities_for(self, visitor: QueryBatch | StandIns, found: Scored) -> np.ndarray:
        """For what `top_for` has found."""
        if isinstance(visitor, StandIns):  # their scores are log-odds
            return expit(found.scores)
        scorer = self.scorer(visitor.view.relation)
        exists = entries(visitor.edges, found.sources, found.targets)
        return self._probabilities(visitor.view, found.scores, exists, lambda: rival_shares_of_batch(scorer, visitor))

    def reasons_for(self, visitor: QueryBatch | StandIns, found: Scored) -> np.ndarray:
        """For what `top_for` has found."""
        if isinstance(visitor, StandIns):
            reason = visitor.reason()
            words = explanations.with_names(ExplanationRow(reason.evidence, 0.0, reason.via), self._snapshot)
            return np.full(len(found.targets), words, object)
        return explanations.reasons_in_words(self.scorer(visitor.view.relation), visitor, found.sources, found.targets)

    def explain_for(self, visitor: QueryBatch | StandIns, target: Hashable, limit: int | None) -> list[ExplanationRow]:
        view, scorer = visitor.view, self.scorer(visitor.view.relation)
        targets = self.nodes.required_rows([target], "target", self._types_at(view, _TARGET))
        if not view.pool(visitor.type).allowed[targets[0]]:
            return [_IMPOSSIBLE_PAIR]
        if isinstance(visitor, StandIns):
            reason, score = visitor.reason(), float(visitor.scores(scorer, targets)[0])
            return [ExplanationRow(reason.evidence, score, reason.via), ExplanationRow("baseline", 0.0, [])]
        return explanations.explain(scorer, visitor, int(targets[0]), limit)

    def _type_of_visitor(self, view: View, neighbours: np.ndarray) -> int:
        """The first type that the view's edges begin at, and that can have these neighbours in some relation."""
        joins = self._views().joins if self._snapshot.relations else view.joins
        fits = view.joins.any(axis=1) & joins[:, self._snapshot.types[neighbours]].all(axis=1)
        if not fits.any():
            raise ValueError(
                "No type of node has edges to all of these neighbours. Pass those of one side or relation."
            )
        return int(fits.argmax())

    def for_pairs(
        self, given: Any, relation: Hashable, answer: Callable[[View, np.ndarray, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The `answer` for each of the user's pairs, in the relation that is named or that its row has."""
        pairs = read_pairs(given, self._schema, has_relations=bool(self._snapshot.relations))
        values = np.empty(len(pairs.sources), np.float32)
        for view, rows in self._rows_by_relation(pairs.relations, relation, len(values)):
            sources = self.nodes.required_rows(pairs.sources.iloc[rows], "pairs", self._types_at(view, _SOURCE))
            targets = self.nodes.required_rows(pairs.targets.iloc[rows], "pairs", self._types_at(view, _TARGET))
            values[rows] = answer(view, sources, targets)
        return values

    def _rows_by_relation(
        self, column: pd.Series | None, relation: Hashable, row_count: int
    ) -> Iterator[tuple[View, np.ndarray]]:
        if column is None:
            yield self.view(relation), np.arange(row_count)
            return
        named = self._snapshot.relation_number(relation)
        if column.hasnans:
            raise ValueError(f"A pair has nothing in the column {column.name!r}. Fill it in, or drop the column.")
        for name, rows in column.groupby(column.to_numpy(), sort=False).indices.items():
            view = self.view(name)
            if named not in (None, view.relation):
                raise ValueError(
                    f"A pair has the relation {name!r}, and relation={relation!r} was passed. Leave one of them out."
                )
            yield view, rows

    def scores(self, view: View, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self._apply(self.scorer(view.relation), view, sources, targets, if_impossible=_IMPOSSIBLE)

    def probabilities(self, view: View, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        scorer, scores = self.scorer(view.relation), self.scores(view, sources, targets)

        def rivals() -> np.ndarray:
            with self._workspace.threads(len(sources)) as pool:
                return rival_shares(scorer, view, sources, targets, pool)

        probabilities = self._probabilities(view, scores, entries(view.edges, sources, targets), rivals)
        return np.where(entries(view.barred, sources, targets) | (scores == _IMPOSSIBLE), 0, probabilities)

    def _probabilities(
        self, view: View, scores: np.ndarray, exists: np.ndarray, rivals: Callable[[], np.ndarray]
    ) -> np.ndarray:
        calibrations = self.scorer(view.relation).model.calibrations
        if NEW not in calibrations:
            raise ValueError("The graph had too few edges to calibrate on. Rank the pairs by their score.")
        excess = partial(self._excess_log_odds, view.relation)
        return self._task.probabilities(ScoredPairs(self._snapshot, calibrations, scores, exists, rivals, excess))

    def _excess_log_odds(self, relation: int | None) -> float:
        if relation not in self._excesses:
            with self._workspace.threads() as pool:
                self._excesses[relation] = excess_log_odds(
                    self.scorer(relation), self._views(relation), FOLD_SHARE, pool
                )
        return self._excesses[relation]

    def ratings(self, view: View, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        evidence, model = self._scorers[0].evidence, self._models[0]
        if model.relations is not None:
            raise ValueError(
                "A predictor that is fitted for some relations learns no ratings. Fit it without relation."
            )
        if RATINGS not in model.rankers:
            raise ValueError(
                "This predictor had no ratings that differ, or too few to learn from. Name their column by rating."
            )

        def rate(batch: QueryBatch, positions: np.ndarray, targets: np.ndarray) -> np.ndarray:
            return expected_ratings(model, evidence.pair_features(batch, positions, targets), evidence.place)

        return self._apply(rate, self._views(), sources, targets, if_impossible=np.nan)

    def reasons(self, view: View, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """A text for each pair."""
        in_words = partial(explanations.reasons_in_words, self.scorer(view.relation))
        return self._apply(in_words, view, sources, targets, if_impossible=_IMPOSSIBLE_PAIR.evidence)

    def _apply(
        self, function: PairFunction, view: View, sources: np.ndarray, targets: np.ndarray, if_impossible: float | str
    ) -> np.ndarray:
        """The function's value for each pair that could be an edge."""
        is_possible = self._are_possible(view, sources, targets)
        sources, targets = self._users_first(sources[is_possible], targets[is_possible])
        values = np.full(len(is_possible), if_impossible, object if isinstance(if_impossible, str) else np.float32)
        computed = np.empty(len(sources), values.dtype)
        with self._workspace.threads(len(sources) // _PAIRS_PER_SOURCE) as pool:
            ranking.pairs_in_batches(view, sources, targets, function, computed, pool)
        values[is_possible] = computed
        return values

    def _are_possible(self, view: View, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        types = self._snapshot.types
        return view.joins[types[sources], types[targets]] & (sources != targets)

    def _users_first(self, sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In a bipartite graph, turn each pair so that it begins at its user."""
        is_reversed = self._snapshot.is_bipartite & (self._snapshot.types[sources] == 1)
        return np.where(is_reversed, targets, sources), np.where(is_reversed, sources, targets)

    def explain(self, view: View, source: Hashable, target: Hashable, limit: int | None) -> list[ExplanationRow]:
        sources = self.nodes.required_rows([source], "source", self._types_at(view, _SOURCE))
        targets = self.nodes.required_rows([target], "target", self._types_at(view, _TARGET))
        if not self._are_possible(view, sources, targets)[0]:
            return [_IMPOSSIBLE_PAIR]
        sources, targets = self._users_first(sources, targets)
        return explanations.explain(self.scorer(view.relation), view.batch(sources), int(targets[0]), limit)

    def importance(self, relation: int | None) -> dict[str, float]:
        """The mean contribution of each kind of evidence: to the hidden edges, or else to the best pairs."""
        model = self._models[-1]
        if relation is None and model.importance:
            return model.importance
        if relation is not None and any(model.importance_by_relation[relation : relation + 1]):
            return model.importance_by_relation[relation]
        view = self._views(self._models[0].relations[0] if relation is None and self._models[0].relations else relation)
        scorer, found = self.scorer(view.relation), self.best(view, _PAIRS_FOR_IMPORTANCE, repeats=False)
        with self._workspace.threads() as pool:
            return importance_of_pairs(scorer, view, found, pool)


def _require_room(result_count: int) -> None:
    if result_count > 1_000_000:  # asking the system would slow a small request down
        what = f"A table of {result_count:,} links"
        require_memory(_BYTES_PER_RESULT * result_count, what, "Lower k, or name fewer sources.")
