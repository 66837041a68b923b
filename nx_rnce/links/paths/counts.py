"""Counts of every type of path between given pairs of nodes, with a SIMD lane for each type.

From a source, the paths are followed up to the node before their last. Each target then sums over its own edges.
"""

import threading
from typing import NamedTuple

import numpy as np

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.simd import Rows, Vector, load, store, tile_count
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.links.paths.steps import Network, Steps
from nx_rnce.links.paths.types import ANY, LOGARITHM, PathType

# What an edge does on a path. A target reads its own edges, so it sees the last step reversed.
_FIRST_OF_TWO, _FIRST_OF_THREE, _MIDDLE, _LAST, _ROLES = range(5)


class _Tables(NamedTuple):
    factors: Rows  # for each kind and role, two rows: what multiplies an edge's weight, and what is added to that
    direct: Rows  # one row, with 1 for the paths of one step
    early: Rows  # by node: its damping as the second of four nodes
    late: Rows  # and as the last but one
    edges_are_alike: bool  # of one kind and weight, so that the later steps need no factors


class _Sums(NamedTuple):
    """One thread's working memory, which is all zero between two sources."""

    values: Rows
    seen: np.ndarray
    touched: np.ndarray


class PathCounter:
    """Counts the paths of some `types` in a network."""

    def __init__(self, network: Network, types: list[PathType]) -> None:
        self._network, self._types, self._own = network, types, threading.local()
        nodes, kinds = network.degrees.shape
        factors, direct = np.zeros((kinds, _ROLES, 2, len(types))), PaddedMatrix(1, len(types))
        early, late = PaddedMatrix(nodes, len(types)), PaddedMatrix(nodes, len(types))
        for lane, path in enumerate(types):
            back = path.reversed(network).kinds[::-1]
            roles = [[], [_FIRST_OF_TWO], [_FIRST_OF_THREE, _MIDDLE]][len(back) - 1]
            for role, kind in [*zip(roles, path.kinds, strict=False), (_LAST, back[-1])]:
                factors[slice(None) if kind == ANY else kind, role, int(not path.weighted), lane] = 1
            direct.values[0, lane], late.values[:, lane] = len(back) == 1, 1
            for at, table in zip(range(len(path.dampings))[::-1], (late, early), strict=False):
                table.values[:, lane] = self._damping(path, back[at], path.kinds[at + 1], path.dampings[at])
        rows = PaddedMatrix.of(factors.reshape(-1, len(types))).rows, direct.rows, early.rows, late.rows
        self._tables = _Tables(*rows, kinds == 1 and not network.weighted)
        self._end_damped = [lane for lane, path in enumerate(types) if path.end_damping]
        self._first_kinds = [types[lane].kinds[0] for lane in self._end_damped]
        self._last_kinds = [types[lane].reversed(network).kinds[0] for lane in self._end_damped]

    def _damping(self, path: PathType, inward: int, onward: int, power: float) -> np.ndarray:
        table = self._network.strengths if path.weighted else self._network.degrees
        sizes = [table.sum(axis=1) if kind == ANY else table[:, kind] for kind in (inward, onward)]
        size = np.sqrt(np.maximum(sizes[0], 0.5) * np.maximum(sizes[1], 0.5))
        return 1 / np.log(np.maximum(size, 2)) if power == LOGARITHM else size ** np.float32(-power)

    def count(
        self, first: Steps, strengths: np.ndarray, sources: np.ndarray, targets: np.ndarray, are_nodes: bool
    ) -> np.ndarray:
        """A row of counts for each pair. Pairs with one source should stand together.

        `sources` are rows of `first` and `strengths`. Unless they `are_nodes`, the network does not have them.
        """
        network, own = self._network, self._own
        if not hasattr(own, "sums"):
            nodes = len(network.degree)
            values = PaddedMatrix(nodes + 1, len(self._types)).rows
            own.sums = _Sums(values, np.zeros(nodes, np.bool_), np.zeros(nodes + 1, np.uint32))
        out = PaddedMatrix(len(targets), len(self._types))
        pairs = np.ascontiguousarray(sources, np.int64), np.ascontiguousarray(targets, np.int64)
        _count(first, network.inner, network.outer, self._tables, *pairs, are_nodes, own.sums, out.rows)
        if self._end_damped:
            sizes = _of_kinds(strengths[sources], self._first_kinds)
            sizes *= _of_kinds(network.strengths[targets], self._last_kinds)
            powers = np.array([-self._types[lane].end_damping for lane in self._end_damped], np.float32)
            out.values[:, self._end_damped] *= sizes**powers
        return out.values


