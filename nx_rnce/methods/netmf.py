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

_WINDOW = 10
_EIGENPAIRS = 256
# The dense matrix is float32, and its SVD needs a little more.
_BYTES_PER_CELL = 5
# Dense multiply-adds are about this many times as fast as the sparse ones in which work is counted.
_DENSE_SPEEDUP = 50


def _embed(G: Any, options: Options) -> NodeVectors:
    with Factorization(G, options) as job:
        job.require_undirected()
        groups = list(_component_groups(job.matrix))
        largest = max(map(len, groups))
        require_memory(_BYTES_PER_CELL * largest**2, f"netmf on a component of {largest:,} nodes", job.ALTERNATIVE)
        job.require_tables(6)
        job.require_work(largest**2 * (_EIGENPAIRS + 16 * options.dim) / _DENSE_SPEEDUP)
        # The whole matrix is block diagonal, so its singular vectors are those of the blocks.
        volume = job.matrix.sum(dtype=np.float64)
        directions = []
        for rows in groups:
            left, values, _ = job.svd(_deepwalk_matrix(job, job.matrix[rows][:, rows], volume), options.dim)
            directions += [(value, rows, vector) for value, vector in zip(values, left.T, strict=True)]
            job.progress.advance(len(rows) / job.data.active)
        directions.sort(key=lambda direction: -direction[0])
        vectors = np.zeros((job.data.active, options.dim), np.float32)
        for column, (value, rows, vector) in enumerate(directions[: options.dim]):
            vectors[rows, column] = vector * np.sqrt(value)
        return job.finish(vectors)


def _component_groups(matrix: sp.csr_array) -> Iterator[np.ndarray]:
    """Yield the rows of each component. Small ones are grouped, as long as all their eigenpairs are still kept.

    In one matrix, many components would use up the eigenpairs on the eigenvalue 1 that each of them has.
    """
    _, component = connected_components(matrix, directed=False)
    order = np.argsort(component, kind="stable")
    start = stop = 0
    for size in np.bincount(component).tolist():
        if stop > start and stop + size - start > _EIGENPAIRS:
            yield order[start:stop]
            start = stop
        stop += size
    yield order[start:]


def _deepwalk_matrix(job: Factorization, matrix: sp.csr_array, volume: float) -> np.ndarray:
    """The dense matrix that NetMF factorizes, approximated from the leading eigenpairs of D^-½ A D^-½."""
    scale = sp.diags_array(matrix.sum(axis=1, dtype=np.float64) ** -0.5)
    values, vectors = job.eigenpairs(scale @ matrix @ scale, _EIGENPAIRS, "LA")
    gains = volume / _WINDOW * np.sum([values**power for power in range(1, _WINDOW + 1)], axis=0)
    right = (scale @ vectors).astype(np.float32)
    left = right * gains.astype(np.float32)
    logs = np.empty(matrix.shape, np.float32)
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
