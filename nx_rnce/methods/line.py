"""LINE (Tang et al. 2015): edges as positive pairs."""

from typing import Any

import numpy as np

from nx_rnce.graph import measures
from nx_rnce.methods.job import Job
from nx_rnce.methods.options import Seed
from nx_rnce.methods.public import public
from nx_rnce.methods.starts import start
from nx_rnce.methods.trained import NOISE_POWER, fit, negative_sampling, regularized, release, settle_beta
from nx_rnce.runtime.arrays import unit_rows
from nx_rnce.sampling.edges import EdgeSampler
from nx_rnce.vectors.node_vectors import NodeVectors

# The paper's values, by the number of tables.
_BETAS = {
    1: {"w1": 0.05, "w2": 0.1, "w3": 0.02, "gaussian": 0.1, "laplacian": 0.1},
    2: {"w1": 0.05, "w2": 0.1, "w3": 0.01, "gaussian": 0.7, "laplacian": 0.8},
}
# The authors' code holds β·λ under this.
_CAP = 0.1
_SOURCES_A_GROUP = 4


@public
def line1(
    G: Any,
    *,
    dim: int = 128,
    dist: str | None = "w3",
    beta: float | None = None,
    gamma: float | None = None,
    samples: int | None = None,
    negatives: int = 5,
    learning_rate: float | None = None,
    group_size: int | None = None,
    init: Any = None,
    weight: str | None = "weight",
    workers: int | None = None,
    seed: Seed | None = None,
    progress: bool | None = None,
) -> NodeVectors:
    """Embed by first-order LINE: nodes joined by an edge get similar vectors.

    One table is trained on edges, drawn by weight. An edge (i, j) costs
    ``-log σ(xᵢ·xⱼ) - Σₖ log σ(-xᵢ·xₖ) + β·dist(xᵢ, xⱼ)``, with noise nodes k drawn by degree^0.75.

    Parameters
    ----------
    {shared}

    Returns
    -------
    NodeVectors

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.line1(nx.barbell_graph(6, 0), seed=0)
    >>> bool(kv.similarity(0, 1) > kv.similarity(0, 11))
    True
    """
    with Job("line1", locals()) as job:
        job.require_tables(1)
        return job.result(*_train(job, 1, settle_beta(job, _default_betas(job, 1))))


@public
def line2(
    G: Any,
    *,
    dim: int = 128,
    dist: str | None = "w3",
    beta: float | None = None,
    gamma: float | None = None,
    samples: int | None = None,
    negatives: int = 5,
    learning_rate: float | None = None,
    group_size: int | None = None,
    init: Any = None,
    weight: str | None = "weight",
    workers: int | None = None,
    seed: Seed | None = None,
    progress: bool | None = None,
) -> NodeVectors:
    """Embed by second-order LINE: nodes with the same neighbours get similar vectors.

    Node vectors x and context vectors h are trained on edges, drawn by weight. An edge (i, j) costs
    ``-log σ(xᵢ·hⱼ) - Σₖ log σ(-xᵢ·hₖ) + β·dist(xᵢ, hⱼ)``, with noise nodes k drawn by degree^0.75.

    Parameters
    ----------
    {shared}

    Returns
    -------
    NodeVectors
        With h as its ``context``.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.line2(nx.les_miserables_graph(), dist="w3", seed=0)
    >>> "Cosette" in dict(kv.most_similar("Valjean"))
    True
    """
    with Job("line2", locals()) as job:
        job.require_tables(2)
        return job.result(*_train(job, 2, settle_beta(job, _default_betas(job, 2))))


@public
def line(
    G: Any,
    *,
    dim: int = 128,
    dist: str | None = "w3",
    beta: float | tuple[float, float] | None = None,
    gamma: float | None = None,
    samples: int | None = None,
    negatives: int = 5,
    learning_rate: float | None = None,
    group_size: int | None = None,
    init: Any = None,
    weight: str | None = "weight",
    workers: int | None = None,
    seed: Seed | None = None,
    progress: bool | None = None,
) -> NodeVectors:
    """Embed by full LINE: :func:`line1` and :func:`line2` side by side, each of ``dim / 2`` and length 1.

    Parameters
    ----------
    {shared}
    beta : float or (float, float), optional
        The distance term's weight, or one for the first-order half and one for the second.

    Returns
    -------
    NodeVectors
        Its ``context`` is the first half beside the second half's context rows, of length 1 too.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> nx_rnce.line(nx.karate_club_graph(), dim=256, beta=(0.02, 0.01)).vectors.shape
    (34, 256)
    """
    with Job("line", locals()) as job:
        job.require_tables(3.5)
        first, second = _default_betas(job, 1), _default_betas(job, 2)
        betas = settle_beta(job, {name: (first[name], second[name]) for name in first})
        middle = (dim + 1) // 2
        halves = [slice(0, middle), slice(middle, dim)][:dim]
        vectors, context = np.empty((2, len(job.graph), dim), np.float32)
        for half, columns in enumerate(halves):
            x, h = _train(job, half + 1, np.broadcast_to(betas, 2)[half], columns, share=1 / len(halves))
            unit_rows(x, out=vectors[:, columns])
            unit_rows(x if h is None else h, out=context[:, columns])
        return job.result(vectors, context)


def _default_betas(job: Job, tables: int) -> dict[str, float]:
    return _BETAS[tables]


def _train(
    job: Job, tables: int, beta: float, columns: slice | None = None, share: float = 1.0
) -> tuple[np.ndarray, np.ndarray | None]:
    graph = job.graph
    job.settle("init", "spectral")
    job.settle("learning_rate", 0.025)
    run = max(job.settle("group_size", 16) // _SOURCES_A_GROUP, 1)
    samples = job.settle("samples", 2000 * len(graph))
    sampler = EdgeSampler(graph, np.where(job.isolated, 0, measures.out_strength(graph)), samples, run)
    update = negative_sampling(job, regularized(job, beta, _CAP), measures.strength(graph) ** NOISE_POWER)
    model = start(job, tables, columns)
    fit(job, model, sampler, update, share=share)
    return release(job, model)
