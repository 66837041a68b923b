"""AROPE (Zhang et al. 2018): eigenvectors of the adjacency matrix, reweighted for higher orders."""

from collections.abc import Hashable
from typing import Any, Unpack

import numpy as np

from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Seed, runs
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine.factorization import Factorization, implicit_matrix
from nx_rnce.vectors.node_vectors import NodeVectors


def _embed(G: Any, options: Options) -> NodeVectors:
    with Factorization(G, options) as job:
        job.require_undirected()
        job.require_tables(10)
        job.require_lanczos(options.dim, products=3)
        A = job.matrix.astype(np.float64)

        def polynomial(x: np.ndarray) -> np.ndarray:
            """(A + 0.1A² + 0.01A³) @ x"""
            return A @ (x + A @ (0.1 * x + 0.01 * (A @ x)))

        proximity = implicit_matrix(job.data.active, polynomial, polynomial)
        values, vectors = job.eigenpairs(proximity, options.dim, "LM")
        vectors *= np.sqrt(np.abs(values))
        return job.finish(vectors, vectors * np.sign(values))


@dispatchable
@runs(_embed)
def arope(
    G: Any,
    *,
    dim: int = 128,
    weight: str | None = "weight",
    workers: int | None = None,
    seed: Seed | None = None,
    progress: bool | None = None,
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **table: Unpack[TableOptions],
) -> NodeVectors:
    """Embed an undirected graph by AROPE: X√|λ| for the strongest eigenpairs of ``A + 0.1A² + 0.01A³``.

    Parameters
    ----------
    {options}
    workers : int, optional
        BLAS threads. With a `seed` there is one, as each number of them rounds differently.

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
