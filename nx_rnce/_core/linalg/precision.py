"""Conversion between float32 and float16. NumPy converts one value at a time, which is ten times slower."""

import numpy as np
from numpy.typing import DTypeLike

from nx_rnce._core.linalg.simd import LANES, TiledRows, converts_float16, load, store
from nx_rnce._core.runtime.jit import compiled


def as_float32(values: np.ndarray) -> np.ndarray:
    """A float16 array as float32. Any other array is returned as it is."""
    return _converted(values, np.float32) if values.dtype == np.float16 else values


def copy_into(target: np.ndarray, rows: slice | np.ndarray, values: np.ndarray) -> None:
    """`target[rows] = values`, where either may be float16."""
    if target.dtype == np.float16 and values.dtype == np.float32:
        target[rows] = _converted(values, np.float16)
    else:
        target[rows] = values if values.dtype == target.dtype else as_float32(values)


def _converted(values: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    if not converts_float16():
        return values.astype(dtype)
    result = np.empty(values.shape, dtype)
    source, target = values.ravel(), result.ravel()
    tiles = len(source) // LANES
    whole = tiles * LANES
    _copy(TiledRows(source[:whole].reshape(-1, LANES)), TiledRows(target[:whole].reshape(-1, LANES)), tiles)
    target[whole:] = source[whole:]
    return result


@compiled
def _copy(source: TiledRows, target: TiledRows, tiles: int) -> None:
    for tile in range(tiles):
        store(target, tile, 0, load(source, tile, 0))
