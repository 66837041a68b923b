"""Kernel node embeddings (Çelikkanat and Malliaros 2019): squared error on a kernel, over short walks."""

from typing import Any

from nx_rnce.methods.fitting import Fitter
from nx_rnce.methods.job import GraphJob, Job
from nx_rnce.methods.options import Folder, Seed
from nx_rnce.methods.public import public
from nx_rnce.methods.walking import sample_walks, settle_run, skip_gram
from nx_rnce.sampling.walks import walker
from nx_rnce.sampling.windows import Window
from nx_rnce.training.objectives import Objective, kernel_loss
from nx_rnce.vectors.node_vectors import NodeVectors


@public
def kernel(
    G: Any,
    *,
    dim: int = 128,
    kernel: str = "gaussian",
    sigma: float | None = None,
    alpha: float | None = None,
    num_walks: int = 80,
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
) -> NodeVectors:
    """Embed by a kernel: nodes that share short walks end close together, by Euclidean distance.

    A pair (i, j) costs ``(1 - κ(xᵢ, hⱼ))² + Σₖ κ(xᵢ, hₖ)²``, with noise nodes k drawn by degree^0.75.

    Parameters
    ----------
    {shared}
    kernel : {"gaussian", "schoenberg"}
        The kernel κ.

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
    with GraphJob("kernel", locals()) as job:
        job.require_tables(2)
        job.settle("init", "random")
        fitter, objective = Fitter(job), kernel_objective(job)
        job.settle("group_size", 16)
        sampler, counts = sample_walks(job, walker(job.graph), settle_run(fitter), Window.full)
        return skip_gram(fitter, job.graph, objective, sampler, counts)


def kernel_objective(job: Job) -> Objective:
    """Settle the parameter of the job's kernel."""
    name = job.options["kernel"]
    own, default, other = ("sigma", 1.0, "alpha") if name == "gaussian" else ("alpha", 2.0, "sigma")
    job.refuse(other, f"with kernel={name!r}, whose parameter is {own}")
    job.findings["score"] = "distance"
    return kernel_loss(name, job.settle(own, default))
