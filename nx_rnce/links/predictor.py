"""`LinkPredictor`. Pickles name this module, so it must not move."""

import contextlib
import dataclasses
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Unpack

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce.features.encoding import encode
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.sides import users_first, with_declared_sides
from nx_rnce.inputs.convert import convert
from nx_rnce.links import learning, ranking
from nx_rnce.links.context import Context
from nx_rnce.links.evidence import Asking, Evidence
from nx_rnce.links.learning import Lesson
from nx_rnce.links.metrics import metric_names
from nx_rnce.links.naming import FIRST_SIDE, SECOND_SIDE, Names
from nx_rnce.links.vectors import embed_for_links
from nx_rnce.options.checks import whole
from nx_rnce.options.declarations import Options, TableOptions
from nx_rnce.options.signatures import Seed, refuse_unknown
from nx_rnce.runtime.blas import one_blas_thread
from nx_rnce.runtime.machine import require_memory, usable_cores
from nx_rnce.runtime.messages import some, suggestion, warn
from nx_rnce.runtime.progress import Progress
from nx_rnce.runtime.threads import ThreadPool
from nx_rnce.vectors.node_vectors import NodeVectors

# The score of a pair that cannot be an edge. It is finite, since metrics refuse infinity.
_IMPOSSIBLE = -1000.0
# Starting threads, and limiting those of BLAS, would take longer than a request for so few sources.
_FEW_SOURCES = 4
_BYTES_A_RESULT = 100