def _of_kinds(strengths: np.ndarray, kinds: list[int]) -> np.ndarray:
    # ANY is -1, and so picks the total.
    return np.maximum(np.column_stack([strengths, strengths.sum(axis=1)])[:, kinds], 0.5)


@inline
def _factor(factors: Rows, steps: Steps, edge: np.uint64, role: int, t: int) -> Vector:
    row = 2 * (_ROLES * np.int64(steps.kinds[edge]) + role)
    return steps.weights[edge] * load(factors, row, t) + load(factors, row + 1, t)


@inline
def _add(sums: _Sums, node: int, t: int, value: Vector, count: int) -> int:
    store(sums.values, node, t, load(sums.values, node, t) + value)
    sums.touched[np.uint64(count)], was_seen = node, sums.seen[node]
    sums.seen[node] = True
    return count + (not was_seen)


@inline
def _edges(steps: Steps, node: int) -> range:
    return range(np.uint64(steps.indptr[node]), np.uint64(steps.indptr[node + 1]))


@inline
def _spread(first: Steps, inner: Steps, tables: _Tables, source: int, t: int, sums: _Sums, count: int) -> int:
    """Sum the paths from `source` at their last node but one, and return how many nodes are touched."""
    for e in _edges(first, source):
        second = first.indices[e]
        count = _add(sums, second, t, _factor(tables.factors, first, e, _FIRST_OF_TWO, t), count)
        so_far = _factor(tables.factors, first, e, _FIRST_OF_THREE, t) * load(tables.early, second, t)
        if tables.edges_are_alike:
            for f in _edges(inner, second):
                count = _add(sums, inner.indices[f], t, so_far, count)
        else:
            for f in _edges(inner, second):
                count = _add(sums, inner.indices[f], t, so_far * _factor(tables.factors, inner, f, _MIDDLE, t), count)
    for at in range(count):
        node = sums.touched[at]
        store(sums.values, node, t, load(sums.values, node, t) * load(tables.late, node, t))
    return count


@inline
def _gather(outer: Steps, tables: _Tables, target: int, t: int, sums: _Sums) -> Vector:
    """Take the last step."""
    total = other = np.float32(0) * load(tables.direct, 0, t)
    if tables.edges_are_alike:
        for e in _edges(outer, target):
            # Two sums in turn, so that an addition need not wait for the one before.
            total, other = other + load(sums.values, _row(sums, outer.indices[e]), t), total
    else:
        for e in _edges(outer, target):
            value = _factor(tables.factors, outer, e, _LAST, t) * load(sums.values, _row(sums, outer.indices[e]), t)
            total, other = other + value, total
    return total + other


@inline
def _row(sums: _Sums, node: int) -> int:
    """A node that was not reached reads the spare row of zeros, which stays in the cache."""
    spare = len(sums.seen)
    return spare + np.int64(sums.seen[node]) * (np.int64(node) - spare)  # type: ignore[return-value]


@compiled
def _count(
    first: Steps,
    inner: Steps,
    outer: Steps,
    tables: _Tables,
    sources: np.ndarray,
    targets: np.ndarray,
    are_nodes: bool,
    sums: _Sums,
    out: Rows,
) -> None:
    stop = 0
    while stop < len(sources):
        source, start, count = sources[stop], stop, 0
        while stop < len(sources) and sources[stop] == source:
            stop += 1
        for t in range(tile_count(out)):
            if are_nodes:
                count = _add(sums, source, t, load(tables.direct, 0, t), count)
            count = _spread(first, inner, tables, source, t, sums, count)
            for p in range(start, stop):
                store(out, p, t, _gather(outer, tables, targets[p], t, sums))
        for at in range(count):
            sums.seen[sums.touched[at]] = False
            for t in range(tile_count(out)):
                store(sums.values, sums.touched[at], t, np.float32(0) * load(tables.direct, 0, t))
