"""The default: regularized NCE with its reach and budget set by the graph. docs/auto.md gives the reasons."""

from typing import Any, Unpack

import numpy as np

from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.linalg.products import smooth
from nx_rnce.options.checks import refuse_unused
from nx_rnce.options.declarations import Options, TableOptions
from nx_rnce.options.signatures import Folder, Seed, runs
from nx_rnce.pipeline import nce
from nx_rnce.pipeline.dataset import Dataset, prepare
from nx_rnce.pipeline.initialization import initial_model
from nx_rnce.pipeline.training import Training
from nx_rnce.runtime.networkx_internals import dispatchable
from nx_rnce.sampling.edges import EdgeSampler
from nx_rnce.sampling.pagerank import PageRankSampler
from nx_rnce.sampling.sources import Visits, visit_sizes
from nx_rnce.training.negative_sampling import NegativeSampling
from nx_rnce.vectors.node_vectors import NodeVectors

# A walk lasts until it has gathered this much entropy, in nats, on average.
_WALK_ENTROPY = {"classification": 9.0, "links": 20.0}
_DAMPINGS = 0.1, 0.95
_BETAS = {"w1": 0.05, "w2": 0.1, "w3": 0.01, "gaussian": 0.5, "laplacian": 0.5}
_AGAINST_DIRECTION = 0.5
_SOURCE_POWER = 0.75
_STREAK = 3
# What a linear classifier wants at its usual regularization: this length, and a constant beside it.
_LENGTH, _CONSTANT, _FEWEST_FOR_A_CONSTANT = 2.0, 1.5, 16
# For links, a node's squared length is 1 + this / degree: the fewer its edges, the less surely it is placed.
_UNCERTAINTY = 3.5


def _embed(G: Any, given: Options) -> NodeVectors:
    graph, data = prepare(G, given)
    graph = measures.both_ways(graph, _AGAINST_DIRECTION)
    shared = Options(init="spectral", samples=nce.default_samples(data.active, len(graph.indices)))
    return (_from_edges if given.task == "reconstruction" else _from_walks)(graph, data, given, shared)


def _from_walks(graph: CSRGraph, data: Dataset, given: Options, shared: Options) -> NodeVectors:
    """The sum of node and context vectors, trained on what walks reach, and smoothed."""
    entropy = measures.step_entropy(graph)
    damping = round(float(np.clip(1 - max(entropy, 1e-6) / _WALK_ENTROPY[given.task], *_DAMPINGS)), 3)
    own = Options(damping=damping, negatives=5, learning_rate=nce.LEARNING_RATE, group_size=32)
    with Training(data, given, own, shared, nce.distance_defaults(given, _BETAS)) as job:
        job.require_tables(3)
        dim, damping = given.dim, job.options.damping
        columns = dim - (given.task == "classification" and dim >= _FEWEST_FOR_A_CONSTANT)
        sources = np.where(data.isolated, 0, measures.out_strength(graph)) ** _SOURCE_POWER
        walks = visit_sizes(graph, max(round(_STREAK * (1 - damping) * job.parts), 1))
        visits = Visits(sources, walks, job.options.samples, 1 / (1 - damping))
        model = initial_model(job, graph, 2, slice(0, columns))
        job.fit(model, PageRankSampler(graph, visits, damping, with_start=False), _learner(job, graph))
        table = model.nodes
        table.values += model.contexts.values
        del model
        if given.task == "links":
            vectors = smooth(graph.to_scipy(), table, damping, 20, job.pool).release()
            vectors *= np.sqrt(1 + _UNCERTAINTY / np.maximum(np.diff(graph.indptr), 1), dtype=np.float32)[:, None]
        else:
            smooth(graph.to_scipy(), table, 0.5, 4, job.pool)
            vectors = np.full((len(graph), dim), _CONSTANT, np.float32)
            np.multiply(table.values, _LENGTH, out=vectors[:, :columns])
        return job.result(vectors, score="cosine", step_entropy=entropy)


def _from_edges(graph: CSRGraph, data: Dataset, given: Options, shared: Options) -> NodeVectors:
    """One table, trained hard on the edges alone."""
    refuse_unused("with task='reconstruction', which pairs neighbours only", damping=given.damping)
    sources = np.where(data.isolated, 0, measures.out_strength(graph))
    # A node that fills much of a group takes all those steps at once, which at this rate would diverge.
    group_size = 4 if 16 * sources.max() > sources.sum() else 16
    own = Options(negatives=10, learning_rate=2 * nce.LEARNING_RATE, group_size=group_size)
    with Training(data, given, own, shared, nce.distance_defaults(given, _BETAS | {"w3": 0.015})) as job:
        job.require_tables(3)
        model = initial_model(job, graph, 1)
        visits = Visits(sources, visit_sizes(graph, 2, job.parts), job.options.samples)
        job.fit(model, EdgeSampler(graph, visits), _learner(job, graph))
        return job.result(model.nodes.release())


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
    negatives: int | None = None,
    learning_rate: float | None = None,
    group_size: int | None = None,
    init: Any = None,
    weight: str | None = "weight",
    workers: int | None = None,
    seed: Seed | None = None,
    schedule: str | None = None,
    parts: int | None = None,
    checkpoint: Folder | None = None,
    client: Any = None,
    progress: bool | None = None,
    **table: Unpack[TableOptions],
) -> NodeVectors:
    """Embed with settings chosen from the graph's size and density. ``kv.info`` shows them.

    Nodes are paired with those that short walks from them reach: the sparser the graph, the further.
    Node and context vectors are trained by NCE with the w3 distance, added, and smoothed over the graph.
    A directed edge is also followed backward, at half its weight.

    Parameters
    ----------
    {options}
    task : {"classification", "links", "reconstruction"}
        "classification" also serves similarity and clustering. "links" reaches further, and makes a node
        with few edges longer, so that Euclidean distance predicts links. "reconstruction" trains on
        edges alone, so that the closest pairs are the edges.
    negatives : int, optional
        Noise nodes for each positive pair: 5, or 10 for "reconstruction".
    damping : float, optional
        The chance that a walk goes on after each step.

    Returns
    -------
    NodeVectors

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.auto(nx.karate_club_graph(), seed=0)
    >>> kv.info["dist"], round(kv.info["damping"], 1)
    ('w3', 0.8)
    """
