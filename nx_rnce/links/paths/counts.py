"""Counts of several types of path between given pairs of nodes, all in one walk, with a SIMD lane for each type.

From a source, the paths are followed up to their last node but one. Each target then sums over its own edges.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.simd import TiledRows, Vector, load, store, tile_count
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.links.paths.steps import Network, TypedSteps
from nx_rnce.links.paths.types import ANY, LOGARITHM, PathType
from nx_rnce.links.paths.walking import PerThread, end_of_source, steps_from

# The roles that a step can have in a path.
_FIRST_OF_TWO, _FIRST_OF_THREE, _MIDDLE, _LAST, _ROLE_COUNT = range(5)
# In place of a degree of 0, which cannot be divided by.
_MIN_DEGREE = 0.5


class _LaneTables(NamedTuple):
    """The path types as tables with a lane for each."""

    # A step counts as `factor × its weight + term`. Each kind and role has a row of factors and a row of terms.
    step_factors: TiledRows
    is_one_step: TiledRows  # one row, with 1 for the paths of one step
    second_damping: TiledRows  # by node: its factor as the second node of a three-step path
    last_damping: TiledRows  # by node: its factor as the last node but one
    is_uniform: bool  # whether all edges have one kind and weight, so that only the first step needs factors


class _PathSums(NamedTuple):
    """One thread's working memory: the sums of the paths from one source. All are zero between two sources."""

    by_node: TiledRows  # with a spare row of zeros at the end
    is_reached: np.ndarray
    reached: np.ndarray

    @classmethod
    def zeros(cls, node_count: int, lanes: int) -> "_PathSums":
        by_node = PaddedMatrix(node_count + 1, lanes).rows
        return cls(by_node, np.zeros(node_count, np.bool_), np.zeros(node_count + 1, np.uint32))


class PathCounter:
    """Counts the paths of some `types` in a network."""

    def __init__(self, network: Network, types: list[PathType]) -> None:
        self._network = network
        self._lane_count = len(types)
        self._tables = _lane_tables(network, types)
        self._sums = PerThread(partial(_PathSums.zeros, len(network.degree), len(types)))
        self._end_damped_lanes = [lane for lane, path in enumerate(types) if path.end_damping]
        end_damped = [types[lane] for lane in self._end_damped_lanes]
        self._source_kinds = [path.kinds[0] for path in end_damped]
        self._target_kinds = [path.reversed(network).kinds[0] for path in end_damped]
        self._end_powers = np.array([-path.end_damping for path in end_damped], np.float32)

    def count(
        self, first: TypedSteps, strengths: np.ndarray, sources: np.ndarray, targets: np.ndarray, in_graph: bool
    ) -> np.ndarray:
        """A row of counts for each pair. It is fastest if the pairs of one source are adjacent.

        `sources` are rows of `first` and of `strengths`. If they are `in_graph`, they are nodes of the network too.
        """
        network = self._network
        counts = PaddedMatrix(len(targets), self._lane_count)
        sources, targets = np.ascontiguousarray(sources, np.int64), np.ascontiguousarray(targets, np.int64)
        steps = first, network.middle_steps, network.end_steps
        _count_paths(*steps, self._tables, sources, targets, in_graph, self._sums.buffers, counts.rows)
        if self._end_damped_lanes:
            end_strengths = _strengths_of_kinds(strengths[sources], self._source_kinds)
            end_strengths *= _strengths_of_kinds(network.strengths[targets], self._target_kinds)
            counts.values[:, self._end_damped_lanes] *= end_strengths**self._end_powers
        return counts.values


def _lane_tables(network: Network, types: list[PathType]) -> _LaneTables:
    node_count, kind_count = network.degrees.shape
    step_factors = np.zeros((kind_count, _ROLE_COUNT, 2, len(types)))
    is_one_step = PaddedMatrix(1, len(types))
    second_damping = PaddedMatrix(node_count, len(types))
    last_damping = PaddedMatrix(node_count, len(types))
    for lane, path in enumerate(types):
        # A target reads its own edges, so it sees the last step reversed.
        kind_by_role = {_LAST: path.reversed(network).kinds[0]}
        if len(path.kinds) == 1:
            is_one_step.values[0, lane] = 1
            last_damping.values[:, lane] = 1
        elif len(path.kinds) == 2:
            kind_by_role[_FIRST_OF_TWO] = path.kinds[0]
            last_damping.values[:, lane] = _damping_after(network, path, step=0)
        else:
            kind_by_role[_FIRST_OF_THREE], kind_by_role[_MIDDLE] = path.kinds[:2]
            second_damping.values[:, lane] = _damping_after(network, path, step=0)
            last_damping.values[:, lane] = _damping_after(network, path, step=1)
        for role, kind in kind_by_role.items():
            kinds = slice(None) if kind == ANY else kind
            step_factors[kinds, role, :, lane] = (1, 0) if path.weighted else (0, 1)
    factor_rows = PaddedMatrix.of(step_factors.reshape(-1, len(types))).rows
    is_uniform = kind_count == 1 and not network.weighted
    return _LaneTables(factor_rows, is_one_step.rows, second_damping.rows, last_damping.rows, is_uniform)


