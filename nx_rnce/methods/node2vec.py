"""node2vec (Grover and Leskovec 2016): windows of biased walks as positive pairs."""

from collections.abc import Hashable
from typing import Any, Unpack

from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Folder, Seed, runs
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine.dataset import prepare
from nx_rnce.engine.sampling.walks import walker
from nx_rnce.engine.skip_gram import nce_defaults, sample_walks, skip_gram, walk_defaults
from nx_rnce.engine.training_job import Training
from nx_rnce.vectors.node_vectors import NodeVectors


def _embed(G: Any, given: Options) -> NodeVectors:
    graph, data = prepare(G, given)
    with Training(data, given, nce_defaults(given), walk_defaults(given, data)) as job:
        job.require_tables(2)
        sampler, counts = sample_walks(job, walker(graph, given.p, given.q, given.weighted_bias))
        return skip_gram(job, graph, sampler, counts)


@dispatchable
@runs(_embed)
def node2vec(
    G: Any,
    *,
    dim: int = 128,
    p: float = 1.0,
    q: float = 1.0,
    weighted_bias: bool = False,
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
    """Embed by node2vec: nodes that occur close together in random walks get similar vectors.

    A `q` above 1 keeps walks near where they came from, and one below 1 sends them outward. Walks are
    made as training needs them, so memory does not grow with `num_walks`.

    Parameters
    ----------
    {options}

    Returns
    -------
    NodeVectors
        With the second table as its ``context``.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.node2vec(nx.barbell_graph(6, 0), p=0.25, q=4, seed=0)
    >>> bool(kv.similarity(0, 1) > kv.similarity(0, 11))
    True
    """
