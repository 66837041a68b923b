"""STRAP (Yin and Wei 2019): the SVD of log personalized PageRank, taken both ways."""

import math
from collections.abc import Hashable
from typing import Any, Unpack

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.push import BackwardPush
from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Seed, runs
from nx_rnce._core.runtime.machine import require_memory
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine.factorization import Factorization
from nx_rnce.vectors.node_vectors import NodeVectors

_RESTART = 0.5
_EPSILON = 1e-5
_TRIAL_TARGETS = 256
# An entry is held in the threads' pieces, the matrix, its transpose, and their sum.
_BYTES_PER_ENTRY = 40


def _embed(G: Any, options: Options) -> NodeVectors:
    with Factorization(G, options) as job:
        job.require_tables(4)
        matrices = [job.matrix, sp.csr_array(job.matrix.T)] if job.data.directed else [job.matrix]
        pushes = [BackwardPush(matrix, _RESTART, _EPSILON) for matrix in matrices]
        _require_memory_and_time(job, pushes[0])
        share = 0.5 / len(pushes)  # the SVD is the other half of the work
        # The transposed PageRank of the graph, and that of its reverse if that differs.
        columns = [push.all_columns(job.pool, lambda done: job.progress.advance(share * done)) for push in pushes]
        logs = sp.csr_array(columns[0].T + columns[-1])
        del columns
        logs.data = np.log(np.maximum(logs.data / np.float32(_EPSILON), 1))
        logs.eliminate_zeros()
        left, values, right = job.svd(logs, math.ceil(options.dim / 2))
        return job.finish_halves(left, values, right)


def _require_memory_and_time(job: Factorization, push: BackwardPush) -> None:
    """Refuse a job that is too large. It is estimated from a few targets, spread over the range of degrees."""
    targets = np.argsort(np.diff(job.matrix.indptr))[:: math.ceil(job.data.active / _TRIAL_TARGETS)]
    columns, work = push.columns(targets)
    factor = job.data.active / len(targets)
    require_memory(_BYTES_PER_ENTRY * factor * columns.nnz, f"strap with {job.data.active:,} nodes", job.ALTERNATIVE)
    job.require_work(factor * (3 * work + 2 * job.options.dim * columns.nnz))


@dispatchable
@runs(_embed)
def strap(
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
    """Embed by STRAP, which keeps direction: the SVD of ``log max(1, S/ε)``.

    S is the personalized PageRank of the graph plus the transpose of that of its reverse, with
    restart 0.5, found by backward push to within ε = 10⁻⁵.

    Parameters
    ----------
    {options}

    Returns
    -------
    NodeVectors
        The source half U√Σ beside the target half V√Σ. Its ``context`` is V√Σ beside zeros.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.strap(nx.barbell_graph(6, 0), dim=4)
    >>> bool(kv.similarity(0, 1) > kv.similarity(0, 11))
    True
    """
