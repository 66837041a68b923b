"""struc2vec (Ribeiro et al. 2017): windows of walks between structurally similar nodes."""

from collections.abc import Hashable
from typing import Any, Unpack

import numpy as np

from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Folder, Seed, runs
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine.dataset import prepare
from nx_rnce.engine.sampling.structural_walks import StructuralWalker, layer_bytes
from nx_rnce.engine.skip_gram import nce_defaults, sample_walks, skip_gram, walk_defaults
from nx_rnce.engine.training_job import Training
from nx_rnce.vectors.node_vectors import NodeVectors


def _embed(G: Any, given: Options) -> NodeVectors:
    graph, data = prepare(G, given)
    # A spectral start encodes where nodes are, not what roles they have.
    with Training(data, given, Options(init="random"), nce_defaults(given), walk_defaults(given, data)) as job:
        job.require_tables(2, layer_bytes(data.active))
        walker = StructuralWalker(graph, np.flatnonzero(~data.isolated), job.pool)
        sampler, counts = sample_walks(job, walker)
        return skip_gram(job, graph, sampler, counts)


@dispatchable
@runs(_embed)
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
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **table: Unpack[TableOptions],
) -> NodeVectors:
    """Embed by struc2vec: nodes with the same role get similar vectors, however far apart they are.

    Two nodes are alike if their degrees are, and the degrees in the rings one to three hops around them.
    Degrees are weighted. In a directed graph, rings along the edges and against them both count.
    Rings that lie beyond a hub of more than 4,096 edges are left out.

    Parameters
    ----------
    {options}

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
