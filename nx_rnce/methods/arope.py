"""AROPE (Zhang et al. 2018): eigenvectors of the adjacency matrix, reweighted for higher orders."""

from typing import Any

import numpy as np

from nx_rnce.methods.factorizing import Factorization, implicit
from nx_rnce.methods.options import Seed
from nx_rnce.methods.public import public
from nx_rnce.vectors.node_vectors import NodeVectors


@public
def arope(
    G: Any,
    *,
    dim: int = 128,
    weight: str | None = "weight",
    workers: int | None = None,
    seed: Seed | None = None,
    progress: bool | None = None,
) -> NodeVectors:
    """Embed an undirected graph by AROPE: X√|λ| for the strongest eigenpairs of ``A + 0.1A² + 0.01A³``.

    Parameters
    ----------
    {shared}

    Returns
    -------
    NodeVectors
        Its ``context`` has the eigenvalues' signs.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.arope(nx.barbell_graph(6, 0), dim=4)
    >>> bool(kv.similarity(0, 1) > kv.similarity(0, 11))
    True
    """
    with Factorization("arope", locals()) as job:
        job.require_undirected()
        job.require_tables(10)
        job.require_lanczos(dim, products=3)
        A = job.matrix.astype(np.float64)

        def polynomial(x: np.ndarray) -> np.ndarray:
            return A @ (x + A @ (0.1 * x + 0.01 * (A @ x)))

        values, vectors = job.eigenpairs(implicit(job.active, polynomial, polynomial), dim, "LM")
        vectors *= np.sqrt(np.abs(values))
        return job.finish(vectors, vectors * np.sign(values))
