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

# Up to this size, exact dense solvers are fast, and have no trouble with repeated or zero eigenvalues.
DENSE_NODES = 600
# Work is counted in sparse multiply-adds, which take about a nanosecond each.
_WORK_PER_HOUR = 3.6e12
_MAX_HOURS = 2
# A vector that is shorter than this share of the longest is rounding noise.
_NEGLIGIBLE_LENGTH = 1e-4
# Lanczos' method gets this many restarts, or this many steps if that is more. Most graphs need under half.
_LANCZOS_RESTARTS = 8
_LANCZOS_STEPS = 1000
_EIGSH_TAKES_RNG = np.lib.NumpyVersion(scipy.__version__) >= "1.17.0"

Product = Callable[[np.ndarray], np.ndarray]


def implicit_matrix(size: int, times: Product, transposed_times: Product) -> LinearOperator:
    """A square matrix that is known only by its products with vectors."""
    return LinearOperator(
        (size, size), matvec=times, matmat=times, rmatvec=transposed_times, rmatmat=transposed_times, dtype=np.float64
    )


class Factorization(Job):
    """A job that works on `matrix`: the adjacency matrix of the nodes that have edges."""

    ALTERNATIVE = "method='auto' and method='prone' grow linearly with the graph."
    limits_blas = False

    def __init__(self, G: Any, given: Options) -> None:
        graph, data = prepare(G, given)
        super().__init__(data, given)
        # BLAS rounds differently on each number of threads, and a seed must give one result.
        self._blas_threads = given.workers if given.seed is None else 1
        self._rows = np.flatnonzero(~data.isolated)
        self._generator = self.stream.child("solvers").generator()
        self.matrix = graph.to_scipy()[self._rows][:, self._rows] if data.isolated.any() else graph.to_scipy()

    def __enter__(self) -> Self:
        if self._blas_threads:
            self.enter_context(blas_threads(self._blas_threads))
        return super().__enter__()

    def require_undirected(self) -> None:
        """Refuse a directed graph."""
        if self.data.directed:
            raise ValueError(
                f"{self.method} needs an undirected graph. Drop the directions, as G.to_undirected() does, "
                "or use 'hope', 'strap' or a trained method, which keep them."
            )

    def require_work(self, operations: float) -> None:
        """Refuse a job of so many `operations` if it would take hours."""
        if operations > _MAX_HOURS * _WORK_PER_HOUR:
            raise ValueError(
                f"{self.method} with {self.data.active:,} nodes and dim={self.options.dim:,} would take roughly "
                f"{operations / _WORK_PER_HOUR:,.0f} hours. {self.ALTERNATIVE}"
            )

    def require_lanczos(self, count: int, products: int) -> None:
        """Refuse if `count` eigenpairs would take hours, at so many sparse `products` in each Lanczos step."""
        self.require_work(10 * count * (products * self.matrix.nnz + 4 * count * self.data.active))

    def eigenpairs(self, matrix: Any, count: int, which: str) -> tuple[np.ndarray, np.ndarray]:
        """Up to `count` eigenpairs of a symmetric matrix: the largest ("LA") or largest in magnitude ("LM")."""
        if _suits_dense_solver(matrix, count):
            values, vectors = np.linalg.eigh(matrix @ np.eye(matrix.shape[0]))
        else:
            try:
                values, vectors = self._lanczos(matrix, count, which=which, tol=1e-6, maxiter=_restarts(count))
            except ArpackNoConvergence as partial:
                lowest = None if which == "LM" else -self._radius_bound(matrix)
                values, vectors = complete_eigenpairs(matrix, partial.eigenvectors, count, lowest, self._generator)
        sizes = values if which == "LA" else np.abs(values)
        order = np.argsort(-sizes, kind="stable")[:count]
        return values[order], vectors[:, order]

    def _lanczos(self, matrix: Any, count: int, **options: Any) -> tuple[np.ndarray, np.ndarray]:
        if _EIGSH_TAKES_RNG:
            return eigsh(matrix, count, rng=self._generator, **options)
        return eigsh(matrix, count, v0=self._generator.uniform(-1, 1, matrix.shape[0]), **options)

    def _radius_bound(self, matrix: Any) -> float:
        """An upper bound on the magnitude of the eigenvalues: a rough estimate, plus twice its tolerance."""
        values, _ = self._lanczos(matrix, 1, tol=0.01)
        return 1.02 * abs(values[0])

    def svd(self, matrix: Any, count: int, iterations: int = 7) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """U, Σ and V for up to `count` leading singular values."""
        if _suits_dense_solver(matrix, count):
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
        except ArpackNoConvergence as partial:  # it carries eigenvectors of the Gram matrix
            right = complete_eigenpairs(matrix.H @ matrix, partial.eigenvectors, count, 0.0, self._generator)[1]
        left, values, rotation = np.linalg.svd(matrix @ right, full_matrices=False)
        return left, values, rotation @ right.T

    def finish_halves(self, left: np.ndarray, values: np.ndarray, right: np.ndarray, **findings: Any) -> NodeVectors:
        """The result from an SVD: U√Σ for a node as a source, beside V√Σ for it as a target."""
        missing_columns = (self.options.dim + 1) // 2 - len(values)
        sources, targets = (np.pad(half * np.sqrt(values), ((0, 0), (0, missing_columns))) for half in (left, right))
        return self.finish(np.hstack([sources, targets])[:, : self.options.dim], targets, **findings)

    def finish(
        self, vectors: np.ndarray, context: np.ndarray | None = None, unit: bool = False, **findings: Any
    ) -> NodeVectors:
        """The result, from a row of up to `dim` columns for each node of `matrix`. `unit` scales them to length 1."""
        self._fill_left_out_components(vectors)
        if unit:
            unit_rows(vectors, out=vectors)
        self.progress.advance(1.0)
        if context is not None:
            context = self._full_size(context)
        return self.result(self._full_size(vectors), context, **findings)

    def _full_size(self, values: np.ndarray) -> np.ndarray:
        """Pad with zeros to a row for every node, isolated ones too, and `dim` columns."""
        full = np.zeros((len(self.data.nodes), self.options.dim), np.float32)
        full[self._rows, : values.shape[1]] = values
        return full

    def _fill_left_out_components(self, vectors: np.ndarray) -> None:
        """Give one short random vector to each component that has only rounding noise, since no direction covers it."""
        count, component = connected_components(sp.csr_array(self.matrix), directed=False)
        longest = np.zeros(count)
        np.maximum.at(longest, component, row_norms(vectors))
        length = _NEGLIGIBLE_LENGTH * longest.max()
        left_out = (longest < length)[component]
        directions = unit_rows(self._generator.standard_normal((count, vectors.shape[1])))
        vectors[left_out] = length * directions[component[left_out]]


def _restarts(count: int) -> int:
    """ARPACK's `maxiter` for `count` eigenpairs."""
    # ARPACK takes `count` steps between restarts, and ten at least.
    return max(_LANCZOS_RESTARTS, _LANCZOS_STEPS // max(count, 10))


def _suits_dense_solver(matrix: Any, count: int) -> bool:
    return matrix.shape[0] <= max(DENSE_NODES, 3 * count)