class LinkPredictor:
    """Predict a graph's missing links, or recommend items to its users.

    It hides some of the graph's own edges, and learns which evidence finds them: counts of paths, the nodes'
    vectors and their degrees. Then it ranks with all edges back. Weights and direction count. In a bipartite
    graph, a node is offered only the other side. Nothing needs tuning, and the fit happens at once.

    Parameters
    ----------
    G : graph
        Anything that :func:`embed` takes. A rectangular sparse matrix is users by items.
    weight : str or None
        The edge attribute or column that holds the weights. None ignores them.
    features, node_type, edge_type : optional
        As in :func:`to_csr`. Features are evidence too, and also serve nodes without edges. With edge types it learns
        each relation from the paths through all of them, and the methods' `relation` says which is asked about.
    workers : int, optional
        Threads. By default the usable cores.
    seed : int or numpy.random.Generator, optional
        Makes the answers reproducible, with any number of workers.
    progress : bool, optional
        Show a progress bar. By default, after two seconds in a terminal or notebook.
    **table
        `source`, `target`, `directed` and `bipartite`, for an edge table: see :func:`to_csr`.

    Attributes
    ----------
    vectors : NodeVectors
        The embedding that it uses.
    report : pandas.DataFrame
        Its own recall, NDCG and mean reciprocal rank at 10, and those of popularity and of plain path counts,
        on hidden ``edges`` that it did not learn from. Empty for a graph of fewer than 200 edges, which is
        ranked by a fixed rule.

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
        weight: Hashable = "weight",
        features: Any = None,
        node_type: Any = None,
        workers: int | None = None,
        seed: Seed | None = None,
        progress: bool | None = None,
        **table: Unpack[TableOptions],
    ) -> None:
        refuse_unknown("LinkPredictor", table)
        known = {"features": features, "node_type": node_type}
        options = Options.checked(weight=weight, **known, workers=workers, seed=seed, progress=progress, **table)
        graph = users_first(with_declared_sides(convert(G, options), G))
        relations: list[Hashable] = [None, *(graph.relations or ())]
        if few := [name for name in relations if not learning.fold_count(graph, name)]:
            subject = "The graph has" if None in few else f"The relations {some(few)} have"
            warn(
                f"{subject} fewer than {learning.FEWEST_EDGES} edges, too few to learn from and to check on. "
                "Links are ranked by a fixed rule: shared neighbours, then three-step paths and the vectors."
            )
        generator, self._workers = np.random.default_rng(options.seed), options.workers
        embeddings = 1 + max(learning.fold_count(graph, name) for name in relations)
        with Progress("LinkPredictor", progress) as bar, self._threads() as pool:

            def embed(edges: CSRGraph) -> NodeVectors:
                vectors = embed_for_links(edges, self._workers, None if seed is None else generator)
                bar.advance(1 / (embeddings + 1))
                return vectors

            vectors = embed(graph)
            encoded = encode(graph, 0, pool, generator).table.values if graph.features else None
            context = Context(graph, vectors, encoded, pool)
            self._prepare(context, vectors, learning.learn(context, embed, relations, pool, generator))
            bar.advance(1.0)

    def _prepare(self, context: Context, vectors: NodeVectors, lessons: dict[Hashable, Lesson]) -> None:
        self.vectors, self._context, self._lessons = vectors, context, lessons
        self._names, self._evidence = Names(context.graph, vectors), dict[Hashable, Evidence]()
        rows = {(name, method): row for name, own in lessons.items() for method, row in own.report.items()}
        index = pd.MultiIndex.from_tuples(
            [("any" if n is None else n, m) for n, m in rows], names=["relation", "method"]
        )
        report = pd.DataFrame(list(rows.values()), index, [*metric_names(learning.REPORTED_K), "edges"])
        self.report = report if context.graph.relations else report.droplevel("relation")

    def __repr__(self) -> str:
        graph = self._context.graph
        return f"<LinkPredictor: {len(graph):,} nodes, {graph.number_of_edges():,} edges>"

    def __getstate__(self) -> dict[str, Any]:
        """Only what cannot be computed again, as plain values and public classes."""
        lessons = [lesson.as_plain() for lesson in self._lessons.values()]
        graph, features = dataclasses.replace(self._context.graph, features=None), self._context.features
        return {
            "graph": graph,
            "vectors": self.vectors,
            "features": features,
            "lessons": lessons,
            "workers": self._workers,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._workers, lessons = state["workers"], map(Lesson.from_plain, state["lessons"])
        with self._threads() as pool:
            context = Context(state["graph"], state["vectors"], state["features"], pool)
        self._prepare(context, state["vectors"], {lesson.plan.relation: lesson for lesson in lessons})

    def top(
        self,
        k: int = 10,
        sources: Iterable[Hashable] | None = None,
        candidates: Iterable[Hashable] | None = None,
        relation: Hashable = None,
    ) -> pd.DataFrame:
        """Find each source's likeliest new neighbours.

        Parameters
        ----------
        k : int
            How many for each source. It gets fewer if there are no more candidates.
        sources : iterable of nodes, optional
            By default every node, or the first side of a bipartite graph.
        candidates : iterable of nodes, optional
            What to choose from. By default every node of a type that the source's type has edges to.
        relation : optional
            One of the graph's edge types. By default, an edge of any type.

        Returns
        -------
        pandas.DataFrame
            With the columns ``source``, ``target`` and ``score``; each source's best first.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> links = nx_rnce.LinkPredictor(nx.les_miserables_graph(), seed=0)
        >>> links.top(5, sources=["Cosette"], candidates=["Gavroche", "Valjean"]).target.tolist()
        ['Gavroche']
        """
        k, (evidence, scorer) = whole()("k", k), self._about(relation)
        if sources is None:
            rows = learning.usual_sources(self._context, evidence.plan)
        else:
            rows = self._names.distinct_rows(sources, "sources", FIRST_SIDE)
            self._refuse_idle(evidence, rows)
        among = self._among(evidence, candidates, self._context.types[rows])
        self._require_room(len(rows) * min(k, len(self.vectors) if among is None else int(among.sum())))
        with self._threads(len(rows)) as pool:
            return self._names.table(ranking.top(evidence, scorer, rows, k, pool, among))

    def best(self, k: int = 1000, relation: Hashable = None) -> pd.DataFrame:
        """Find the whole graph's `k` likeliest new edges, best first. An undirected pair comes once.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> nx_rnce.LinkPredictor(nx.les_miserables_graph(), seed=0).best(5).shape
        (5, 3)
        """
        k, (evidence, scorer) = min(whole()("k", k), len(self.vectors) ** 2), self._about(relation)
        self._require_room(4 * k)
        with self._threads() as pool:
            rows = learning.usual_sources(self._context, evidence.plan)
            return self._names.table(ranking.best(evidence, scorer, rows, k, pool))

    def score(self, pairs: Iterable[Any], relation: Hashable = None) -> np.ndarray:
        """Score pairs of nodes, given as a list, an array or a table. Higher is likelier.

        Scores rank the pairs of one predictor and relation, and are no calibrated probabilities. A pair that cannot
        be an edge, such as two users, gets -1000.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> links = nx_rnce.LinkPredictor(nx.les_miserables_graph(), seed=0)
        >>> near, far = links.score([("Cosette", "Gavroche"), ("Napoleon", "Jondrette")])
        >>> bool(near > far)
        True
        """
        (evidence, scorer), (sources, targets) = self._about(relation), self._names.pair_rows(pairs)
        possible = evidence.plan.joins[self._context.types[sources], self._context.types[targets]] & (
            sources != targets
        )
        scores = np.full(len(sources), _IMPOSSIBLE, np.float32)
        with self._threads(len(sources) // 64) as pool:
            scores[possible] = ranking.score_pairs(evidence, scorer, sources[possible], targets[possible], pool)
        return scores

    def top_for(
        self,
        neighbours: Iterable[Hashable],
        k: int = 10,
        candidates: Iterable[Hashable] | None = None,
        relation: Hashable = None,
    ) -> pd.DataFrame:
        """As :meth:`top`, for a node that is not in the graph and has edges to `neighbours`: a new user's items, say.

        Returns
        -------
        pandas.DataFrame
            With the columns ``target`` and ``score``, best first. Without neighbours, mostly what is popular.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> links = nx_rnce.LinkPredictor(nx.les_miserables_graph(), seed=0)
        >>> links.top_for(["Enjolras", "Bossuet", "Joly"], k=3).shape
        (3, 2)
        """
        k, (evidence, scorer) = whole()("k", k), self._about(relation)
        rows = np.sort(self._names.distinct_rows(neighbours, "neighbours", SECOND_SIDE))
        fitting = evidence.plan.joins[:, self._context.types[rows]].all(axis=1) & evidence.plan.starts
        if not fitting.any():
            raise ValueError(
                "No type of node has edges to all of these neighbours. Pass those of one side or relation."
            )
        own_type = int(fitting.argmax())
        offer = evidence.offer(own_type, self._among(evidence, candidates, np.array([own_type])))
        known = sp.csr_array((np.ones(len(rows), bool), rows.astype(np.int32), [0, len(rows)]), (1, len(self.vectors)))
        asking = Asking(self._context.newcomer(rows, relation), known, np.zeros(1, np.int64), own_type)
        found = ranking.scored_shortlist(evidence, scorer, asking, offer, ranking.list_sizes(evidence, asking.rows, k))
        return self._names.table(found.top(k)).drop(columns="source")

    def _about(self, relation: Hashable) -> tuple[Evidence, ranking.Scorer]:
        if relation not in self._lessons:
            names = list(self._lessons)[1:]
            advice = suggestion(relation, names) if names else "Pass edge_type= to LinkPredictor to have relations."
            raise ValueError(f"The graph has no relation {relation!r}. {advice}")
        if relation not in self._evidence:
            self._evidence[relation] = Evidence(self._context, self._lessons[relation].plan)
        return self._evidence[relation], self._lessons[relation].ranker.score

    def _refuse_idle(self, evidence: Evidence, rows: np.ndarray) -> None:
        if len(idle := rows[~evidence.plan.starts[self._context.types[rows]]]):
            raise ValueError(
                f"No such edge begins at a node of the type of {self.vectors.index_to_key[idle[0]]!r}. "
                "If they end there, pass it among the candidates, and leave out sources."
            )

    def _among(self, evidence: Evidence, candidates: Any, source_types: np.ndarray) -> np.ndarray | None:
        if candidates is None:
            return None
        rows, among = (
            self._names.distinct_rows(candidates, "candidates", SECOND_SIDE),
            np.zeros(len(self.vectors), bool),
        )
        reachable = evidence.plan.joins[np.unique(source_types)].any(axis=0)
        if len(rows) and len(source_types) and not reachable[self._context.types[rows]].any():
            raise ValueError(
                f"No such edge leads from the sources to a node like {self.vectors.index_to_key[rows[0]]!r}. "
                "Pass candidates of the other side, or name the sources."
            )
        among[rows] = True
        return among

    @staticmethod
    def _require_room(results: int) -> None:
        if results > 1_000_000:
            require_memory(
                _BYTES_A_RESULT * results, f"A table of {results:,} links", "Lower k, or name fewer sources."
            )

    @contextlib.contextmanager
    def _threads(self, sources: float = np.inf) -> Iterator[ThreadPool]:
        few = sources <= _FEW_SOURCES
        limit = contextlib.nullcontext() if few else one_blas_thread()
        with ThreadPool(1 if few else self._workers or usable_cores()) as pool, limit:
            yield pool
