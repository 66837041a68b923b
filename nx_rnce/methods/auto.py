"""The default: regularized NCE with its reach and budget set by the graph. docs/auto.md gives the reasons."""

from typing import Any

import numpy as np

from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.methods.fitting import Fitter
from nx_rnce.methods.job import GraphJob, Job
from nx_rnce.methods.options import Folder, Seed
from nx_rnce.methods.public import public
from nx_rnce.methods.starts import start
from nx_rnce.methods.trained import (
    LEARNING_RATE,
    LINE_CAP,
    NOISE_POWER,
    default_samples,
    negative_sampling,
    regularized,
    settle_beta,
)
from nx_rnce.sampling.edges import EdgeSampler
from nx_rnce.sampling.pagerank import PageRankSampler
from nx_rnce.sampling.sources import Visits, visit_sizes
from nx_rnce.training.products import smooth
from nx_rnce.training.tables import Table
from nx_rnce.training.updates import NegativeSampling
from nx_rnce.vectors.node_vectors import NodeVectors

# A walk lasts until it has gathered this much entropy, in nats, on average.
_WALK_ENTROPY = {"classification": 9.0, "links": 20.0}
_DAMPINGS = 0.1, 0.95
_BETAS = {"w1": 0.05, "w2": 0.1, "w3": 0.01, "gaussian": 0.5, "laplacian": 0.5}
_AGAINST_DIRECTION = 0.5
_SOURCE_POWER = 0.75
_RUN = 3
# What a linear classifier wants at its usual regularization: this length, and a constant beside it.
_LENGTH, _CONSTANT, _FEWEST_FOR_A_CONSTANT = 2.0, 1.5, 16
# For links, a node's squared length is 1 + this / degree: the fewer its edges, the less surely it is placed.
_UNCERTAINTY = 3.5


@public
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
) -> NodeVectors:
    """Embed with settings chosen from the graph's size and density. ``kv.info`` shows them.

    Nodes are paired with those that short walks from them reach: the sparser the graph, the further.
    Node and context vectors are trained by NCE with the w3 distance, added, and smoothed over the graph.
    A directed edge is also followed backward, at half its weight.

    Parameters
    ----------
    {shared}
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
    with GraphJob("auto", locals()) as job:
        job.require_tables(3)
        fitter, graph = Fitter(job), measures.both_ways(job.graph, _AGAINST_DIRECTION)
        job.settle("init", "spectral")
        job.settle("samples", default_samples(job.active, len(graph.indices)))
        if task == "reconstruction":
            return job.result(_fit_edges(fitter, graph).release())
        job.findings["score"] = "cosine"
        if task == "links":
            table = _fit_walks(fitter, graph, dim)
            vectors = smooth(graph.to_scipy(), table, job.options["damping"], 20, job.crew).release()
            vectors *= np.sqrt(1 + _UNCERTAINTY / np.maximum(np.diff(graph.indptr), 1), dtype=np.float32)[:, None]
            return job.result(vectors)
        columns = dim - (dim >= _FEWEST_FOR_A_CONSTANT)
        table = smooth(graph.to_scipy(), _fit_walks(fitter, graph, columns), 0.5, 4, job.crew)
        vectors = np.full((len(graph), dim), _CONSTANT, np.float32)
        np.multiply(table.values, _LENGTH, out=vectors[:, :columns])
        return job.result(vectors)


def _fit_walks(fitter: Fitter, graph: CSRGraph, columns: int) -> Table:
    """The sum of node and context vectors, trained on what walks reach."""
    job = fitter.job
    job.findings["step_entropy"] = entropy = measures.step_entropy(graph)
    steps = _WALK_ENTROPY[job.options["task"]] / max(entropy, 1e-6)
    damping = job.settle("damping", round(float(np.clip(1 - 1 / steps, *_DAMPINGS)), 3))
    update = _settle_update(job, graph, _BETAS, negatives=5, learning_rate=LEARNING_RATE, group_size=32)
    sources = np.where(job.isolated, 0, measures.out_strength(graph)) ** _SOURCE_POWER
    walks = visit_sizes(graph, max(round(_RUN * (1 - damping) * fitter.parts), 1))
    visits = Visits(sources, walks, job.options["samples"], 1 / (1 - damping))
    model = start(job, graph, 2, slice(0, columns))
    fitter.fit(model, PageRankSampler(graph, visits, damping, with_start=False), update)
    model.nodes.values += model.contexts.values
    return model.nodes


def _fit_edges(fitter: Fitter, graph: CSRGraph) -> Table:
    """One table, trained hard on the edges alone."""
    job = fitter.job
    job.refuse("damping", "with task='reconstruction', which pairs neighbours only")
    betas = _BETAS | {"w3": 0.015}
    sources = np.where(job.isolated, 0, measures.out_strength(graph))
    # A node that fills much of a group takes all those steps at once, which at this rate would diverge.
    group_size = 4 if 16 * sources.max() > sources.sum() else 16
    update = _settle_update(job, graph, betas, negatives=10, learning_rate=2 * LEARNING_RATE, group_size=group_size)
    visits = Visits(sources, visit_sizes(graph, 2, fitter.parts), job.options["samples"])
    model = start(job, graph, 1)
    fitter.fit(model, EdgeSampler(graph, visits), update)
    return model.nodes


def _settle_update(job: Job, graph: CSRGraph, betas: dict[str, float], **defaults: float) -> NegativeSampling:
    for name, value in defaults.items():
        job.settle(name, value)
    objective = regularized(job, settle_beta(job, betas), cap=LINE_CAP)
    return negative_sampling(job, objective, measures.strength(graph) ** NOISE_POWER)
