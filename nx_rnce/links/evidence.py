"""The candidates for an edge of one relation, and the evidence for each."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph.measures import with_dislikes
from nx_rnce.linalg.top_k import unordered_top_scores
from nx_rnce.links.context import Context, Profiles
from nx_rnce.links.metrics import entries
from nx_rnce.links.path_counts import PathCounter
from nx_rnce.links.plan import Plan, edges_of
from nx_rnce.links.shortlists import most_popular
from nx_rnce.links.similarities import MIRRORED_COSINES
from nx_rnce.pipeline.recommender import USER_CONSTANT

# Up to so many pairs that could be an edge, all are candidates.
_FEW_PAIRS = 500_000
# Searching by vectors is quadratic. Beyond so many targets, only a recommender does it.
_MOST_SEARCHED = 50_000
# A recommender's vectors propose this many times as many candidates as its paths.
_RECOMMENDED = 3


class Asking(NamedTuple):
    """Sources of one type: some `rows` of `profiles` and of `known`, which holds the edges that are not news."""

    profiles: Profiles
    known: sp.csr_array
    rows: np.ndarray
    type: int


class Offer(NamedTuple):
    """The nodes that may be a source's target."""

    allowed: np.ndarray  # flags
    by_popularity: np.ndarray
    searched: np.ndarray  # the vectors of `by_popularity`
    place: np.ndarray  # each allowed node's place in `by_popularity`


class Evidence:
    """A pair's evidence is its path counts, then its cosines, then the traits of either end."""

    def __init__(self, context: Context, plan: Plan) -> None:
        self.context, self.plan = context, plan
        edges, types = edges_of(context.graph, plan.relation), context.types
        self.known = sp.csr_array(
            (with_dislikes(context.graph) > context.graph.to_scipy().astype(bool))
            + edges.astype(bool)
            + sp.eye_array(len(types), dtype=bool, format="csr")
        )
        self.known.sort_indices()
        self.popularity = np.bincount(edges.indices, minlength=len(types))
        self._counter, self._offers = PathCounter(context.network, plan.paths), dict[int, Offer]()
        sizes = np.bincount(types)
        self._tries_all = sizes @ plan.joins @ sizes <= _FEW_PAIRS
        paths, cosines, traits = len(plan.paths), len(context.nodes.spaces), context.nodes.traits.shape[1]
        self._mirror = np.concatenate(
            [
                [plan.paths.index(path.reversed(context.network)) for path in plan.paths],
                *(paths + len(MIRRORED_COSINES) * space + np.array(MIRRORED_COSINES) for space in range(cosines)),
                paths + len(MIRRORED_COSINES) * cosines + np.roll(np.arange(2 * traits), traits),
            ]
        )
        self.width = len(self._mirror)

    def asking(self, rows: np.ndarray) -> Asking:
        """For some of the graph's nodes, all of one type."""
        return Asking(self.context.nodes, self.known, rows, int(self.context.types[rows[0]]))

    def offer(self, source_type: int, among: np.ndarray | None = None) -> Offer:
        """The nodes of the right types, and only those flagged in `among`."""
        if among is None and source_type in self._offers:
            return self._offers[source_type]
        if among is None:
            nodes = np.flatnonzero(self.plan.joins[source_type][self.context.types])
            order = nodes[np.argsort(-self.popularity[nodes], kind="stable")]
        else:
            order = self.offer(source_type).by_popularity
            order = order[among[order]]
        place = np.full(len(self.popularity), -1, np.int32)
        place[order] = np.arange(len(order))
        searched = self.context.searched[order if self.context.recommends or len(order) <= _MOST_SEARCHED else []]
        offer = Offer(place >= 0, order, searched, place)
        return self._offers.setdefault(source_type, offer) if among is None else offer

    def shortlist(self, asking: Asking, offer: Offer, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each source's candidates, at least `sizes` if there are so many: positions in `asking.rows`, and nodes."""
        rows, nodes = asking.rows, len(offer.allowed)
        if self._tries_all or len(offer.by_popularity) <= _RECOMMENDED * sizes.min():
            return most_popular(offer.by_popularity, asking.known, rows, np.full(len(rows), len(offer.by_popularity)))
        sizes = np.minimum(sizes, len(offer.by_popularity))
        owners, targets = self.context.search.best(asking.profiles.steps, asking.known, rows, sizes, offer.allowed)
        codes = [_distinct(owners * nodes + targets)]
        # Where paths lead to few nodes, the vectors and popularity have to find more.
        few = np.flatnonzero(np.bincount(codes[0] // nodes, minlength=len(rows)) < sizes)
        owners, targets = most_popular(offer.by_popularity, asking.known, rows[few], sizes[few])
        codes.append(few[owners] * nodes + targets)
        seeking = np.arange(len(rows)) if self.context.recommends else few
        if len(seeking) and len(offer.searched):
            count = int(sizes.min()) * (_RECOMMENDED if self.context.recommends else 1)
            owners, targets = self._nearest(asking._replace(rows=rows[seeking]), offer, count)
            codes.append(seeking[owners] * nodes + targets)
        return np.divmod(_distinct(np.concatenate(codes)), nodes)

    def _nearest(self, asking: Asking, offer: Offer, count: int) -> tuple[np.ndarray, np.ndarray]:
        if asking.profiles.are_nodes:
            queries = self.context.searched[asking.rows]
        else:
            own = asking.profiles.spaces[0].own.values
            queries = np.pad(own, ((0, 0), (0, offer.searched.shape[1] - own.shape[1])), constant_values=USER_CONSTANT)
        known = asking.known[asking.rows]
        places = offer.place[known.indices]
        bounds = np.concatenate([[0], np.cumsum(places >= 0)])[known.indptr]
        barred = sp.csr_array(
            (known.data[places >= 0], places[places >= 0], bounds), (len(queries), len(offer.searched))
        )
        barred.sort_indices()
        found, scores = unordered_top_scores(queries, offer.searched, count, barred, np.arange(len(queries)))
        return np.nonzero(np.isfinite(scores))[0], offer.by_popularity[found[np.isfinite(scores)]]

    def is_new(self, asking: Asking, owners: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return ~entries(asking.known, asking.rows[owners], targets)

    def about(self, asking: Asking, owners: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """A row for each pair of `asking.rows[owners]` and `targets`. One source's pairs should stand together."""
        own, nodes = asking.profiles, self.context.nodes
        sources, targets = asking.rows[owners].astype(np.int64), targets.astype(np.int64)
        counts = self._counter.count(own.steps, own.strengths, sources, targets, own.are_nodes)
        cosines = (mine.cosines(sources, all_, targets) for mine, all_ in zip(own.spaces, nodes.spaces, strict=True))
        evidence = np.hstack([counts, *cosines, own.traits[sources], nodes.traits[targets]])
        if not self.context.graph.directed:
            # An undirected pair is always shown the same way round, so that it has one score.
            types, degree, other = self.context.types[targets], own.traits[sources, 0], nodes.traits[targets, 0]
            later = (degree > other) | ((degree == other) & (sources > targets))
            turned = np.where(types == asking.type, later, types < asking.type)
            evidence[turned] = evidence[turned][:, self._mirror]
        return evidence


def _distinct(codes: np.ndarray) -> np.ndarray:
    # np.unique hashes before it sorts, which takes several times as long.
    codes = np.sort(codes)
    return codes[np.diff(codes, prepend=-1) != 0]
