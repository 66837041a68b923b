"""The default: regularized NCE with its reach and budget set by the graph. docs/auto.md gives the reasons."""

from typing import Any

import numpy as np

from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.methods.fitting import Fitter
from nx_rnce.methods.job import GraphJob
from nx_rnce.methods.options import DEFAULT_DIST, Folder, Seed
from nx_rnce.methods.public import public
from nx_rnce.methods.starts import start
from nx_rnce.methods.trained import (
    LEARNING_RATE,
    NOISE_POWER,
    default_samples,
    negative_sampling,
    regularized,
    settle_beta,
)
from nx_rnce.sampling.edges import EdgeSampler
from nx_rnce.sampling.pagerank import PageRankSampler
from nx_rnce.sampling.sources import Visits, visit_sizes
from nx_rnce.training.objectives import kernel_loss
from nx_rnce.training.products import smooth
from nx_rnce.training.tables import Table
from nx_rnce.vectors.node_vectors import NodeVectors

# A walk lasts until it has gathered this much entropy, in nats, on average.
_WALK_ENTROPY = {"classification": 9.0, "links": 20.0}
_MOST_DAMPING = 0.95
# At the shortest reach. Pairs further apart should pull less.
_BETAS = {"w1": 0.05, "w2": 0.1, "w3": 0.01, "gaussian": 0.5, "laplacian": 0.5}
_CAP = 0.1
_AGAINST_DIRECTION = 0.5
_SOURCE_POWER = 0.75
_RUN = 3
# What a linear classifier wants at its usual regularization: this length, and a constant beside it.
_LENGTH, _CONSTANT, _FEWEST_FOR_A_CONSTANT = 2.0, 1.5, 16
_UNCERTAINTY = 2.5


@public
def auto(
    G: Any,
    *,
    task: str = "classification",
    dim: int = 128,
    damping: float | None = None,
    samples: int | None = None,
    dist: str | None = DEFAULT_DIST,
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
        edges alone, so that the closest pairs are the edges; its loss is that of :func:`kernel` unless
        `dist` or `beta` is given.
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
        if task == "reconstruction":
            return job.result(_fit_edges(fitter, graph))
        constant = task == "classification" and dim >= _FEWEST_FOR_A_CONSTANT
        table = _fit_walks(fitter, graph, dim - constant)
        if task == "links":
            vectors = smooth(graph.to_scipy(), table, job.options["damping"], 20, job.crew).release()
            vectors *= np.sqrt(1 + _UNCERTAINTY / np.maximum(np.diff(graph.indptr), 1), dtype=np.float32)[:, None]
        else:
            table = smooth(graph.to_scipy(), table, 0.5, 4, job.crew)
            vectors = np.full((len(graph), dim), _CONSTANT, np.float32)
            np.multiply(table.values, _LENGTH, out=vectors[:, : dim - constant])
        job.findings["score"] = "cosine"
        return job.result(vectors)


def _fit_walks(fitter: Fitter, graph: CSRGraph, columns: int) -> Table:
    """Node plus context vectors."""
    job, reach = fitter.job, _WALK_ENTROPY[fitter.job.options["task"]]
    job.findings["step_entropy"] = entropy = measures.step_entropy(graph)
    damping = job.settle("damping", round(float(np.clip(1 - entropy / reach, 0.1, _MOST_DAMPING)), 3))
    if job.options["dist"] == DEFAULT_DIST:
        job.options["dist"] = "w3"
    beta = settle_beta(
        job, {name: round(each * _WALK_ENTROPY["classification"] / reach, 4) for name, each in _BETAS.items()}
    )
    job.settle("learning_rate", LEARNING_RATE)
    job.settle("negatives", 5)
    job.settle("group_size", 32)
    samples = job.settle("samples", default_samples(job.active, len(graph.indices)))
    strengths = np.where(job.isolated, 0, measures.out_strength(graph))
    sizes = visit_sizes(graph, max(round(_RUN * (1 - damping) * fitter.parts), 1))
    sampler = PageRankSampler(
        graph, Visits(strengths**_SOURCE_POWER, sizes, samples, 1 / (1 - damping)), damping, False
    )
    model = start(job, graph, 2, slice(0, columns))
    fitter.fit(model, sampler, negative_sampling(job, regularized(job, beta, cap=_CAP), strengths**NOISE_POWER))
    model.nodes.values += model.contexts.values
    return model.nodes


def _fit_edges(fitter: Fitter, graph: CSRGraph) -> np.ndarray:
    """One table, in which a node's neighbours are near and all others far."""
    job = fitter.job
    job.refuse("damping", "with task='reconstruction', which pairs neighbours only")
    if job.options["dist"] == DEFAULT_DIST and job.options["beta"] is None and job.options["gamma"] is None:
        job.findings |= {"score": "distance", "kernel": "gaussian"}
        objective, noise = kernel_loss("gaussian", 1.0), np.ones(len(graph))
    else:
        job.options["dist"] = "w3" if job.options["dist"] == DEFAULT_DIST else job.options["dist"]
        objective, noise = regularized(job, settle_beta(job, _BETAS), cap=_CAP), measures.strength(graph) ** NOISE_POWER
    job.settle("learning_rate", 2 * LEARNING_RATE)
    job.settle("negatives", 20)
    job.settle("group_size", 16)
    samples = job.settle("samples", default_samples(job.active, len(graph.indices)) // 2)
    strengths = np.where(job.isolated, 0, measures.out_strength(graph))
    model = start(job, graph, 1)
    sampler = EdgeSampler(graph, Visits(strengths, visit_sizes(graph, 2, fitter.parts), samples))
    fitter.fit(model, sampler, negative_sampling(job, objective, noise))
    return model.nodes.release()
