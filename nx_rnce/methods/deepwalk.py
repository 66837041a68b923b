"""DeepWalk (Perozzi et al. 2014): windows of plain walks, and hierarchical softmax."""

import dataclasses
from collections.abc import Hashable
from typing import Any, Unpack

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.options.checks import refuse_unused
from nx_rnce._core.options.declarations import DEFAULT_DIST, Options, TableOptions
from nx_rnce._core.options.signatures import Folder, Seed, runs
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine.dataset import Dataset, prepare
from nx_rnce.engine.initialization import initial_model
from nx_rnce.engine.sampling.walks import walker
from nx_rnce.engine.skip_gram import nce_defaults, sample_walks, skip_gram, walk_defaults
from nx_rnce.engine.training.hierarchical_softmax import HierarchicalSoftmax
from nx_rnce.engine.training.model import EmbeddingModel
from nx_rnce.engine.training_job import Training
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.vectors.node_vectors import NodeVectors


def _embed(G: Any, given: Options) -> NodeVectors:
    graph, data = prepare(G, given)
    if given.dist == DEFAULT_DIST:
        given = dataclasses.replace(given, dist=None if given.hierarchical else "w3")
    if given.hierarchical:
        return _with_hierarchical_softmax(graph, data, given)
    with Training(data, given, nce_defaults(given), walk_defaults(given, data)) as job:
        job.require_tables(2)
        sampler, counts = sample_walks(job, walker(graph))
        return skip_gram(job, graph, sampler, counts)


def _with_hierarchical_softmax(graph: CSRGraph, data: Dataset, given: Options) -> NodeVectors:
    reason = "with hierarchical softmax, only with hierarchical=False"
    refuse_unused(reason, dist=given.dist, beta=given.beta, gamma=given.gamma)
    refuse_unused(reason, negatives=given.negatives, group_size=given.group_size)
    with Training(data, given, walk_defaults(given, data)) as job:
        job.require_tables(2)
        sampler, counts = sample_walks(job, walker(graph))
        nodes = initial_model(job, graph, tables=1).nodes
        forks = PaddedMatrix(len(graph) - 1, given.dim)  # the inner vertices of the Huffman tree
        job.fit(EmbeddingModel(nodes, forks), sampler, HierarchicalSoftmax(counts))
        return job.result(nodes.release(), score="cosine")


@dispatchable
@runs(_embed)
def deepwalk(
    G: Any,
    *,
    dim: int = 128,
    hierarchical: bool = True,
    num_walks: int | None = None,
    walk_length: int = 80,
    window: int = 10,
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
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **table: Unpack[TableOptions],
) -> NodeVectors:
    """Embed by DeepWalk: each node learns to predict the nodes near it in random walks.

    Parameters
    ----------
    {options}
    hierarchical : bool
        Use hierarchical softmax, which has no distance term, no negatives and no blocks: with a seed it
        runs on one thread. False uses NCE, with ``dist="w3"`` and 5 negatives by default, and is
        :func:`node2vec` at ``p = q = 1``.

    Returns
    -------
    NodeVectors

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.deepwalk(nx.barbell_graph(6, 0), seed=0)
    >>> bool(kv.similarity(0, 1) > kv.similarity(0, 11))
    True
    """
