"""The default method: regularized NCE with its reach and budget set by the graph. docs/auto.md gives the reasons."""

from collections.abc import Hashable
from typing import Any, Unpack

import numpy as np

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.products import smooth
from nx_rnce._core.options.checks import refuse_unused
from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Folder, Seed, runs
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine import nce, uncertainty
from nx_rnce.engine.dataset import Dataset, prepare
from nx_rnce.engine.heterophily import add_negative_end
from nx_rnce.engine.initialization import initial_model
from nx_rnce.engine.sampling.edges import EdgeSampler
from nx_rnce.engine.sampling.pagerank import PageRankSampler
from nx_rnce.engine.sampling.visits import Visits, make_visits, visit_sizes
from nx_rnce.engine.schedules.learning_rate import MAX_ADAPTIVE_STEPS, EarlyStopping
from nx_rnce.engine.small_steps import in_small_steps
from nx_rnce.engine.training.negative_sampling import NegativeSampling
from nx_rnce.engine.training_job import Training
from nx_rnce.engine.vector_length import limited_by_noise, suitable_length
from nx_rnce.engine.weight_tempering import tempered
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.methods.auto_settings import budget, has_dominant_node, link_damping, rate_defaults, similarity_damping
from nx_rnce.methods.features.fusion import fuse
from nx_rnce.methods.features.trust import edges_alone
from nx_rnce.methods.recommender import recommend
from nx_rnce.methods.triples import embed_triples
from nx_rnce.vectors.node_vectors import NodeVectors, set_degrees

_BETAS = {"w1": 0.05, "w2": 0.1, "w3": 0.01, "gaussian": 0.5, "laplacian": 0.5}
# A directed edge is also followed backward, at this share of its weight.
_BACKWARD_WEIGHT = 0.5
_GROUP_SIZE = 32
# Smoothing needs the most memory: the table, and three working copies of half its columns.
_PEAK_TABLES = 2.5
# A streak takes its steps against a negative all at once. At a high rate, a longer step than this overshoots.
_MAX_PUSH = 0.25

# The mean length of a streak. Large graphs are those that are visited community by community.
_STREAK = 3
_STREAK_IN_LARGE_GRAPHS = 9
_MAX_PAIRS_PER_EDGE_AND_VISIT = 30

# Smoothing takes half of a node's vector from its neighbours if it has this many edges for each step of a walk.
_HALF_SMOOTHED_DEGREE = 3.5
_MAX_SMOOTHING_STEPS = 15

_LINK_SMOOTHING_STEPS = 20
# A node's squared length is 1 + this / degree: the fewer its edges, the less certain its position.
_LINK_LENGTHENING = 2.5


def _embed(G: Any, given: Options) -> NodeVectors:
    kv = _embed_for_task(G, given)
    kv.info.setdefault("trust", edges_alone())
    return kv


def _embed_for_task(G: Any, given: Options) -> NodeVectors:
    if given.task != "classification":
        refuse_unused(f"with task={given.task!r}", uncertainty=given.uncertainty)
    if given.task == "triples":
        return embed_triples(G, given)
    refuse_unused("without task='triples'", penalty=given.penalty)
    if given.task == "recommend":
        return recommend(G, given)
    graph, data = prepare(G, given)
    recipe = {"classification": _for_similarity, "links": _for_links, "reconstruction": _for_reconstruction}[given.task]
    return recipe(measures.both_ways(tempered(graph), _BACKWARD_WEIGHT), data, given)


def _for_similarity(graph: CSRGraph, data: Dataset, given: Options) -> NodeVectors:
    """Train briefly on PageRank pairs, smooth, add the negative end of the spectrum and the features, and finish."""
    entropy = measures.step_entropy(graph)
    damping = given.damping or similarity_damping(entropy, data.active)
    samples, early_stopping = budget(graph, data) if given.samples is None else (given.samples, None)
    defaults = Options(damping=damping, samples=samples, uncertainty=_default_uncertainty(given))
    defaults = defaults.with_defaults(rate_defaults(graph, data, damping))
    defaults = in_small_steps(given, defaults, cost=2)
    distance = nce.distance_defaults(given, _BETAS | {"w3": 0.02})
    with Training(data, given, defaults, _common_defaults(graph, data), distance) as job:
        table = _train_on_walks(job, graph, source_power=0.5, limit_repeats=True, early_stopping=early_stopping)
        # The fewer edges a node has, the more of its vector it takes from its neighbours.
        walk_length = 1 / (1 - damping)
        neighbour_shares = 1 / (1 + np.diff(graph.indptr) / (_HALF_SMOOTHED_DEGREE * walk_length))
        smoothing_steps = min(round(2 * walk_length), _MAX_SMOOTHING_STEPS)
        smooth(graph.to_scipy(), table, neighbour_shares, smoothing_steps, job.pool, data.order)
        negative_end = add_negative_end(job, measures.symmetric_matrix(graph), table)
        table.widen(job.pool)
        vectors = table.release()
        findings = _add_features(job, graph, vectors, entropy, negative_end)
        findings["samples"] = round(job.budget_used * job.options.samples)
        length = suitable_length(graph, vectors, ~data.isolated)
        degrees = np.diff(graph.indptr)
        if job.options.uncertainty:
            strengths = uncertainty.strengths(graph, job.options.uncertainty, findings.get("trust", edges_alone()))
            parts = uncertainty.random_parts(graph.to_scipy(), degrees, strengths, job.pool)
            uncertainty.add_parts(vectors, parts, vectors, job.pool)
            length = limited_by_noise(length, parts)
        vectors *= length
        kv = job.result(vectors, score="cosine", step_entropy=entropy, negative_end=negative_end, **findings)
        return set_degrees(kv, degrees if job.options.uncertainty else None)


