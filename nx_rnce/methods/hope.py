"""HOPE (Ou et al. 2016): the SVD of the Katz matrix."""

import math
from collections.abc import Hashable
from functools import partial
from typing import Any, Unpack

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Seed, runs
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine.factorization import DENSE_NODES, Factorization, implicit_matrix
from nx_rnce.vectors.node_vectors import NodeVectors

# The Katz series ends when a term is under this share of the sum.
_TOLERANCE = 1e-8
_MAX_TERMS = 5000
# On a sparse graph, a check for convergence costs more than a term.
_TERMS_PER_CHECK = 3
# Of the power iteration for a directed graph's spectral radius.
_POWER_STEPS = 300


def _embed(G: Any, options: Options) -> NodeVectors:
    with Factorization(G, options) as job:
        job.require_tables(8)
        job.require_lanczos(options.dim // 2, products=50)
        A = job.matrix.astype(np.float64)
        radius = _spectral_radius(job, A)
        decay = options.decay or _default_decay(job, A, radius)
        if decay * radius > 0.99:
            raise ValueError(
                f"decay={decay:g} makes the Katz series diverge or converge very slowly. "
                f"Keep it under {0.99 / radius:.4g}."
            )
        katz = implicit_matrix(job.data.active, partial(_katz, decay * A), partial(_katz, sp.csr_array(decay * A.T)))
        left, values, right = job.svd(katz, math.ceil(options.dim / 2))
        return job.finish_halves(left, values, right, decay=decay)


def _default_decay(job: Factorization, A: sp.csr_array, radius: float) -> float:
    """Half of the decay at which the series diverges. Without cycles the radius is 0, and A's norm is used."""
    if radius:
        return 0.5 / radius
    _, singular_values, _ = job.svd(A, 1)
    return 0.5 / float(singular_values[0])


def _katz(step: sp.csr_array, x: np.ndarray) -> np.ndarray:
    """The Katz matrix times x: the sum of step^k @ x for k ≥ 1."""
    term = step @ x
    total = term.copy()
    for _ in range(_MAX_TERMS // _TERMS_PER_CHECK):
        for _ in range(_TERMS_PER_CHECK):
            term = step @ term
            total += term
        largest = np.abs(total).max()
        if not largest < 1e30:  # NaN too
            break
        if np.abs(term).max() <= _TOLERANCE * largest:
            return total
    raise ValueError("The Katz series does not converge on this graph. Lower decay.")


def _spectral_radius(job: Factorization, A: sp.csr_array) -> float:
    """The largest magnitude of an eigenvalue."""
    if not job.data.directed:
        values, _ = job.eigenpairs(A, 1, "LA")
        return float(values[0])
    # Edges on no cycle change no eigenvalue, but make them very hard to compute.
    _, component = connected_components(A, connection="strong")
    edges = A.tocoo()
    is_on_cycle = component[edges.row] == component[edges.col]
    cyclic = sp.csr_array((edges.data * is_on_cycle, edges.coords), A.shape)
    if job.data.active <= DENSE_NODES:
        return float(np.abs(np.linalg.eigvals(cyclic.toarray())).max())
    x = np.ones(job.data.active)
    for _ in range(_POWER_STEPS):
        x += cyclic @ x  # with this shift it converges on a periodic graph, unlike Arnoldi's method
        x /= np.linalg.norm(x)
    return float(np.linalg.norm(cyclic @ x))


@dispatchable
@runs(_embed)
def hope(
    G: Any,
    *,
    dim: int = 128,
    decay: float | None = None,
    weight: str | None = "weight",
    workers: int | None = None,
    seed: Seed | None = None,
    progress: bool | None = None,
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **table: Unpack[TableOptions],
) -> NodeVectors:
    """Embed by HOPE, which keeps direction: the SVD of ``(I - decay·A)⁻¹ decay·A``.

    Parameters
    ----------
    {options}
    workers : int, optional
        BLAS threads. With a `seed` there is one, as each number of them rounds differently.
    decay : float, optional
        What each further step of a path counts, for weights scaled to mean 1. By default it is 0.5 over
        the spectral radius of A, or over A's norm if the graph has no cycle.

    Returns
    -------
    NodeVectors
        The source half U√Σ beside the target half V√Σ. Its ``context`` is V√Σ beside zeros.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.hope(nx.barbell_graph(6, 0), dim=4)
    >>> bool(kv.similarity(0, 1) > kv.similarity(0, 11))
    True
    """
