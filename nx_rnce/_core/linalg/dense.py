"""Small matrix helpers that every layer needs."""

import numpy as np

_ITEMS_PER_SLICE = 1 << 20


def row_slices(rows: int, columns: int, items: int = _ITEMS_PER_SLICE) -> list[slice]:
    """Cut the rows into slices of about `items` values, to keep temporaries small and Ctrl-C responsive."""
    step = max(items // max(columns, 1), 1)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def row_norms(matrix: np.ndarray) -> np.ndarray:
    """The length of each row, with no temporary of the matrix's size."""
    return np.sqrt(np.einsum("...j,...j->...", matrix, matrix))


def squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """From each row of `left` to each row of `right`."""
    distances = left @ (-2 * right.T)
    distances += row_norms(left)[:, None] ** 2
    distances += row_norms(right) ** 2
    return distances


def divisors(norms: np.ndarray) -> np.ndarray:
    """The norms with 1 in place of 0, so that a row of zeros does not become NaN when it is divided by its norm."""
    return np.where(norms > 0, norms, 1)


def unit_rows(matrix: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Scale each row to length 1."""
    return np.divide(matrix, divisors(row_norms(matrix))[..., None], out=out)
