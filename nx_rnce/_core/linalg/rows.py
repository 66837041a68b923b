"""Arithmetic on whole rows of tiled tables, for compiled code."""

from nx_rnce._core.linalg.simd import TiledRows, lane_sum, load, partial_dot, prefetch, store, tile_count
from nx_rnce._core.runtime.jit import inline


@inline
def fetch(table: TiledRows, row: int) -> None:
    """Prefetch a row for writing."""
    for t in range(tile_count(table)):
        prefetch(table, row, t)


@inline
def dot(A: TiledRows, i: int, B: TiledRows, j: int) -> float:
    """A[i] · B[j]"""
    total = partial_dot(load(A, i, 0), load(B, j, 0))
    for t in range(1, tile_count(A)):
        total = total + partial_dot(load(A, i, t), load(B, j, t))
    return lane_sum(total)


@inline
def squared_distance(A: TiledRows, i: int, B: TiledRows, j: int) -> float:
    """‖A[i] − B[j]‖²"""
    gap = load(A, i, 0) - load(B, j, 0)
    total = partial_dot(gap, gap)
    for t in range(1, tile_count(A)):
        gap = load(A, i, t) - load(B, j, t)
        total = total + partial_dot(gap, gap)
    return lane_sum(total)


@inline
def assign(A: TiledRows, i: int, B: TiledRows, j: int) -> None:
    """A[i] = B[j]"""
    for t in range(tile_count(A)):
        store(A, i, t, load(B, j, t))


@inline
def add(A: TiledRows, i: int, keep: float, weight: float, B: TiledRows, j: int) -> None:
    """A[i] = keep * A[i] + weight * B[j]"""
    for t in range(tile_count(A)):
        store(A, i, t, keep * load(A, i, t) + weight * load(B, j, t))
