"""Candidate rules: the sequences of relations that most often join the two ends of a relation's edges."""

from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import below, word
from nx_rnce.links.paths.rule_walks import MAX_BODY_LENGTH, NO_NODE, NO_STEP, body_lengths, reversed_bodies
from nx_rnce.links.paths.steps import TypedSteps, best_in_groups, ranks_in_groups

# The edges to sample: in all, and the limits for one relation.
_SAMPLED_EDGES, _MIN_EDGES_PER_RELATION, _MAX_EDGES_PER_RELATION = 40_000, 40, 1500
# Each end of an edge starts a walk along each of its steps, within these limits.
_MIN_WALKS, _MAX_WALKS_FROM_HEAD, _MAX_WALKS_FROM_TAIL = 96, 480, 1920
_PATHS_PER_LENGTH = 12
# Long paths are common and seldom informative, so each step multiplies a body's support by this.
_LENGTH_DISCOUNT = 0.25
_CANDIDATES_PER_RELATION = 400
# A way from a node to the tail of an edge: which edge it is for, the kinds of its steps, and the node between them.
_EDGE, _FIRST_KIND, _SECOND_KIND, _BETWEEN, _WAY_SIZE = range(5)


def candidate_rules(
    steps: TypedSteps, directed: bool, asked: list[int] | None, pool: ThreadPool, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The relation and the body of each candidate, sorted by relation: for those `asked`, or for all."""
    edges = _sample_edges(steps, generator)
    if asked is not None:
        edges = edges[np.isin(steps.kinds[edges] // 2, asked)]
    heads = steps.sources()[edges]
    key = generator.integers(2**64, dtype=np.uint64)
    parts: dict[int, np.ndarray] = {}

    def sample(start: int, stop: int) -> None:
        parts[start] = _rules_beside(steps, edges[start:stop], heads[start:stop], directed, key)

    pool.for_slices(sample, len(edges), 1024)
    rules = np.vstack([np.empty((0, 1 + MAX_BODY_LENGTH), np.int16), *(parts[start] for start in sorted(parts))])
    _, firsts, edge_counts = np.unique(_row_hashes(rules), return_index=True, return_counts=True)
    relations = rules[firsts, 0].astype(np.int32)
    bodies = rules[firsts, 1:].astype(np.int32)
    # A body that was found beside only one edge has no support.
    support = (edge_counts - 1) * _LENGTH_DISCOUNT ** body_lengths(bodies)
    kept = best_in_groups(relations, support, _CANDIDATES_PER_RELATION)
    kept = kept[support[kept] > 0]
    return relations[kept], bodies[kept]


def _sample_edges(steps: TypedSteps, generator: np.random.Generator) -> np.ndarray:
    """The positions of random forward steps, sorted by relation. Each relation has the same quota."""
    edges = generator.permutation(np.flatnonzero(steps.kinds % 2 == 0))
    edges = edges[np.argsort(steps.kinds[edges], kind="stable")]
    kinds = steps.kinds[edges]
    relation_count = len(np.unique(kinds))
    quota = np.clip(_SAMPLED_EDGES / max(relation_count, 1), _MIN_EDGES_PER_RELATION, _MAX_EDGES_PER_RELATION)
    return edges[ranks_in_groups(kinds) < quota]


def _rules_beside(
    steps: TypedSteps, edges: np.ndarray, heads: np.ndarray, directed: bool, key: np.uint64
) -> np.ndarray:
    """A row for each of these edges and each distinct body that was sampled beside it: the relation, then the body."""
    paths = np.full((len(edges), MAX_BODY_LENGTH, _PATHS_PER_LENGTH, MAX_BODY_LENGTH), NO_STEP, np.int32)
    ways = np.full((2, len(steps.indptr), _WAY_SIZE), -1, np.int32)
    _sample_paths(steps, edges, heads, directed, key, ways, paths)
    is_filled = paths[..., 0] != NO_STEP
    edge_numbers = np.nonzero(is_filled)[0]
    bodies = paths[is_filled]
    if not directed:  # a body and its reverse are one rule
        reverses = reversed_bodies(bodies, directed)
        bodies = np.where((_row_hashes(reverses) < _row_hashes(bodies))[:, None], reverses, bodies)
    distinct = np.unique(_row_hashes(np.column_stack([edge_numbers, bodies])), return_index=True)[1]
    relations = steps.kinds[edges[edge_numbers]] // 2
    return np.column_stack([relations, bodies])[distinct].astype(np.int16)


def _row_hashes(rows: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row of integers. They sort much faster than the rows."""
    hashes = np.zeros(len(rows), np.uint64)
    for column in rows.T:
        mixed = (hashes ^ (hashes >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
        hashes = mixed + column.astype(np.uint64) + np.uint64(2)
    return hashes


class _EdgeSample(NamedTuple):
    """The state of the sampling beside one edge."""

    number: int  # among the edges that share `ways`
    key: np.uint64  # of its random stream
    draws: np.ndarray  # one number: the position in that stream
    ways: np.ndarray  # for one step and for two, and by node: a way to the tail
    body: np.ndarray  # of the path in hand
    paths: np.ndarray  # by length: the bodies that are kept
    path_counts: np.ndarray  # by length: the number of paths found


@compiled
def _sample_paths(
    steps: TypedSteps,
    edges: np.ndarray,
    heads: np.ndarray,
    directed: bool,
    key: np.uint64,
    ways: np.ndarray,
    paths: np.ndarray,
) -> None:
    """Walk at random from both ends of each edge, and keep paths where the walks meet. No path has a node twice."""
    body = np.empty(MAX_BODY_LENGTH, np.int32)
    for number, edge in enumerate(edges):
        draws, path_counts = np.zeros(1, np.int64), np.zeros(MAX_BODY_LENGTH, np.int64)
        sample = _EdgeSample(number, word(key, edge), draws, ways, body, paths[number], path_counts)
        head, tail = np.int64(heads[number]), np.int64(steps.nodes[edge])
        _walk_from_tail(steps, head, tail, edge, directed, sample)
        _walk_from_head(steps, head, tail, sample)


@inline
def _walk_from_tail(steps: TypedSteps, head: int, tail: int, edge: int, directed: bool, sample: _EdgeSample) -> None:
    """Record ways of one and two steps to the tail, and keep the other edges between the two ends as paths."""
    degree = steps.indptr[tail + 1] - steps.indptr[tail]
    # A later way from a node replaces an earlier one, so the first step is a random one.
    offset = below(sample.key, degree)
    for walk in range(max(min(degree, _MAX_WALKS_FROM_TAIL), _MIN_WALKS)):
        step = steps.indptr[tail] + (offset + walk) % degree
        node = np.int64(steps.nodes[step])
        kind = steps.kinds[step] ^ directed
        if node == head:
            if step != edge and walk < degree and kind != steps.kinds[edge]:
                sample.body[0] = kind
                _keep_path(sample, 1)
            continue
        _record_way(sample.ways[0, node], sample.number, kind, NO_STEP, NO_NODE)
        onward = _random_step(steps, node, sample)
        further = steps.nodes[onward]
        if further != head and further != tail:
            _record_way(sample.ways[1, further], sample.number, steps.kinds[onward] ^ directed, kind, node)


@inline
def _record_way(way: np.ndarray, edge_number: int, first_kind: int, second_kind: int, between: int) -> None:
    way[_EDGE] = edge_number
    way[_FIRST_KIND] = first_kind
    way[_SECOND_KIND] = second_kind
    way[_BETWEEN] = between


@inline
def _walk_from_head(steps: TypedSteps, head: int, tail: int, sample: _EdgeSample) -> None:
    """Take walks of up to three steps, and keep a path wherever a way to the tail begins."""
    degree = steps.indptr[head + 1] - steps.indptr[head]
    offset = below(word(sample.key, -2), degree)
    for walk in range(max(min(degree, _MAX_WALKS_FROM_HEAD), _MIN_WALKS)):
        step = steps.indptr[head] + (offset + walk) % degree
        second = np.int64(steps.nodes[step])
        previous = second
        for length in range(1, 4):
            node = np.int64(steps.nodes[step])
            if node in (head, tail) or (length == 3 and node == second):
                break
            sample.body[length - 1] = steps.kinds[step]
            for way_length in range(1, 3):
                way = sample.ways[way_length - 1, node]
                repeats_a_node = length > 1 and way[_BETWEEN] in (second, previous)
                if way[_EDGE] == sample.number and not repeats_a_node:
                    sample.body[length] = way[_FIRST_KIND]
                    sample.body[length + 1] = way[_SECOND_KIND]
                    _keep_path(sample, length + way_length)
            previous = node
            step = _random_step(steps, node, sample)


@inline
def _keep_path(sample: _EdgeSample, length: int) -> None:
    """Reservoir sampling: keep a uniform sample of the paths of each length."""
    bits = _random_bits(sample)
    sample.path_counts[length - 1] += 1
    count = sample.path_counts[length - 1]
    slot = count - 1 if count <= _PATHS_PER_LENGTH else below(bits, count)
    if slot < _PATHS_PER_LENGTH:
        for i in range(length):
            sample.paths[length - 1, slot, i] = sample.body[i]


@inline
def _random_step(steps: TypedSteps, node: int, sample: _EdgeSample) -> int:
    return steps.indptr[node] + below(_random_bits(sample), steps.indptr[node + 1] - steps.indptr[node])


@inline
def _random_bits(sample: _EdgeSample) -> np.uint64:
    sample.draws[0] += 1
    return word(sample.key, sample.draws[0])
