"""The default: regularized NCE with its reach and budget set by the graph. docs/auto.md gives the reasons."""

from collections.abc import Hashable
from typing import Any, Unpack

import numpy as np

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.products import smooth
from nx_rnce._core.options.checks import refuse_unused
from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Folder, Seed, runs
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine import nce
from nx_rnce.engine.dataset import Dataset, prepare
from nx_rnce.engine.initialization import initial_model
from nx_rnce.engine.length import suitable_length
from nx_rnce.engine.negative_end import add_negative_end
from nx_rnce.engine.sampling.edges import EdgeSampler
from nx_rnce.engine.sampling.pagerank import PageRankSampler
from nx_rnce.engine.sampling.sources import Visits, visit_sizes, visits_of
from nx_rnce.engine.schedules.pace import MOST_STEPS, Patience
from nx_rnce.engine.steadiness import in_small_steps
from nx_rnce.engine.training.negative_sampling import NegativeSampling
from nx_rnce.engine.training_job import Training
from nx_rnce.engine.weights import tempered
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.methods.features.fusion import fuse
from nx_rnce.methods.features.trust import edges_alone
from nx_rnce.methods.recommender import recommend
from nx_rnce.methods.triples import embed_triples
from nx_rnce.vectors.node_vectors import NodeVectors

_BETAS = {"w1": 0.05, "w2": 0.1, "w3": 0.01, "gaussian": 0.5, "laplacian": 0.5}
_AGAINST_DIRECTION = 0.5
_GROUP, _STREAK, _STREAK_IN_LARGE_GRAPHS, _MOST_REPEATS = 32, 3, 6, 12
# The usual budget, and how many of them a run may take while it makes progress.
_PAIRS_A_NODE, _PAIRS_AN_ENTRY, _MOST_BUDGETS = 300, 15, 4
# Cheap pairs take a second or two, and are not worth saving. The dearer a step is, the more it has to gain.
_CHEAP_PAIRS, _DEAR_PAIRS, _LEAST_GAINS = 20_000_000, 60_000_000, (0.05, 0.12)
# A small graph takes a fraction of a second anyway, so it gets more.
_FEWEST_PAIRS, _MOST_PAIRS_A_NODE = 5_000_000, 5000
# The more ways a step can go, the sooner a walk stops.
_ENTROPIES, _CHANCES_TO_STOP = (1.0, 2.2, 3.5, 5.6), (0.05, 0.1, 0.45, 0.9)
# Long walks would blur a small graph, so they stop with a chance of at least this / √nodes.
_SMALL_GRAPH, _MOST_FOR_SIZE = 3.4, 0.45
_LONG_WALKS = 0.6
_FEW_EDGES, _MOST_SMOOTHINGS = 3.5, 15
# For links, a node's squared length is 1 + this / degree: the fewer its edges, the less surely it is placed.
_UNCERTAINTY = 3.5


def _embed(G: Any, given: Options) -> NodeVectors:
    kv = _for_task(G, given)
    kv.info.setdefault("trust", edges_alone())
    return kv


def _for_task(G: Any, given: Options) -> NodeVectors:
    if given.task == "triples":
        return embed_triples(G, given)
    refuse_unused("without task='triples'", penalty=given.penalty)
    if given.task == "recommend":
        return recommend(G, given)
    return embed_graph(*prepare(G, given), given)


def embed_graph(graph: CSRGraph, data: Dataset, given: Options) -> NodeVectors:
    """The default's vectors for a graph that is converted already."""
    recipe = {"classification": _for_similarity, "links": _for_links, "reconstruction": _for_reconstruction}[given.task]
    return recipe(measures.both_ways(tempered(graph), _AGAINST_DIRECTION), data, given)


