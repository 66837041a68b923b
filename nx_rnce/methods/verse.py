"""VERSE (Tsitsulin et al. 2018): each node is paired with nodes drawn by their similarity to it."""

import dataclasses
import math
from collections.abc import Hashable
from typing import Any, Unpack

import numpy as np

from nx_rnce._core.options.checks import refuse_unused
from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Folder, Seed, runs
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine import nce
from nx_rnce.engine.dataset import prepare
from nx_rnce.engine.initialization import initial_model
from nx_rnce.engine.sampling.edges import EdgeSampler
from nx_rnce.engine.sampling.pagerank import PageRankSampler, SimRankSampler
from nx_rnce.engine.sampling.sampler import Sampler
from nx_rnce.engine.sampling.visits import Visits, visit_sizes
from nx_rnce.engine.small_steps import in_small_steps
from nx_rnce.engine.training_job import Training
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.vectors.node_vectors import NodeVectors

# The paper's values.
_BETAS = {"w1": 0.01, "w2": 0.02, "w3": 0.01, "gaussian": 0.05, "laplacian": 0.01}
_RANDOM_SPREAD = 0.5
_SAMPLES_PER_NODE = 10_000
_STREAK = 8
_SPECTRAL_LENGTH = 1.5


def _embed(G: Any, given: Options) -> NodeVectors:
    graph, data = prepare(G, given)
    defaults = Options(init="spectral", learning_rate=0.0025, samples=_SAMPLES_PER_NODE * data.active, group_size=32)
    if given.similarity == "adjacency":
        refuse_unused("with similarity='adjacency'", damping=given.damping)
    else:
        defaults = dataclasses.replace(defaults, damping=0.85)
    with Training(data, given, in_small_steps(given, defaults), nce.distance_defaults(given, _BETAS)) as job:
        job.require_tables(1)
        objective = nce.regularized(
            job.options, positive_bias=math.log(data.active), negative_bias=math.log(data.active / given.negatives)
        )
        learner = nce.negative_sampling(job, objective, np.ones(len(graph)))
        model = initial_model(job, graph, tables=1, spread=_RANDOM_SPREAD, length=_SPECTRAL_LENGTH)
        job.fit(model, _sampler(job, graph), learner, decays=False)
        return job.result(*nce.release(model))


def _sampler(job: Training, graph: CSRGraph) -> Sampler:
    """The pairs of the chosen similarity, with all sources equally likely."""
    samples = job.options.samples
    damping = job.options.damping
    source_weights = np.where(job.data.isolated, 0.0, 1.0)
    if job.options.similarity == "ppr":
        visits = Visits(source_weights, visit_sizes(graph, 1, job.parts), samples, pairs_per_draw=1 / (1 - damping))
        return PageRankSampler(graph, visits, damping, with_start=True)
    sizes = visit_sizes(graph, min(_STREAK, job.options.group_size), job.parts)
    if job.options.similarity == "simrank":
        return SimRankSampler(graph, Visits(source_weights, sizes, samples), damping)
    source_weights = np.where(measures.sinks(graph), 0.0, 1.0)
    return EdgeSampler(graph, Visits(source_weights, sizes, samples))


@dispatchable
@runs(_embed)
def verse(
    G: Any,
    *,
    dim: int = 128,
    similarity: str = "ppr",
    damping: float | None = None,
    samples: int | None = None,
    dist: str | None = "w3",
    beta: float | None = None,
    gamma: float | None = None,
    negatives: int = 5,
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
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **table: Unpack[TableOptions],
) -> NodeVectors:
    """Embed by VERSE: the dot products of one table learn a similarity between nodes.

    Sources and negatives are drawn uniformly, so a node with few edges gets as much training as a hub.

    Parameters
    ----------
    {options}
    similarity : {"ppr", "adjacency", "simrank"}
        Personalized PageRank, a node's own edges, or SimRank.
    damping : float, optional
        The chance that a PageRank or SimRank walk goes on; 0.85 by default.
    learning_rate : float, optional
        The rate, which stays constant; 0.0025 by default.

    Returns
    -------
    NodeVectors

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.verse(nx.barbell_graph(6, 0), similarity="ppr", seed=0)
    >>> bool(kv.similarity(0, 1) > kv.similarity(0, 11))
    True
    """
