"""What the recipes of the factorization methods share."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh, svds

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.linalg.subspace import complete_eigenpairs
from nx_rnce._core.options.declarations import Options
from nx_rnce._core.runtime.blas import blas_threads
from nx_rnce.engine.dataset import prepare
from nx_rnce.engine.job import Job
from nx_rnce.vectors.node_vectors import NodeVectors

# Up to here, exact dense solvers take a moment, and know no trouble with repeated or zero eigenvalues.
DENSE_NODES = 600
# In sparse multiply-adds, which take about a nanosecond each.
_AN_HOUR = 3.6e12
_NEGLIGIBLE = 1e-4
# Lanczos' method gets this many restarts, or this many steps if that is more. Most graphs need under half.
_RESTARTS, _STEPS = 8, 1000
_EIGSH_TAKES_RNG = np.lib.NumpyVersion(scipy.__version__) >= "1.17.0"

Product = Callable[[np.ndarray], np.ndarray]


def implicit(size: int, times: Product, transposed_times: Product) -> LinearOperator:
    """A square matrix that is never formed."""
    return LinearOperator((size, size), times, transposed_times, times, np.float64, transposed_times)


class Factorization(Job):
    """A job that works on `matrix`: the adjacency matrix of the nodes that have edges."""

    ALTERNATIVE = "method='auto' and method='prone' grow linearly with the graph."
    limits_blas = False

    def __init__(self, G: Any, given: Options) -> None:
        graph, data = prepare(G, given)
        super().__init__(data, given)
        # BLAS rounds differently on each number of threads, and a seed must mean one result.
        self._blas_threads = given.workers if given.seed is None else 1
        self._rows = np.flatnonzero(~data.isolated)
        self._generator = self.stream.child("solvers").generator()
        self.matrix = graph.to_scipy()[self._rows][:, self._rows] if data.isolated.any() else graph.to_scipy()

    def __enter__(self) -> Self:
        if self._blas_threads:
            self.enter_context(blas_threads(self._blas_threads))
        return super().__enter__()

    def require_undirected(self) -> None:
        if self.data.directed:
            raise ValueError(
                f"{self.method} needs an undirected graph. Drop the directions, as G.to_undirected() does, "
                "or use 'hope', 'strap' or a trained method, which keep them."
            )

    def require_work(self, operations: float) -> None:
        """Refuse a job that would take hours."""
        if operations > 2 * _AN_HOUR:
            raise ValueError(
                f"{self.method} with {self.data.active:,} nodes and dim={self.options.dim:,} would take roughly "
                f"{operations / _AN_HOUR:,.0f} hours. {self.ALTERNATIVE}"
            )

    def require_lanczos(self, count: int, products: int) -> None:
        """Refuse if `count` eigenpairs would take hours, at so many sparse `products` a step."""
        self.require_work(10 * count * (products * self.matrix.nnz + 4 * count * self.data.active))

    def eigenpairs(self, matrix: Any, count: int, which: str) -> tuple[np.ndarray, np.ndarray]:
        """Up to `count` eigenpairs of a symmetric matrix: the largest ("LA") or largest in magnitude ("LM")."""
        if _is_small(matrix, count):
            values, vectors = np.linalg.eigh(matrix @ np.eye(matrix.shape[0]))
        else:
            try:
                values, vectors = self._lanczos(matrix, count, which=which, tol=1e-6, maxiter=_restarts(count))
            except ArpackNoConvergence as partial:
                lowest = None if which == "LM" else -1.02 * abs(self._lanczos(matrix, 1, tol=0.01)[0][0])
                values, vectors = complete_eigenpairs(matrix, partial.eigenvectors, count, lowest, self._generator)
        order = np.argsort(-(values if which == "LA" else np.abs(values)), kind="stable")[:count]
        return values[order], vectors[:, order]

    def _lanczos(self, matrix: Any, count: int, **options: Any) -> tuple[np.ndarray, np.ndarray]:
        random = self._generator
        seeded = {"rng": random} if _EIGSH_TAKES_RNG else {"v0": random.uniform(-1, 1, matrix.shape[0])}
        return eigsh(matrix, count, **options, **seeded)

    def svd(self, matrix: Any, count: int, iterations: int = 7) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """U, Σ and V for up to `count` leading singular values."""
        if _is_small(matrix, count):
            left, values, right = np.linalg.svd(matrix @ np.eye(matrix.shape[0]))
        elif isinstance(matrix, LinearOperator):
            left, values, right = self._implicit_svd(matrix, count)
        else:
            from sklearn.utils.extmath import randomized_svd  # slow to import, and no trained method needs it

            seed = int(self._generator.integers(2**31))
            left, values, right = randomized_svd(matrix, count, n_iter=iterations, random_state=seed)
        order = np.argsort(-values, kind="stable")[:count]
        return left[:, order], values[order], right[order].T

    def _implicit_svd(self, matrix: LinearOperator, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        try:
            return svds(matrix, count, tol=1e-4, maxiter=_restarts(count), rng=self._generator)
        except ArpackNoConvergence as partial:  # with eigenvectors of the Gram matrix
            right = complete_eigenpairs(matrix.H @ matrix, partial.eigenvectors, count, 0.0, self._generator)[1]
        left, values, rotation = np.linalg.svd(matrix @ right, full_matrices=False)
        return left, values, rotation @ right.T

    def finish_halves(self, left: np.ndarray, values: np.ndarray, right: np.ndarray, **findings: Any) -> NodeVectors:
        """The result of a method with a source half and a target half."""
        spare = (0, 0), (0, (self.options.dim + 1) // 2 - len(values))
        sources, targets = (np.pad(half * np.sqrt(values), spare) for half in (left, right))
        return self.finish(np.hstack([sources, targets])[:, : self.options.dim], targets, **findings)

    def finish(
        self, vectors: np.ndarray, context: np.ndarray | None = None, unit: bool = False, **findings: Any
    ) -> NodeVectors:
        """The result, from rows for the nodes of `matrix` with up to `dim` columns."""
        self._mark_left_out_components(vectors)
        if unit:
            unit_rows(vectors, out=vectors)
        self.progress.advance(1.0)
        return self.result(self._in_full(vectors), None if context is None else self._in_full(context), **findings)

    def _in_full(self, values: np.ndarray) -> np.ndarray:
        full = np.zeros((len(self.data.nodes), self.options.dim), np.float32)
        full[self._rows, : values.shape[1]] = values
        return full

    def _mark_left_out_components(self, vectors: np.ndarray) -> None:
        """A component that no kept direction reaches has only rounding noise. Give it one short vector."""
        count, component = connected_components(sp.csr_array(self.matrix), directed=False)
        longest = np.zeros(count)
        np.maximum.at(longest, component, row_norms(vectors))
        length = _NEGLIGIBLE * longest.max()
        left_out = (longest < length)[component]
        marks = unit_rows(self._generator.standard_normal((count, vectors.shape[1])))
        vectors[left_out] = length * marks[component[left_out]]


def _restarts(count: int) -> int:
    # ARPACK takes `count` steps between restarts, and ten at least.
    return max(_RESTARTS, _STEPS // max(count, 10))


def _is_small(matrix: Any, count: int) -> bool:
    return matrix.shape[0] <= max(DENSE_NODES, 3 * count)
