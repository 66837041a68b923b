"""node2vec (Grover and Leskovec 2016): windows of biased walks as positive pairs."""

from typing import Any

from nx_rnce.methods.fitting import Fitter
from nx_rnce.methods.job import GraphJob
from nx_rnce.methods.options import Folder, Seed
from nx_rnce.methods.public import public
from nx_rnce.methods.walking import sample_walks, settle_run, skip_gram, walk_objective
from nx_rnce.sampling.walks import walker
from nx_rnce.vectors.node_vectors import NodeVectors


@public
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
) -> NodeVectors:
    """Embed by node2vec: nodes that stand in the same stretches of random walks get similar vectors.

    A `q` above 1 keeps walks near where they came from, and one below 1 sends them outward. Walks are
    made as training needs them, so memory does not grow with `num_walks`.

    Parameters
    ----------
    {shared}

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
    with GraphJob("node2vec", locals()) as job:
        job.require_tables(2)
        job.settle("init", "spectral")
        fitter, objective = Fitter(job), walk_objective(job)
        sampler, counts = sample_walks(job, walker(job.graph, p, q, weighted_bias), settle_run(fitter))
        return skip_gram(fitter, job.graph, objective, sampler, counts)
