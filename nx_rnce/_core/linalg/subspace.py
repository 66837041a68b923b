"""Leading eigenvectors in a fixed number of steps, by subspace iteration with a Chebyshev filter.

This is the fallback when ARPACK does not converge. On a long path the leading eigenvalues lie so close together that
Lanczos' method needs about one step per node to separate them. An embedding does not need them separated: any mixture
of such eigenvectors approximates the matrix equally well.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

_POWER_STEPS = 3
_FILTER_CYCLES = 4
_MAX_FILTER_DEGREE = 12
# Columns beyond those that are wanted make the wanted ones converge faster.
_EXTRA_COLUMNS = 8
# A filter that amplifies one direction by more than this leaves only rounding noise of the others.
_MAX_FILTER_GAIN = 1e8


def complete_eigenpairs(
    matrix: Any, known: np.ndarray, count: int, lowest: float | None, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """At least `count` approximate eigenpairs of a symmetric matrix, unsorted, among them the `known` eigenvectors.

    `lowest` is a lower bound of the spectrum. With it, the eigenvalues are the largest. With None, they are the largest
    in magnitude.
    """
    known = np.linalg.qr(known)[0]

    def deflate(block: np.ndarray) -> np.ndarray:
        return block - known @ (known.T @ block) if known.size else block

    def times(block: np.ndarray) -> np.ndarray:
        return deflate(matrix @ block)

    size = matrix.shape[0]
    block = generator.standard_normal((size, min(count + _EXTRA_COLUMNS, size) - known.shape[1]))
    # Power iteration first: the Ritz values of random columns do not show where the spectrum ends.
    for _ in range(_POWER_STEPS):
        block = np.linalg.qr(times(block) - (lowest or 0) * deflate(block))[0]
    for _ in range(_FILTER_CYCLES):
        product = times(block)
        if lowest is None:
            # Rayleigh quotients would cancel between the spectrum's two ends.
            values = np.sqrt(np.abs(np.linalg.eigvalsh(product.T @ product)))
        else:
            values = np.linalg.eigvalsh(block.T @ product)
        # The filter damps the eigenvalues from `low` to `high`.
        high = values.min()
        low = -high if lowest is None else lowest
        if high - low > 1e-12 * values.max():
            block = np.linalg.qr(deflate(_chebyshev_filter(times, block, product, low, high, values.max())))[0]
    basis = np.hstack([known, block])
    if lowest is None:
        # A column may still mix the two ends of a spectrum, and its product with the matrix separates them.
        basis = np.linalg.qr(np.hstack([basis, times(block)]))[0]
    values, rotation = np.linalg.eigh(basis.T @ (matrix @ basis))
    return values, basis @ rotation


def _chebyshev_filter(
    times: Callable[[np.ndarray], np.ndarray],
    block: np.ndarray,
    product: np.ndarray,
    low: float,
    high: float,
    top: float,
) -> np.ndarray:
    """Multiply `block` by a polynomial of the matrix that is small from `low` to `high` and grows fast outside.

    `product` is `times(block)`, and `top` estimates the largest eigenvalue, which limits the degree.
    """
    centre, radius = (high + low) / 2, (high - low) / 2
    growth = math.acosh(max((top - centre) / radius, 1.01))
    degree = min(int(math.log(_MAX_FILTER_GAIN) / growth), _MAX_FILTER_DEGREE)
    older, newer = block, (product - centre * block) / radius
    for _ in range(degree - 1):
        older, newer = newer, 2 / radius * (times(newer) - centre * newer) - older
    return newer
