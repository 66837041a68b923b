"""struc2vec (Ribeiro et al. 2017): windows of walks between structurally alike nodes."""

from typing import Any

import numpy as np

from nx_rnce.methods.fitting import Fitter
from nx_rnce.methods.job import GraphJob
from nx_rnce.methods.options import Folder, Seed
from nx_rnce.methods.public import public
from nx_rnce.methods.walking import sample_walks, settle_run, skip_gram, walk_objective
from nx_rnce.sampling.structure import StructuralWalker, layer_bytes
from nx_rnce.vectors.node_vectors import NodeVectors


@public
def struc2vec(
    G: Any,
    *,
    dim: int = 128,
    num_walks: int | None = None,
    walk_length: int = 80,
    window: int = 10,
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
    """Embed by struc2vec: nodes with the same role get similar vectors, however far apart they are.

    Two nodes are alike if their degrees are, and the degrees in the rings one to three hops around them.
    Degrees are weighted. In a directed graph, rings along the edges and against them both count.

    Parameters
    ----------
    {shared}

    Returns
    -------
    NodeVectors

    Examples
    --------
    The two nodes that hold a barbell's bar have one role:

    >>> import networkx as nx, nx_rnce
    >>> nx_rnce.struc2vec(nx.barbell_graph(10, 6), seed=0).most_similar(9)[0][0]
    16
    """
    with GraphJob("struc2vec", locals()) as job:
        job.require_tables(2, layer_bytes(job.active))
        job.settle("init", "random")  # a spectral start knows places, not roles
        fitter, objective = Fitter(job), walk_objective(job)
        walker = StructuralWalker(job.graph, np.flatnonzero(~job.isolated), job.crew)
        return skip_gram(fitter, job.graph, objective, *sample_walks(job, walker, settle_run(fitter)))
