"""metapath2vec (Dong, Chawla and Swami 2017): windows of walks that follow sequences of node types."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any, Unpack

from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Folder, Seed, runs
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine.dataset import prepare
from nx_rnce.engine.sampling.metapaths import MetapathWalker
from nx_rnce.engine.skip_gram import nce_defaults, sample_walks, skip_gram, walk_defaults
from nx_rnce.engine.training_job import Training
from nx_rnce.vectors.node_vectors import NodeVectors


def _embed(G: Any, given: Options) -> NodeVectors:
    graph, data = prepare(G, given)
    walker = MetapathWalker(graph, given.metapaths)
    data = dataclasses.replace(data, isolated=data.isolated | ~walker.starts, lack="lie on no metapath")
    with Training(data, given, nce_defaults(given), walk_defaults(given, data)) as job:
        job.require_tables(2)
        sampler, counts = sample_walks(job, walker)
        return skip_gram(job, graph, sampler, counts)


@dispatchable
@runs(_embed)
def metapath2vec(
    G: Any,
    *,
    metapaths: Sequence[Sequence[Hashable]] | None = None,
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
    """Embed a graph with node types by metapath2vec++: skip-gram on typed walks, with negatives of the right type.

    Walks ignore direction. A node that no metapath can pass through is untrained.

    Parameters
    ----------
    {options}
    metapaths : list of tuples, optional
        Sequences of node types for the walks to go round. One that does not end with its first type is walked there
        and back. By default, every sequence of three types that a walk can follow, or of two if those are over 50.

    Returns
    -------
    NodeVectors
        With the second table as its ``context``.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> G = nx.davis_southern_women_graph()
    >>> kv = nx_rnce.metapath2vec(G, node_type="bipartite", metapaths=[(0, 1, 0)], seed=0)
    >>> kv.most_similar("Evelyn Jefferson", node_type=1)[0][0] in G["Evelyn Jefferson"]
    True
    """
