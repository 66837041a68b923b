"""Walks that follow a sequence of relations. A step's kind is 2 × relation, plus 1 if it leads backward."""

from typing import NamedTuple

import numpy as np

from nx_rnce._core.linalg.top_k import replace_lowest
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.graph.edge_table import EdgeTable

LONGEST, NO_STEP = 5, -1
# A path's strength is the product of its steps', and a step's falls with the degrees of both its ends.
DAMPING = 0.4
# The columns that `fire` gives.
FIRST, SECOND, THIRD, ANY_OF, FIRED, BEST_RULE, WIDTH = range(7)
NO_ODDS = -12.0


class TypedSteps(NamedTuple):
    """Compressed sparse rows, sorted by kind within a row."""

    indptr: np.ndarray
    kinds: np.ndarray
    nodes: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, count: int, table: EdgeTable, directed: bool) -> "TypedSteps":
        """From a table in which no edge repeats."""
        table = table.take(table.sources != table.targets)
        forward = 2 * np.asarray(table.relations, np.int64)
        owners, nodes = np.append(table.sources, table.targets), np.append(table.targets, table.sources)
        kinds = np.append(forward, forward + directed)
        _, groups, sizes = np.unique(owners.astype(np.int64) << 16 | kinds, return_inverse=True, return_counts=True)
        degrees = sizes[groups].astype(np.float32)
        weights = (degrees * np.roll(degrees, len(table))) ** np.float32(-DAMPING)
        order = np.lexsort((nodes, groups))
        indptr = np.searchsorted(owners[order], np.arange(count + 1))
        return cls(indptr, kinds[order].astype(np.int32), nodes[order].astype(np.uint32), weights[order])

    def for_visitor(self, history: EdgeTable, directed: bool) -> "TypedSteps":
        """The one row of a node that has these edges to some of ours."""
        likes = history.take(~history.disliked_pairs(directed=True))
        kinds, nodes = np.unique([2 * np.asarray(likes.relations), likes.targets], axis=1).astype(np.int32)
        rivals = [
            np.count_nonzero(self.kinds[self.indptr[node] : self.indptr[node + 1]] == kind ^ directed)
            for kind, node in zip(kinds, nodes, strict=True)
        ]
        weights = (np.bincount(kinds)[kinds] * (np.array(rivals) + 1.0)) ** -DAMPING
        return TypedSteps(
            np.array([0, len(nodes)]), np.ascontiguousarray(kinds), nodes.astype(np.uint32), weights.astype(np.float32)
        )


class Room(NamedTuple):
    """One thread's working memory. Row d holds the nodes that d steps reach, and the strength of the paths to each."""

    nodes: np.ndarray
    strengths: np.ndarray
    counts: np.ndarray
    sums: np.ndarray  # by node, zero between two steps
    marks: np.ndarray  # by node, zero between two sources

    @classmethod
    def of(cls, count: int) -> "Room":
        nodes, strengths = np.zeros((LONGEST + 2, count + 1), np.uint32), np.zeros((LONGEST + 1, count + 1), np.float32)
        return cls(
            nodes, strengths, np.zeros(LONGEST + 1, np.int64), np.zeros(count, np.float32), np.zeros(count, np.int32)
        )


def reversed_bodies(bodies: np.ndarray, directed: bool) -> np.ndarray:
    """The same paths, walked from their other end."""
    lengths = (bodies != NO_STEP).sum(axis=1, keepdims=True)
    turned = np.take_along_axis(bodies, (lengths - 1 - np.arange(LONGEST)) % LONGEST, axis=1)
    return np.where(turned == NO_STEP, NO_STEP, turned ^ int(directed)).astype(np.int32)


@inline
def kind_range(steps: TypedSteps, node: int, kind: int) -> tuple[int, int]:
    low = _lower_bound(steps.kinds, steps.indptr[node], steps.indptr[node + 1], kind)
    return low, _lower_bound(steps.kinds, low, steps.indptr[node + 1], kind + 1)


