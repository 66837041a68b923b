"""ProNE (Zhang et al. 2019): a sparse factorization, then a band-pass filter on the graph."""

from collections.abc import Hashable
from typing import Any, Unpack

import numpy as np
import scipy.sparse as sp
from scipy.special import iv

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.products import multiply_add, scaled
from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Seed, runs
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine.factorization import Factorization
from nx_rnce.vectors.node_vectors import NodeVectors

# The band-pass filter: the order of its expansion, and the paper's μ and θ.
_ORDER = 10
_CENTRE = 0.2
_WIDTH = 0.5


def _embed(G: Any, options: Options) -> NodeVectors:
    with Factorization(G, options) as job:
        job.require_undirected()
        job.require_tables(9)
        left, values, _ = job.svd(_shifted_logs(job.matrix), options.dim, iterations=5)
        job.progress.advance(0.6)
        filtered = _band_pass(job, unit_rows(left * np.sqrt(values))).astype(np.float64)
        # The SVD of a tall matrix, from its small Gram matrix.
        squares, directions = np.linalg.eigh(filtered.T @ filtered)
        kept = np.flatnonzero(squares > 1e-12 * squares[-1])[::-1]
        vectors = filtered @ (directions[:, kept] * squares[kept] ** -0.25)  # U√Σ
        return job.finish(vectors, unit=True, score="cosine")


def _shifted_logs(matrix: sp.csr_array) -> sp.csr_array:
    """log P - log q on the edges, where P is the transition matrix and q the noise distribution."""
    transitions = matrix.astype(np.float64)
    transitions.data /= np.repeat(transitions.sum(axis=1), np.diff(transitions.indptr))
    noise = transitions.sum(axis=0) ** 0.75
    transitions.data = np.log(transitions.data * noise.sum() / noise[transitions.indices])
    return transitions.astype(np.float32)


def _band_pass(job: Factorization, signal: np.ndarray) -> np.ndarray:
    """Filter the columns of `signal` by a Chebyshev expansion in M, the Laplacian of A + I less μ.

    The recurrence is that of the authors' code. It multiplies by M² - 2, where the textbook has twice the first term.
    """
    with_loops = sp.csr_array(job.matrix + sp.eye_array(len(signal), dtype=np.float32))
    transitions = scaled(with_loops, 1 / with_loops.sum(axis=1))
    older = PaddedMatrix.of(signal)
    newer = PaddedMatrix(*signal.shape)
    spare = PaddedMatrix(*signal.shape)

    def shifted_laplacian(table: PaddedMatrix, out: PaddedMatrix, factor: float = 1.0, keep: float = 0.0) -> None:
        """out = factor * M @ table + keep * out"""
        multiply_add(transitions, table, out, job.pool, (-factor, factor * (1 - _CENTRE), keep))

    shifted_laplacian(older, spare)
    shifted_laplacian(spare, newer, 0.5)
    newer.values -= signal
    residual = float(1 - iv(0, _WIDTH)) * signal + float(2 * iv(1, _WIDTH)) * newer.values
    for order in range(2, _ORDER):
        shifted_laplacian(newer, spare)
        shifted_laplacian(spare, older, keep=-1.0)
        older.values -= 2 * newer.values
        older, newer = newer, older
        residual -= float((-1) ** order * 2 * iv(order, _WIDTH)) * newer.values
    return with_loops @ residual


@dispatchable
@runs(_embed)
def prone(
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
    """Embed an undirected graph by ProNE, the quickest of the factorizations.

    Parameters
    ----------
    {options}

    Returns
    -------
    NodeVectors
        Rows of length 1.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.prone(nx.barbell_graph(6, 0), dim=4)
    >>> bool(kv.similarity(0, 1) > kv.similarity(0, 11))
    True
    """
