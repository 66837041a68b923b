"""VERSE (Tsitsulin et al. 2018): a node and a sample of a similarity to it as a positive pair."""

import math
from typing import Any

import numpy as np

from nx_rnce.graph import measures
from nx_rnce.methods.fitting import Fitter
from nx_rnce.methods.job import GraphJob
from nx_rnce.methods.options import Folder, Seed
from nx_rnce.methods.public import public
from nx_rnce.methods.starts import start
from nx_rnce.methods.trained import negative_sampling, regularized, release, settle_beta
from nx_rnce.sampling.edges import EdgeSampler
from nx_rnce.sampling.pagerank import PageRankSampler, SimRankSampler
from nx_rnce.sampling.sampler import Sampler
from nx_rnce.sampling.sources import Visits, visit_sizes
from nx_rnce.vectors.node_vectors import NodeVectors

# The paper's values.
_BETAS = {"w1": 0.01, "w2": 0.02, "w3": 0.01, "gaussian": 0.05, "laplacian": 0.01}
_RANDOM_SPREAD = 0.5
_SAMPLES_A_NODE = 10_000
_RUN = 8
_SPECTRAL_LENGTH = 1.5


@public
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
) -> NodeVectors:
    """Embed by VERSE: the dot products of one table learn a similarity between nodes.

    Sources and negatives are drawn uniformly, so a node with few edges gets as much training as a hub.

    Parameters
    ----------
    {shared}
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
    with GraphJob("verse", locals()) as job:
        job.require_tables(1)
        job.settle("init", "spectral")
        job.settle("learning_rate", 0.0025)
        job.settle("samples", _SAMPLES_A_NODE * job.active)
        job.settle("group_size", 32)
        fitter = Fitter(job)
        biases = {"positive_bias": math.log(job.active), "negative_bias": math.log(job.active / negatives)}
        update = negative_sampling(job, regularized(job, settle_beta(job, _BETAS), **biases), np.ones(len(job.nodes)))
        sampler = _sampler(job, fitter.parts)
        model = start(job, job.graph, 1, spread=_RANDOM_SPREAD, length=_SPECTRAL_LENGTH)
        fitter.fit(model, sampler, update, decays=False)
        return job.result(*release(model))


def _sampler(job: GraphJob, parts: int) -> Sampler:
    graph, samples, similarity = job.graph, job.options["samples"], job.options["similarity"]
    run = min(_RUN, job.options["group_size"])
    if similarity == "adjacency":
        job.refuse("damping", "with similarity='adjacency'")
        return EdgeSampler(graph, Visits(1.0 * ~measures.sinks(graph), visit_sizes(graph, run, parts), samples))
    damping, sources = job.settle("damping", 0.85), 1.0 * ~job.isolated
    if similarity == "simrank":
        return SimRankSampler(graph, Visits(sources, visit_sizes(graph, run, parts), samples), damping)
    visits = Visits(sources, visit_sizes(graph, 1, parts), samples, 1 / (1 - damping))
    return PageRankSampler(graph, visits, damping, with_start=True)