def _damping_after(network: Network, path: PathType, step: int) -> np.ndarray:
    """Each node's discount as the node after this `step` of a path.

    A node has one degree for the kind of step that arrives, and one for the kind that leaves. It takes their
    geometric mean.
    """
    table = network.strengths if path.weighted else network.degrees
    kind_back = path.reversed(network).kinds[-1 - step]
    arriving, leaving = _strengths_of_kinds(table, [kind_back, path.kinds[step + 1]]).T
    degrees = np.sqrt(arriving * leaving)
    if path.dampings[step] == LOGARITHM:
        return 1 / np.log(np.maximum(degrees, 2))
    return degrees ** np.float32(-path.dampings[step])


def _strengths_of_kinds(strengths: np.ndarray, kinds: list[int]) -> np.ndarray:
    """A column for each of `kinds`. ANY is -1, and so picks the total."""
    return np.maximum(np.column_stack([strengths, strengths.sum(axis=1)])[:, kinds], _MIN_DEGREE)


@compiled
def _count_paths(
    first: TypedSteps,
    middle: TypedSteps,
    last: TypedSteps,
    tables: _LaneTables,
    sources: np.ndarray,
    targets: np.ndarray,
    in_graph: bool,
    sums: _PathSums,
    counts: TiledRows,
) -> None:
    start = 0
    while start < len(sources):
        stop = end_of_source(sources, start)
        reached_count = 0
        for tile in range(tile_count(counts)):
            if in_graph:
                reached_count = _add(sums, sources[start], tile, load(tables.is_one_step, 0, tile), reached_count)
            reached_count = _spread(first, middle, tables, sources[start], tile, sums, reached_count)
            for pair in range(start, stop):
                store(counts, pair, tile, _gather(last, tables, targets[pair], tile, sums))
        for node in sums.reached[:reached_count]:
            sums.is_reached[node] = False
            for tile in range(tile_count(counts)):
                store(sums.by_node, node, tile, _zeros(tables, tile))
        start = stop


@inline
def _spread(
    first: TypedSteps, middle: TypedSteps, tables: _LaneTables, source: int, tile: int, sums: _PathSums, count: int
) -> int:
    """Sum the paths from `source` at their last node but one, and return the new `count` of reached nodes."""
    for step in steps_from(first, source):
        second = first.nodes[step]
        count = _add(sums, second, tile, _step_weight(tables, first, step, _FIRST_OF_TWO, tile), count)
        so_far = _step_weight(tables, first, step, _FIRST_OF_THREE, tile) * load(tables.second_damping, second, tile)
        if tables.is_uniform:
            for onward in steps_from(middle, second):
                count = _add(sums, middle.nodes[onward], tile, so_far, count)
        else:
            for onward in steps_from(middle, second):
                weight = so_far * _step_weight(tables, middle, onward, _MIDDLE, tile)
                count = _add(sums, middle.nodes[onward], tile, weight, count)
    for node in sums.reached[:count]:
        store(sums.by_node, node, tile, load(sums.by_node, node, tile) * load(tables.last_damping, node, tile))
    return count


@inline
def _gather(last: TypedSteps, tables: _LaneTables, target: int, tile: int, sums: _PathSums) -> Vector:
    """Take the last step: sum over the target's edges."""
    # Two totals take turns, so that an addition need not wait for the one before.
    total = other_total = _zeros(tables, tile)
    if tables.is_uniform:
        for step in steps_from(last, target):
            total, other_total = other_total + _sum_at(sums, last.nodes[step], tile), total
    else:
        for step in steps_from(last, target):
            weight = _step_weight(tables, last, step, _LAST, tile) * _sum_at(sums, last.nodes[step], tile)
            total, other_total = other_total + weight, total
    return total + other_total


@inline
def _step_weight(tables: _LaneTables, steps: TypedSteps, step: np.uint64, role: int, tile: int) -> Vector:
    row = 2 * (_ROLE_COUNT * np.int64(steps.kinds[step]) + role)
    return steps.weights[step] * load(tables.step_factors, row, tile) + load(tables.step_factors, row + 1, tile)


@inline
def _add(sums: _PathSums, node: int, tile: int, weight: Vector, count: int) -> int:
    """As `accumulate`, for a tile of lanes."""
    store(sums.by_node, node, tile, load(sums.by_node, node, tile) + weight)
    sums.reached[np.uint64(count)] = node
    is_new = not sums.is_reached[node]
    sums.is_reached[node] = True
    return count + is_new


@inline
def _sum_at(sums: _PathSums, node: int, tile: int) -> Vector:
    """A node that was not reached reads the spare row of zeros, which stays in the cache. It takes no branch."""
    spare_row = len(sums.is_reached)
    return load(sums.by_node, spare_row + np.int64(sums.is_reached[node]) * (np.int64(node) - spare_row), tile)


@inline
def _zeros(tables: _LaneTables, tile: int) -> Vector:
    return np.float32(0) * load(tables.is_one_step, 0, tile)
