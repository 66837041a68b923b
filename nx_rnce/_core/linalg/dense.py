"""Small matrix helpers that every layer needs."""

import numpy as np

_SLICE_ITEMS = 1 << 20


def row_slices(rows: int, columns: int, items: int = _SLICE_ITEMS) -> list[slice]:
    """Ranges of rows so short that their temporaries are small and Ctrl-C gets its turn."""
    step = max(items // max(columns, 1), 1)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def row_norms(matrix: np.ndarray) -> np.ndarray:
    """The length of each row, with no temporary of the matrix's size."""
    return np.sqrt(np.einsum("...j,...j->...", matrix, matrix))


def divisors(norms: np.ndarray) -> np.ndarray:
    """Lengths that are safe to divide by: a row of zeros stays zero, and does not turn to NaN."""
    return np.where(norms > 0, norms, 1)


def unit_rows(matrix: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Scale each row to length 1."""
    return np.divide(matrix, divisors(row_norms(matrix))[..., None], out=out)