@inline
def _lower_bound(rising: np.ndarray, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if rising[np.uint64(middle)] < value else (low, middle)
    return low


@inline
def advance(steps: TypedSteps, row: int, kind: int, depth: int, room: Room, source: int) -> int:
    """Take a step from the nodes at `depth`, and return the work done. The first step reads `row`.

    Unless `source` is -1, no step leads between it and a node whose mark is negative.
    """
    count = work = 0
    for at in range(room.counts[depth]):
        node, strength = (np.int64(room.nodes[depth, at]), room.strengths[depth, at]) if depth else (row, np.float32(1))
        start, stop = kind_range(steps, node, kind)
        work += 8 + stop - start
        is_masked = source >= 0 and (node == source or room.marks[node] < 0)
        for e in range(np.uint64(start), np.uint64(stop)):
            other = steps.nodes[e]
            if is_masked and (room.marks[other] < 0 if node == source else other == source):
                continue
            room.nodes[depth + 1, np.uint64(count)] = other
            count += room.sums[other] == 0
            room.sums[other] += strength * steps.weights[e]
    for at in range(count):
        other = room.nodes[depth + 1, at]
        room.strengths[depth + 1, at], room.sums[other] = room.sums[other], 0
    room.counts[depth + 1] = count
    return work


@inline
def _follow(first: TypedSteps, steps: TypedSteps, row: int, bodies: np.ndarray, rule: int, room: Room) -> int:
    """Walk a body from where it parts from the one before, and return its length."""
    depth, room.counts[0] = 0, 1
    while rule and depth < LONGEST and bodies[rule, depth] == bodies[rule - 1, depth] != NO_STEP:
        depth += 1
    while depth < LONGEST and bodies[rule, depth] != NO_STEP:
        advance(steps if depth else first, row, bodies[rule, depth], depth, room, -1)
        depth += 1
    return depth


@compiled
def fire(
    first: TypedSteps,
    steps: TypedSteps,
    bodies: np.ndarray,
    odds: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    room: Room,
    out: np.ndarray,
) -> None:
    """For each pair, what the rules say whose sorted `bodies` join it. `odds` holds their intercepts and slopes."""
    stop = 0
    while stop < len(sources):
        source, start = sources[stop], stop
        while stop < len(sources) and sources[stop] == source:
            room.marks[targets[stop]] = stop + 1
            own = out[stop]
            own[FIRST] = own[SECOND] = own[THIRD] = NO_ODDS
            own[ANY_OF], own[FIRED], own[BEST_RULE] = 0, 0, -1
            stop += 1
        for rule in range(len(bodies)):
            depth = _follow(first, steps, source, bodies, rule, room)
            for at in range(room.counts[depth]):
                mark = room.marks[room.nodes[depth, at]]
                if mark > 0:
                    _note(out[mark - 1], rule, odds[rule, 0] + odds[rule, 1] * np.log2(room.strengths[depth, at]))
        for p in range(start, stop):
            noted = out[room.marks[targets[p]] - 1]  # a pair may be asked twice
            for column in range(WIDTH):
                out[p, column] = noted[column]
        for p in range(start, stop):
            room.marks[targets[p]] = 0


@inline
def _note(own: np.ndarray, rule: int, log_odds: float) -> None:
    if log_odds > own[FIRST]:
        own[BEST_RULE] = rule
    own[THIRD] = max(own[THIRD], min(own[SECOND], log_odds))
    own[SECOND] = max(own[SECOND], min(own[FIRST], log_odds))
    own[FIRST] = max(own[FIRST], log_odds)
    own[ANY_OF] += np.log1p(np.exp(log_odds))
    own[FIRED] += 1


@compiled
def likeliest(
    first: TypedSteps,
    steps: TypedSteps,
    bodies: np.ndarray,
    odds: np.ndarray,
    sources: np.ndarray,
    known: tuple[np.ndarray, np.ndarray],
    allowed: np.ndarray,
    room: Room,
    totals: np.ndarray,
    found: np.ndarray,
    scores: np.ndarray,
) -> None:
    """For each source, the nodes with the highest sums of odds, in a row of `found` where `scores` is above 0."""
    (indptr, indices), touched, size = known, room.nodes[LONGEST + 1], len(found) // len(sources)
    for s in range(len(sources)):
        count = 0
        for rule in range(len(bodies)):
            depth = _follow(first, steps, sources[s], bodies, rule, room)
            bits, scale = room.strengths[depth].view(np.int32), np.float32(odds[rule, 1] * np.log2(np.e))
            base = np.float32((odds[rule, 0] * np.log2(np.e) + 127 * (1 - scale)) * 2**23)
            for at in range(room.counts[depth]):
                node = room.nodes[depth, at]
                touched[np.uint64(count)] = node
                count += totals[node] == 0
                # A float's bits rise with its logarithm, which makes this a rough power.
                totals[node] += np.int32(max(base + scale * np.float32(bits[at]), np.float32(2**28))).view(np.float32)
        for e in range(indptr[sources[s]], indptr[sources[s] + 1]):
            totals[indices[e]] = 0
        for at in range(count):
            node = touched[at]
            if totals[node] > scores[s * size] and allowed[node]:
                replace_lowest(found, scores, s * size, size, node, totals[node])
            totals[node] = 0
