"""Leading eigenvectors in a fixed number of steps, by subspace iteration with a Chebyshev filter.

On a long path the leading eigenvalues crowd so closely that Lanczos' method needs about a step for each node to
tell them apart. An embedding has no need to: any mixture of such eigenvectors approximates the matrix as well.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

_CYCLES, _HIGHEST_DEGREE, _SPARE_COLUMNS = 4, 12, 8
# A filter that favours one direction by more than this leaves only rounding noise of the others.
_LARGEST_GAIN = 1e8


def complete_eigenpairs(
    matrix: Any, known: np.ndarray, count: int, lowest: float | None, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """At least `count` approximate eigenpairs of a symmetric matrix, unsorted, among them the `known` eigenvectors.

    They are the largest, given a bound on the `lowest` eigenvalue, and otherwise the largest in magnitude.
    """
    known = np.linalg.qr(known)[0]

    def without_known(block: np.ndarray) -> np.ndarray:
        return block - known @ (known.T @ block) if known.size else block

    def times(block: np.ndarray) -> np.ndarray:
        return without_known(matrix @ block)

    size = matrix.shape[0]
    block = generator.standard_normal((size, min(count + _SPARE_COLUMNS, size) - known.shape[1]))
    # Plain steps first: on random columns, Ritz values say nothing of where the spectrum ends.
    for _ in range(3):
        block = np.linalg.qr(times(block) - (lowest or 0) * without_known(block))[0]
    for _ in range(_CYCLES):
        product = times(block)
        if lowest is None:
            # Rayleigh quotients would cancel between the spectrum's two ends.
            values = np.sqrt(np.abs(np.linalg.eigvalsh(product.T @ product)))
        else:
            values = np.linalg.eigvalsh(block.T @ product)
        low, high = -values.min() if lowest is None else lowest, values.min()
        if high - low > 1e-12 * values.max():
            block = np.linalg.qr(without_known(_filtered(times, block, product, low, high, values.max())))[0]
    basis = np.hstack([known, block])
    if lowest is None:
        # A column may still mix the two ends of a spectrum, which its product with the matrix sets apart.
        basis = np.linalg.qr(np.hstack([basis, times(block)]))[0]
    values, rotation = np.linalg.eigh(basis.T @ (matrix @ basis))
    return values, basis @ rotation


def _filtered(
    times: Callable[[np.ndarray], np.ndarray],
    block: np.ndarray,
    product: np.ndarray,
    low: float,
    high: float,
    top: float,
) -> np.ndarray:
    """Apply a Chebyshev polynomial, which is small from `low` to `high` and grows fast outside."""
    centre, radius = (high + low) / 2, (high - low) / 2
    growth = math.acosh(max((top - centre) / radius, 1.01))
    older, newer = block, (product - centre * block) / radius
    for _ in range(min(int(math.log(_LARGEST_GAIN) / growth), _HIGHEST_DEGREE) - 1):
        older, newer = newer, 2 / radius * (times(newer) - centre * newer) - older
    return newer