def _default_uncertainty(given: Options) -> float:
    if given.dim >= uncertainty.MIN_DIM:
        return 1.0
    refuse_unused(f"with dim under {uncertainty.MIN_DIM}", uncertainty=given.uncertainty or None)
    return 0.0


def _for_links(graph: CSRGraph, data: Dataset, given: Options) -> NodeVectors:
    """Train on longer walks, smooth, and make the vectors of nodes with few edges longer."""
    entropy = measures.step_entropy(graph)
    reach = Options(damping=link_damping(entropy))
    defaults = in_small_steps(given, _common_defaults(graph, data))
    with Training(data, given, reach, defaults, nce.distance_defaults(given, _BETAS)) as job:
        table = _train_on_walks(job, graph, source_power=0.75)
        smooth(graph.to_scipy(), table, job.options.damping, _LINK_SMOOTHING_STEPS, job.pool, data.order)
        table.widen(job.pool)
        vectors = table.release()
        findings = _add_features(job, graph, vectors, entropy)
        degrees = np.maximum(np.diff(graph.indptr), 1)
        vectors *= np.sqrt(1 + _LINK_LENGTHENING / degrees, dtype=np.float32)[:, None]
        return job.result(vectors, score="cosine", step_entropy=entropy, **findings)


def _for_reconstruction(graph: CSRGraph, data: Dataset, given: Options) -> NodeVectors:
    """Fit one table closely to the edges alone."""
    refuse_unused("with task='reconstruction', which pairs neighbours only", damping=given.damping)
    if graph.features:
        raise ValueError("task='reconstruction' learns from the edges alone. Pass features=False, or another task.")
    group_size = 4 if has_dominant_node(graph, data) else 16
    defaults = Options(negatives=10, learning_rate=0.035, group_size=group_size)
    defaults = in_small_steps(given, defaults.with_defaults(_common_defaults(graph, data)))
    with Training(data, given, defaults, nce.distance_defaults(given, _BETAS | {"w3": 0.015})) as job:
        job.require_tables(2)
        source_weights = np.where(data.isolated, 0, measures.out_strength(graph))
        visits = Visits(source_weights, visit_sizes(graph, streak=2, parts=job.parts), job.options.samples)
        sampler = EdgeSampler(graph, visits)
        learner = _learner(job, graph)
        model = initial_model(job, graph, tables=1)
        job.fit(model, sampler, learner)
        return job.result(model.nodes.release())


def _add_features(
    job: Training, graph: CSRGraph, vectors: np.ndarray, entropy: float, negative_end: float = 0.0
) -> dict[str, Any]:
    """Fuse the graph's features into `vectors`, in place. Returns what `kv.info` is to say about that."""
    if not graph.features:
        return {}
    with_features, trust = fuse(
        graph, vectors, entropy, job.pool, job.stream.child("features").generator(), negative_end
    )
    job.count_as_placed(with_features)
    return {"trust": trust}


def _common_defaults(graph: CSRGraph, data: Dataset) -> Options:
    """The defaults that the three tasks in this module fall back on."""
    samples = nce.default_samples(data.active, len(graph.indices))
    return Options(
        init="spectral", samples=samples, negatives=5, learning_rate=nce.LEARNING_RATE, group_size=_GROUP_SIZE
    )


def _train_on_walks(
    job: Training,
    graph: CSRGraph,
    source_power: float,
    limit_repeats: bool = False,
    early_stopping: EarlyStopping | None = None,
) -> PaddedMatrix:
    """Train on PageRank pairs, and return the sum of node and context vectors.

    Sources are drawn by their strength to the power `source_power`. With `limit_repeats`, a node with few edges
    starts fewer walks at a visit.
    """
    job.require_tables(_PEAK_TABLES / 2 if job.is_compact else _PEAK_TABLES)
    options = job.options
    stop_chance = 1 - options.damping  # a walk gives 1 / this pairs
    source_weights = np.where(job.data.isolated, 0, measures.out_strength(graph)) ** source_power
    order = job.data.order if options.group_size > 1 else None
    streak = _STREAK if order is None else _STREAK_IN_LARGE_GRAPHS
    walks_per_visit = visit_sizes(graph, max(round(streak * stop_chance * job.parts), 1))
    if limit_repeats:
        walks_per_edge = max(round(_MAX_PAIRS_PER_EDGE_AND_VISIT * stop_chance), 1)
        walks_per_visit = np.minimum(walks_per_visit, visit_sizes(graph, walks_per_edge, job.parts))
    sweeps = MAX_ADAPTIVE_STEPS if early_stopping else None
    visits = make_visits(source_weights, walks_per_visit, options.samples, 1 / stop_chance, order, sweeps)
    # These are built before the tables, so that their temporaries do not add to the peak of memory.
    sampler = PageRankSampler(graph, visits, options.damping, with_start=False)
    learner = _learner(job, graph)
    model = initial_model(job, graph, tables=2, compact=job.is_compact)
    job.fit(model, sampler, learner, early_stopping=early_stopping)
    model.nodes.fill(lambda rows: model.nodes.read(rows) + model.contexts.read(rows), job.pool)
    return model.nodes


def _learner(job: Training, graph: CSRGraph) -> NegativeSampling:
    objective = nce.regularized(job.options, cap=nce.LINE_CAP, max_push=_MAX_PUSH)
    return nce.negative_sampling(job, objective, measures.strength(graph) ** nce.NOISE_POWER)


@dispatchable
@runs(_embed)
def auto(
    G: Any,
    *,
    task: str = "classification",
    dim: int = 128,
    damping: float | None = None,
    samples: int | None = None,
    uncertainty: float | None = None,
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
    A node with few edges is then made less like any other, so that the nearest are not mere leaves.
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