def _for_similarity(graph: CSRGraph, data: Dataset, given: Options) -> NodeVectors:
    """Short training on what walks reach, smoothed, with the negative end of the spectrum where that is strong."""
    entropy = measures.step_entropy(graph)
    for_size = min(_SMALL_GRAPH / data.active**0.5, _MOST_FOR_SIZE)
    damping = given.damping or _damping(max(float(np.interp(entropy, _ENTROPIES, _CHANCES_TO_STOP)), for_size))
    samples, patience = _budget(graph, data) if given.samples is None else (given.samples, None)
    if damping < _LONG_WALKS:
        pace = Options(learning_rate=nce.LEARNING_RATE if _has_dominant_node(graph, data) else 0.04)
    else:
        # A sparse graph starts further from its goal. But a long walk repeats its pairs, and a group takes
        # all those steps at once, so a high rate needs small groups.
        pace = Options(group_size=8, learning_rate=min(0.1, 0.8 / (given.group_size or 8)))
    distance = nce.distance_defaults(given, _BETAS | {"w3": 0.02})
    own = in_small_steps(given, Options(damping=damping, samples=samples).with_defaults(pace), cost=2)
    with Training(data, given, own, _shared(graph, data), distance) as job:
        table = _train_on_walks(job, graph, 0.5, _MOST_REPEATS, patience)
        # The fewer edges a node has, the more of its vector it takes from its neighbours.
        walk_length = 1 / (1 - damping)
        borrowed = 1 / (1 + np.diff(graph.indptr) / (_FEW_EDGES * walk_length))
        smooth(graph.to_scipy(), table, borrowed, min(round(2 * walk_length), _MOST_SMOOTHINGS), job.pool, data.order)
        negative_end = add_negative_end(job, measures.symmetric_matrix(graph), table)
        vectors = table.release()
        findings = _add_features(job, graph, vectors, entropy, negative_end)
        findings["samples"] = round(job.budget_used * job.options.samples)
        vectors *= suitable_length(graph, vectors, ~data.isolated)
        return job.result(vectors, score="cosine", step_entropy=entropy, negative_end=negative_end, **findings)


def _budget(graph: CSRGraph, data: Dataset) -> tuple[int, Patience | None]:
    """The most pairs to train, and when to stop before that."""
    usual = _PAIRS_A_NODE * data.active + _PAIRS_AN_ENTRY * len(graph.indices)
    if usual <= _FEWEST_PAIRS:
        return min(_FEWEST_PAIRS, max(_MOST_PAIRS_A_NODE * data.active, usual)), None
    most, least_gain = _MOST_BUDGETS * usual, float(np.interp(usual, (_CHEAP_PAIRS, _DEAR_PAIRS), _LEAST_GAINS))
    return most, Patience(min(usual, _CHEAP_PAIRS) / most, least_gain)


def _for_links(graph: CSRGraph, data: Dataset, given: Options) -> NodeVectors:
    """Longer walks, and lengths that tell of degrees."""
    entropy = measures.step_entropy(graph)
    own, distance = Options(damping=_damping(entropy / 20)), nce.distance_defaults(given, _BETAS)
    with Training(data, given, own, in_small_steps(given, _shared(graph, data)), distance) as job:
        table = _train_on_walks(job, graph)
        vectors = smooth(graph.to_scipy(), table, job.options.damping, 20, job.pool, data.order).release()
        findings = _add_features(job, graph, vectors, entropy)
        vectors *= np.sqrt(1 + _UNCERTAINTY / np.maximum(np.diff(graph.indptr), 1), dtype=np.float32)[:, None]
        return job.result(vectors, score="cosine", step_entropy=entropy, **findings)


def _for_reconstruction(graph: CSRGraph, data: Dataset, given: Options) -> NodeVectors:
    """One table, trained hard on the edges alone."""
    refuse_unused("with task='reconstruction', which pairs neighbours only", damping=given.damping)
    if graph.features:
        raise ValueError("task='reconstruction' learns from the edges alone. Pass features=False, or another task.")
    sources = np.where(data.isolated, 0, measures.out_strength(graph))
    group_size = 4 if _has_dominant_node(graph, data) else 16
    own = Options(negatives=10, learning_rate=2 * nce.LEARNING_RATE, group_size=group_size)
    distance = nce.distance_defaults(given, _BETAS | {"w3": 0.015})
    with Training(data, given, in_small_steps(given, own.with_defaults(_shared(graph, data))), distance) as job:
        job.require_tables(2)
        visits = Visits(sources, visit_sizes(graph, 2, job.parts), job.options.samples)
        sampler, learner = EdgeSampler(graph, visits), _learner(job, graph)
        model = initial_model(job, graph, 1)
        job.fit(model, sampler, learner)
        return job.result(model.nodes.release())


def _add_features(
    job: Training, graph: CSRGraph, vectors: np.ndarray, entropy: float, negative_end: float = 0.0
) -> dict[str, Any]:
    if not graph.features:
        return {}
    with_features, trust = fuse(
        graph, vectors, entropy, job.pool, job.stream.child("features").generator(), negative_end
    )
    job.count_as_placed(with_features)
    return {"trust": trust}


def _shared(graph: CSRGraph, data: Dataset) -> Options:
    samples = nce.default_samples(data.active, len(graph.indices))
    return Options(init="spectral", samples=samples, negatives=5, learning_rate=nce.LEARNING_RATE, group_size=_GROUP)


def _damping(chance_to_stop: float) -> float:
    return round(float(np.clip(1 - chance_to_stop, 0.1, 0.95)), 3)


