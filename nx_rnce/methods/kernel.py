"""Kernel node embeddings (Çelikkanat and Malliaros 2019): squared error on a kernel, over short walks."""

from collections.abc import Hashable
from typing import Any, Unpack

from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Folder, Seed, runs
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine.dataset import prepare
from nx_rnce.engine.sampling.walks import walker
from nx_rnce.engine.skip_gram import kernel_defaults, sample_walks, skip_gram, walk_defaults
from nx_rnce.engine.training_job import Training
from nx_rnce.vectors.node_vectors import NodeVectors

_WALKS_PER_NODE = 80


def _embed(G: Any, given: Options) -> NodeVectors:
    graph, data = prepare(G, given)
    defaults = Options(group_size=16).with_defaults(kernel_defaults(given), walk_defaults(given, data, _WALKS_PER_NODE))
    with Training(data, given, defaults) as job:
        job.require_tables(2)
        sampler, counts = sample_walks(job, walker(graph))
        return skip_gram(job, graph, sampler, counts)


@dispatchable
@runs(_embed)
def kernel(
    G: Any,
    *,
    dim: int = 128,
    kernel: str = "gaussian",
    sigma: float | None = None,
    alpha: float | None = None,
    num_walks: int | None = None,
    walk_length: int = 10,
    window: int = 10,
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
    """Embed by a kernel: nodes that share short walks end close together, by Euclidean distance.

    A pair (i, j) costs ``(1 - κ(xᵢ, hⱼ))² + Σₖ κ(xᵢ, hₖ)²``, with noise nodes k drawn by degree^0.75.

    Parameters
    ----------
    {options}
    kernel : {"gaussian", "schoenberg"}
        The kernel κ.
    num_walks : int, optional
        Random walks from each node: 80, or more on a small graph. Where a directed graph's sinks cut them short,
        the default is multiplied by up to 32, to give as many pairs.

    Returns
    -------
    NodeVectors
        With h as its ``context``.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.kernel(nx.barbell_graph(6, 0), kernel="schoenberg", alpha=2, seed=0)
    >>> bool(kv.similarity(0, 1) > kv.similarity(0, 11))
    True
    """
