"""DeepWalk (Perozzi et al. 2014): windows of plain walks, and hierarchical softmax."""

from typing import Any

from nx_rnce.methods.fitting import Fitter
from nx_rnce.methods.job import GraphJob
from nx_rnce.methods.options import DEFAULT_DIST, Folder, Seed
from nx_rnce.methods.public import public
from nx_rnce.methods.starts import start
from nx_rnce.methods.trained import LEARNING_RATE
from nx_rnce.methods.walking import sample_walks, settle_run, skip_gram, walk_objective
from nx_rnce.sampling.walks import walker
from nx_rnce.sampling.windows import LONGEST_RUN
from nx_rnce.training.model import Model
from nx_rnce.training.tables import Table
from nx_rnce.training.tree import HierarchicalSoftmax
from nx_rnce.vectors.node_vectors import NodeVectors


@public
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
) -> NodeVectors:
    """Embed by DeepWalk: each node learns to predict the nodes near it in random walks.

    Parameters
    ----------
    {shared}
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
    with GraphJob("deepwalk", locals()) as job:
        job.require_tables(2)
        job.settle("init", "spectral")
        if dist == DEFAULT_DIST:
            job.options["dist"] = None if hierarchical else "w3"
        fitter = Fitter(job, in_blocks=not hierarchical)
        if not hierarchical:
            job.settle("negatives", 5)
            objective = walk_objective(job)
            return skip_gram(fitter, job.graph, objective, *sample_walks(job, walker(job.graph), settle_run(fitter)))

        for name in "dist", "beta", "gamma", "negatives", "group_size":
            job.refuse(name, "with hierarchical softmax, only with hierarchical=False")
        job.findings["score"] = "cosine"
        job.settle("learning_rate", LEARNING_RATE)
        sampler, counts = sample_walks(job, walker(job.graph), LONGEST_RUN)
        model = Model(start(job, job.graph, 1).nodes, Table(len(job.nodes) - 1, dim))
        fitter.fit(model, sampler, HierarchicalSoftmax(counts))
        return job.result(model.nodes.release())
