"""NetMF (Qiu et al. 2018): the matrix that DeepWalk factorizes implicitly."""

from collections.abc import Hashable, Iterator
from typing import Any, Unpack

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Seed, runs
from nx_rnce._core.runtime.machine import require_memory
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine.factorization import Factorization
from nx_rnce.vectors.node_vectors import NodeVectors

_WINDOW, _EIGENPAIRS = 10, 256


def _embed(G: Any, options: Options) -> NodeVectors:
    with Factorization(G, options) as job:
        job.require_undirected()
        groups, volume = list(_whole_components(job.matrix)), job.matrix.sum(dtype=np.float64)
        largest = max(map(len, groups))
        require_memory(5 * largest**2, f"netmf on a component of {largest:,} nodes", job.ALTERNATIVE)
        job.require_tables(6)
        job.require_work(largest**2 * (_EIGENPAIRS + 16 * options.dim) / 50)
        found = []
        for rows in groups:
            left, values, _ = job.svd(_log_matrix(job, job.matrix[rows][:, rows], volume), options.dim)
            found += [(value, rows, column) for value, column in zip(values, left.T, strict=True)]
            job.progress.advance(len(rows) / job.data.active)
        vectors = np.zeros((job.data.active, options.dim), np.float32)
        for index, (value, rows, column) in enumerate(sorted(found, key=lambda each: -each[0])[: options.dim]):
            vectors[rows, index] = column * np.sqrt(value)
        return job.finish(vectors)


def _whole_components(matrix: sp.csr_array) -> Iterator[np.ndarray]:
    """The rows of each component, with small ones joined while all their eigenpairs are kept.

    Taken together, many components would spend the eigenpairs on the eigenvalue 1 that each one has.
    """
    component = connected_components(matrix, directed=False)[1]
    order, start, stop = np.argsort(component, kind="stable"), 0, 0
    for size in np.bincount(component).tolist():
        if stop > start and stop + size - start > _EIGENPAIRS:
            yield order[start:stop]
            start = stop
        stop += size
    yield order[start:]


def _log_matrix(job: Factorization, matrix: sp.csr_array, volume: float) -> np.ndarray:
    scale = sp.diags_array(matrix.sum(axis=1, dtype=np.float64) ** -0.5)
    values, vectors = job.eigenpairs(scale @ matrix @ scale, _EIGENPAIRS, "LA")
    gains = volume / _WINDOW * np.sum([values**power for power in range(1, _WINDOW + 1)], axis=0)
    right = (scale @ vectors).astype(np.float32)
    left, logs = right * gains.astype(np.float32), np.empty(matrix.shape, np.float32)
    for rows in row_slices(len(logs), len(logs), 1 << 22):
        np.log(np.maximum(left[rows] @ right.T, 1), out=logs[rows])
    return logs


@dispatchable
@runs(_embed)
def netmf(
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
    """Embed an undirected graph by NetMF: U√Σ of ``log max(1, vol/10 · Σᵣ (D⁻¹A)ʳ D⁻¹)``, r = 1..10.

    Each component's matrix is formed from its 256 leading eigenpairs. It is dense, so a component of
    n nodes takes 4n² bytes.

    Parameters
    ----------
    {options}
    workers : int, optional
        BLAS threads. With a `seed` there is one, as each number of them rounds differently.

    Returns
    -------
    NodeVectors

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.netmf(nx.barbell_graph(6, 0), dim=4)
    >>> bool(kv.similarity(0, 1) > kv.similarity(0, 11))
    True
    """
