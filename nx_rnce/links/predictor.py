"""`LinkPredictor`. Pickles name this module, so it must not move."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd

from nx_rnce._core.options.checks import flag, whole
from nx_rnce._core.options.declarations import GraphOptions, Options, TableOptions
from nx_rnce._core.options.signatures import Seed, refuse_unknown
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.index import pandas_index
from nx_rnce.graph.sides import with_declared_sides
from nx_rnce.io.convert import convert
from nx_rnce.links import training
from nx_rnce.links.embedding import encoded_features, full_embedding, is_full
from nx_rnce.links.explanations import ExplanationRow
from nx_rnce.links.growth import grown
from nx_rnce.links.preparation import prepare_link_task, warn_of_unused_times
from nx_rnce.links.queries import link_table, one_end
from nx_rnce.links.query_engine import QueryEngine
from nx_rnce.links.reports import report_table
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.state import PredictorState
from nx_rnce.links.unusual import JudgedEdges, judge_edges
from nx_rnce.links.views import View
from nx_rnce.links.workspace import Workspace
from nx_rnce.validation.ranking_metrics import Scored
from nx_rnce.vectors.node_vectors import NodeVectors

Ids = Iterable[Hashable] | None


class LinkPredictor:
    """Predict a graph's missing links, a log's next events, or a knowledge graph's missing facts.

    It hides some of the graph's own edges, and learns which evidence finds them. Then it ranks with all edges back.
    With times it hides the future; with relations, the one that is asked about. Weights, direction and ratings count.
    In a bipartite graph, a node is offered only the other side. Nothing needs tuning, and the fit happens at once.

    Parameters
    ----------
    G : graph
        Anything that :func:`embed` takes. A rectangular sparse matrix is users by items.
    horizon : duration or "next", optional
        With times, how far ahead to predict: a duration such as "7D" or "2 months", or a number in the unit of the
        times. "next" asks for each source's very next event. By default it lasts for a tenth as many events as the log.
    relation : optional
        Fit only this relation, or a list of them. That is quicker, and the report rests on more of their edges.
    weight : str or None
        The edge attribute or column that holds the weights. None ignores them.
    features, node_type : optional
        As in :func:`to_csr`. Features are evidence too, and also serve nodes without edges.
    workers : int, optional
        Threads. By default the usable cores.
    seed : int or numpy.random.Generator, optional
        Makes the answers reproducible, with any number of workers.
    progress : bool, optional
        Show a progress bar. By default, after two seconds in a terminal or notebook.
    edge_type, time, rating : str or False, optional
        The columns or edge attributes that have these roles: see :func:`~nx_rnce.to_csr`.
    **table
        A table's `source`, `target`, `directed`, `bipartite` and `dropna`.

    Attributes
    ----------
    report : pandas.DataFrame
        Its recall, NDCG and mean reciprocal rank at 10, and those of plain methods, on hidden ``edges`` that it
        had not learnt from. With times, ``unseen`` is the share of those whose target was not yet known, which count as
        misses. Empty for a graph of fewer than 200 edges, which is ranked by a fixed rule.
    importance : pandas.Series
        What each kind of evidence adds to the score of a hidden edge, on average. The largest comes first.
    vectors : NodeVectors
        An embedding of the graph. Unless the fit needed it, it is made on first use.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> G = nx.les_miserables_graph()
    >>> G.remove_edge("Enjolras", "Courfeyrac")
    >>> links = nx_rnce.LinkPredictor(G, seed=0)
    >>> "Courfeyrac" in links.top(3, sources=["Enjolras"]).target.tolist()
    True
    >>> links.report.columns.tolist()
    ['recall@10', 'ndcg@10', 'mrr@10', 'edges']
    """

    def __init__(
        self,
        G: Any,
        *,
        horizon: Any = None,
        relation: Any = None,
        weight: Hashable = "weight",
        features: Any = None,
        node_type: Any = None,
        workers: int | None = None,
        seed: Seed | None = None,
        progress: bool | None = None,
        edge_type: Hashable = None,
        time: Hashable = None,
        rating: Hashable = None,
        **table: Unpack[TableOptions],
    ) -> None:
        refuse_unknown(LinkPredictor, table)
        options = Options.checked(
            weight=weight,
            features=features,
            node_type=node_type,
            workers=workers,
            seed=seed,
            progress=progress,
            edge_type=edge_type,
            time=time,
            rating=rating,
            **table,
        )
        graph = with_declared_sides(convert(G, options), G)
        if horizon is None:  # a horizon without times is an error
            warn_of_unused_times(graph)
        graph, conventions, task = prepare_link_task(graph, horizon, wants_times=options.time not in (None, False))
        workspace = Workspace(Stream.from_seed(options.seed), options.workers, is_seeded=seed is not None)
        snapshot = Snapshot(graph, conventions, encoded_features(graph, workspace))
        models = training.learn_models(task, snapshot, workspace, _relation_numbers(snapshot, relation), progress)
        self._serve(PredictorState(task, snapshot, workspace, models))

    def _serve(self, state: PredictorState) -> None:
        self._state = state
        self._engine = QueryEngine(state)
        relations_first = sorted(state.models, key=lambda model: model.relations is None)
        self.report = report_table([row for model in relations_first for row in model.report], state.snapshot.relations)

    def __repr__(self) -> str:
        graph = self._state.snapshot.graph
        return f"<LinkPredictor: {len(graph):,} nodes, {graph.number_of_edges():,} edges>"

    def __getstate__(self) -> dict[str, Any]:
        return self._state.as_plain()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._serve(PredictorState.from_plain(state))

    @property
    def _graph(self) -> CSRGraph:
        return self._state.snapshot.graph

    def _use_workers(self, workers: int) -> None:
        self._state.workspace.workers = workers

    def _updated(self, G: Any, keep: bool, options: GraphOptions) -> Self:
        """What :func:`update` returns."""
        updated = object.__new__(type(self))
        updated._serve(grown(self._state, self._engine.nodes, G, keep, options))
        return updated

    @cached_property
    def vectors(self) -> NodeVectors:
        embedding = self._state.workspace.embedding
        if embedding is not None and is_full(embedding):
            return embedding
        return full_embedding(self._state.snapshot, self._state.workspace)

    @cached_property
    def importance(self) -> pd.Series:
        return _importance_series(self._engine.importance(None))

    def importance_of(self, relation: Hashable) -> pd.Series:
        """As `importance`, for the edges of one relation.

        Examples
        --------
        >>> import pandas, nx_rnce
        >>> facts = [(f"drug {n}", "in class", f"class {n % 30}") for n in range(300)]
        >>> facts += [(f"drug {n}", "treats", f"disease {n % 30}") for n in range(270)]
        >>> links = nx_rnce.LinkPredictor(pandas.DataFrame(facts, columns=["head", "relation", "tail"]), seed=0)
        >>> links.importance_of("treats").index[0]
        'in class → inverse in class → treats, so treats'
        """
        return _importance_series(self._engine.importance(self._engine.relation_number(relation)))

    def top(
        self,
        k: int = 10,
        sources: Ids = None,
        candidates: Ids = None,
        relation: Hashable = None,
        *,
        targets: Ids = None,
        repeats: bool = False,
        probability: bool = False,
        reasons: bool = False,
        bare_ids: bool = False,
    ) -> pd.DataFrame:
        """Find each source's likeliest new targets, or each target's likeliest new sources.

        Parameters
        ----------
        k : int
            How many for each. It gets fewer if there are no more candidates.
        sources, targets : iterable of nodes, optional
            One of the two. By default every node is a source, or the first side of a bipartite graph.
            Those that the graph lacks are left out, with a warning.
        candidates : iterable of nodes, optional
            What to choose from. By default every node of a fitting type. Those that the graph lacks are skipped.
        relation : optional
            One of the graph's edge types. By default, an edge of any type, or the one that was fitted.
        repeats : bool
            With times: pairs that have occurred may come again. A dislike never does.
        probability, reasons : bool
            Add a column with each pair's :meth:`probability`, or with the strongest evidence for it in words.
        bare_ids : bool
            Give 8 for the node ``("item", 8)``.

        Returns
        -------
        pandas.DataFrame
            With the columns ``source``, ``target`` and ``score``; each one's best first. A result for one relation
            also has the column ``relation``.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> links = nx_rnce.LinkPredictor(nx.les_miserables_graph(), seed=0)
        >>> links.top(5, sources=["Cosette"], candidates=["Gavroche", "Valjean"]).target.tolist()
        ['Gavroche']
        """
        engine = self._engine
        asking, argument = one_end(sources, targets)
        view = engine.view(relation, backward=targets is not None, repeats=flag("repeats", repeats))
        found = engine.top(view, whole()("k", k), asking, argument, candidates, repeats)
        if targets is not None:
            found = Scored(found.targets, found.sources, found.scores)
        return self._link_table(relation, found, probability, reasons, bare_ids)

    def best(
        self,
        k: int = 1000,
        relation: Hashable = None,
        *,
        repeats: bool = False,
        probability: bool = False,
        reasons: bool = False,
        bare_ids: bool = False,
    ) -> pd.DataFrame:
        """Find the whole graph's `k` likeliest new edges, best first. The options are those of :meth:`top`.

        An undirected pair comes once, and each type of node keeps to one column.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> nx_rnce.LinkPredictor(nx.les_miserables_graph(), seed=0).best(5).shape
        (5, 3)
        """
        engine = self._engine
        view = engine.view(relation, repeats=flag("repeats", repeats))
        return self._link_table(relation, engine.best(view, whole()("k", k), repeats), probability, reasons, bare_ids)

    def _link_table(
        self, relation: Hashable, found: Scored, probability: bool, reasons: bool, bare_ids: bool
    ) -> pd.DataFrame:
        engine, view = self._engine, self._engine.view(relation)
        table = _with_relation(link_table(engine.nodes, found, flag("bare_ids", bare_ids)), view)
        if flag("probability", probability):
            table["probability"] = engine.probabilities(view, found.sources, found.targets).astype(np.float32)
        if flag("reasons", reasons):
            table["reasons"] = engine.reasons(view, found.sources, found.targets)
        return table

    def unusual(self, k: int = 20, relation: Hashable = None, *, bare_ids: bool = False) -> pd.DataFrame:
        """Find the graph's `k` edges that the rest of it explains least: errors, fraud, or bridges between groups.

        Each edge is judged by the graph without it, whatever its times and its rating. The first call takes a few times
        as long as a fit without times.

        Parameters
        ----------
        k : int
        relation : optional
            Only the edges of this relation. By default those of all, each judged as an edge of its relation.
        bare_ids : bool

        Returns
        -------
        pandas.DataFrame
            With the columns ``source``, ``target`` and ``score``, and ``relation`` if the graph has any; the lowest
            score first. A score is the logarithm of how much likelier the edge is than a random pair.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> G = nx.planted_partition_graph(5, 20, 0.5, 0, seed=0)
        >>> G.add_edge(3, 77)
        >>> nx_rnce.LinkPredictor(G, seed=0).unusual(1)[["source", "target"]].to_numpy().tolist()
        [[3, 77]]
        """
        k, bare_ids = whole()("k", k), flag("bare_ids", bare_ids)
        number = None if relation is None else self._engine.relation_number(relation)
        edges, scores = self._judged_edges
        rows = (np.arange(len(edges)) if number is None else np.flatnonzero(edges.relations == number))[:k]
        table = link_table(self._engine.nodes, Scored(edges.sources, edges.targets, scores).take(rows), bare_ids)
        if edges.relations is not None:
            table["relation"] = pandas_index(edges.relation_names)[edges.relations[rows]]
        return table

    @cached_property
    def _judged_edges(self) -> JudgedEdges:
        return judge_edges(self._state)

    def top_for(
        self,
        neighbours: Any = (),
        k: int = 10,
        candidates: Ids = None,
        relation: Hashable = None,
        *,
        features: Any = None,
        repeats: bool = False,
        probability: bool = False,
        reasons: bool = False,
        bare_ids: bool = False,
    ) -> pd.DataFrame:
        """As :meth:`top`, for a source that is not in the graph, such as a visitor to a shop.

        Parameters
        ----------
        neighbours : list, dict, pandas.Series, row of a matrix, or table
            Its history: ids, the oldest first; a rating or weight for each id; or its rows of the table.
            With none, it is offered what is popular. With relations, a bare id has the relation that is asked about
            if any node has that with it, and else the one that most often leads to it.
        features : dict, pandas.Series, or one row of a table or matrix, optional
            Without a history, it is offered what the nodes with the closest features have, or would be offered.

        Returns
        -------
        pandas.DataFrame
            With the columns ``target`` and ``score``, best first.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> links = nx_rnce.LinkPredictor(nx.les_miserables_graph(), seed=0)
        >>> links.top_for(["Enjolras", "Bossuet", "Joly"], k=3).shape
        (3, 2)
        """
        engine = self._engine
        view = engine.view(relation, repeats=flag("repeats", repeats))
        visitor = engine.visitor(view, neighbours, features)
        found = engine.top_for(visitor, whole()("k", k), candidates, repeats)
        targets = engine.nodes.ids_at(found.targets, flag("bare_ids", bare_ids))
        table = _with_relation(pd.DataFrame({"target": targets, "score": found.scores}, copy=False), view)
        if flag("probability", probability):
            table["probability"] = engine.probabilities_for(visitor, found).astype(np.float32)
        if flag("reasons", reasons):
            table["reasons"] = engine.reasons_for(visitor, found)
        return table

    def score(self, pairs: Iterable[Any], relation: Hashable = None) -> np.ndarray:
        """Score pairs of nodes, given as a list, an array or a table. Higher is likelier.

        A table's own column of relations counts, and so does the middle of ``(head, relation, tail)``. Scores are
        about log-odds. A pair that cannot be an edge, such as two users, gets -1000.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> links = nx_rnce.LinkPredictor(nx.les_miserables_graph(), seed=0)
        >>> near, far = links.score([("Cosette", "Gavroche"), ("Napoleon", "Jondrette")])
        >>> bool(near > far)
        True
        """
        return self._engine.for_pairs(pairs, relation, self._engine.scores)

    def probability(self, pairs: Iterable[Any], relation: Hashable = None) -> np.ndarray:
        """For pairs as :meth:`score` takes them, the chance that each occurs within the horizon, and is not disliked.

        Without times, it is the chance that the pair is an edge if a tenth of the edges are missing, which for an
        edge of the graph is 1. Both are calibrated on hidden edges. With a duration for a horizon, it follows the
        number of events that the log's pace, weekdays included, leads one to expect.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> links = nx_rnce.LinkPredictor(nx.les_miserables_graph(), seed=0)
        >>> bool(links.probability([("Napoleon", "Jondrette")])[0] < 0.01)
        True
        """
        return self._engine.for_pairs(pairs, relation, self._engine.probabilities)

    def rating(self, pairs: Iterable[Any]) -> np.ndarray:
        """For pairs as :meth:`score` takes them, the rating to expect if each occurs. NaN if it cannot.

        Examples
        --------
        >>> import numpy, pandas, nx_rnce
        >>> log = pandas.DataFrame(numpy.random.default_rng(0).integers(60, size=(900, 2)), columns=["user", "item"])
        >>> log["stars"] = 1 + 4 * (log.item % 2)
        >>> poor, good = nx_rnce.LinkPredictor(log, seed=0).rating([(0, 2), (0, 1)])
        >>> bool(poor < 2), bool(good > 4)
        (True, True)
        """
        return self._engine.for_pairs(pairs, None, self._engine.ratings)

    def explain(
        self, source: Hashable, target: Hashable, relation: Hashable = None, *, limit: int | None = 4
    ) -> pd.DataFrame:
        """Say why a pair has its score.

        Parameters
        ----------
        source, target : node
        relation : optional
        limit : int or None
            Show at most so many reasons, and sum up the others. None lists them all, with every rule that fired.

        Returns
        -------
        pandas.DataFrame
            Each piece of ``evidence`` in words, its ``contribution`` to the score, and in ``via`` a list of the nodes
            behind it. The strongest comes first. With the last row, the baseline, they add up to the score.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> links = nx_rnce.LinkPredictor(nx.les_miserables_graph(), seed=0)
        >>> why = links.explain("Cosette", "Gavroche").set_index("evidence")
        >>> sorted(why.via["4 shared neighbours"])
        ['Javert', 'Marius', 'Thenardier', 'Valjean']
        """
        engine = self._engine
        return self._explanation_table(engine.explain(engine.view(relation), source, target, _checked_limit(limit)))

    def explain_for(
        self, history: Any, target: Hashable, relation: Hashable = None, *, features: Any = None, limit: int | None = 4
    ) -> pd.DataFrame:
        """As :meth:`explain`, for a source that is not in the graph. Its `history` is as :meth:`top_for` takes it.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> links = nx_rnce.LinkPredictor(nx.les_miserables_graph(), seed=0)
        >>> why = links.explain_for(["Enjolras", "Bossuet", "Joly"], "Courfeyrac").set_index("evidence")
        >>> sorted(why.via["3 shared neighbours"])
        ['Bossuet', 'Enjolras', 'Joly']
        """
        engine = self._engine
        visitor = engine.visitor(engine.view(relation), history, features)
        return self._explanation_table(engine.explain_for(visitor, target, _checked_limit(limit)))

    def _explanation_table(self, rows: list[ExplanationRow]) -> pd.DataFrame:
        keys = self._engine.nodes.keys
        cells = [(evidence, contribution, [keys[node] for node in via]) for evidence, contribution, via in rows]
        return pd.DataFrame(cells, columns=list(ExplanationRow._fields))


def _relation_numbers(snapshot: Snapshot, relation: Any) -> list[int] | None:
    """The option `relation` of a fit: one, a list of them, or None."""
    names = relation if isinstance(relation, list | set) else [relation]
    if not names:
        raise ValueError("relation is empty. Name at least one, or leave it out to fit all.")
    numbers = {snapshot.relation_number(name) for name in names}
    return sorted(number for number in numbers if number is not None) or None


def _with_relation(table: pd.DataFrame, view: View) -> pd.DataFrame:
    if view.relation is not None:
        table["relation"] = pandas_index([view.snapshot.relations[view.relation]]).repeat(len(table))
    return table


def _checked_limit(limit: int | None) -> int | None:
    return None if limit is None else whole()("limit", limit)


def _importance_series(by_evidence: dict[str, float]) -> pd.Series:
    values = pd.Series(by_evidence, dtype=float, name="importance").rename_axis("evidence")
    return values.sort_values(ascending=False, kind="stable")