def _has_dominant_node(graph: CSRGraph, data: Dataset) -> bool:
    """A node that fills much of a group takes all those steps at once, which at a high rate would diverge."""
    strengths = measures.out_strength(graph)[~data.isolated]
    return bool(16 * strengths.max() > strengths.sum())


def _train_on_walks(
    job: Training,
    graph: CSRGraph,
    source_power: float = 0.75,
    repeats: int | None = None,
    patience: Patience | None = None,
) -> PaddedMatrix:
    """The sum of node and context vectors, for sources that are drawn by a power of their degree.

    One visit to a source yields about `repeats` pairs for each of its edges at most.
    """
    job.require_tables(2)
    damping = job.options.damping
    sources = np.where(job.data.isolated, 0, measures.out_strength(graph)) ** source_power
    order = job.data.order if job.options.group_size > 1 else None
    streak = _STREAK if order is None else _STREAK_IN_LARGE_GRAPHS
    walks = visit_sizes(graph, max(round(streak * (1 - damping) * job.parts), 1))
    if repeats:
        walks = np.minimum(walks, visit_sizes(graph, max(round(repeats * (1 - damping)), 1), job.parts))
    visits = visits_of(sources, walks, job.options.samples, 1 / (1 - damping), order, MOST_STEPS if patience else None)
    # Before the tables, so that their temporaries do not add to the peak of memory.
    sampler, learner = PageRankSampler(graph, visits, damping, with_start=False), _learner(job, graph)
    if order is not None:
        learner.sharing_groups = max(_GROUP // job.options.group_size, 1)
    model = initial_model(job, graph, 2)
    job.fit(model, sampler, learner, patience=patience)
    nodes, contexts = (table.values for table in model)
    job.pool.for_each(lambda rows: np.add(nodes[rows], contexts[rows], out=nodes[rows]), model.nodes.slices())
    return model.nodes


def _learner(job: Training, graph: CSRGraph) -> NegativeSampling:
    return nce.negative_sampling(
        job, nce.regularized(job.options, cap=nce.LINE_CAP), measures.strength(graph) ** nce.NOISE_POWER
    )


@dispatchable
@runs(_embed)
def auto(
    G: Any,
    *,
    task: str = "classification",
    dim: int = 128,
    damping: float | None = None,
    samples: int | None = None,
    dist: str | None = "w3",
    beta: float | None = None,
    gamma: float | None = None,
    penalty: float | None = None,
    negatives: int | None = None,
    learning_rate: float | None = None,
    group_size: int | None = None,
    init: Any = None,
    weight: str | None = "weight",
    features: Any = None,
    node_type: Any = None,
    workers: int | None = None,
    seed: Seed | None = None,
    schedule: str | None = None,
    parts: int | None = None,
    checkpoint: Folder | None = None,
    client: Any = None,
    progress: bool | None = None,
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **table: Unpack[TableOptions],
) -> NodeVectors:
    """Embed with settings chosen from the graph's size and density. ``kv.info`` shows them.

    Nodes are paired with those that short walks from them reach: the sparser the graph, the further.
    Node and context vectors are trained by NCE with the w3 distance, added, and smoothed over the graph.
    A directed edge is also followed backward, at half its weight. Weights that lie more than a factor
    of 4 from the median count only by their logarithm beyond that.

    `features` are weighed against the edges by how far neighbours share them and how predictable the edges
    are; ``kv.info["trust"]`` has that evidence. With `node_type`, negative samples have the type of the true
    neighbour. With `edge_type`, no relation drowns another.

    Parameters
    ----------
    {options}
    task : {"classification", "links", "recommend", "triples", "reconstruction"}
        "classification" also serves similarity and clustering. "links" reaches further, and makes a node
        with few edges longer, so that Euclidean distance tells edges from random pairs; to rank missing
        links, use :class:`LinkPredictor`. "recommend" takes a bipartite graph, and gives vectors whose dot
        product ranks a user's items, popularity included; there, features place only the nodes without
        edges; and with times, a user leans toward recent items. "triples" gives a knowledge graph's relations
        vectors too, in ``kv.relations``. "reconstruction" trains on edges alone, so that the closest pairs are
        the edges.
    negatives : int, optional
        Noise nodes for each positive pair: 5, or 10 for "reconstruction". For "recommend" and "triples", a few
        hundred for each group of pairs.
    damping : float, optional
        The chance that a walk goes on after each step.

    Returns
    -------
    NodeVectors

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.auto(nx.karate_club_graph(), seed=0)
    >>> kv.info["dist"], kv.info["damping"]
    ('w3', 0.55)
    """
