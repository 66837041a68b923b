"""Rules such as "binds → associates, so treats": found by sampling paths beside edges, kept by counted confidence."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import below, word
from nx_rnce.links.paths.rule_walks import LONGEST, NO_STEP, Room, TypedSteps, advance, kind_range, reversed_bodies

# Edges to sample in all, and at least and at most of each relation.
_EDGES, _FEWEST_EDGES, _MOST_EDGES = 40_000, 40, 1500
_WALKS, _PATHS_A_LENGTH = 96, 12
# Long paths are met often, and seldom tell much.
_WORTH_BY_LENGTH = np.array([0, 20, 4, 1, 0.4, 0.2])
_COUNTED_A_RELATION, _KEPT_A_RELATION = 400, 100
# Steps to take while counting: for each edge of the graph, and at least and at most for each rule.
_WORK_AN_EDGE, _LEAST_WORK, _MOST_WORK = 8000, 10_000, 300_000
# A rule that takes more steps than this from a typical source leads nearly everywhere.
_WIDEST_RULE = 30_000
_BINS, _FOLDS, _DOUBT = 24, 3, 5.0
# In log-odds. Of two rules that say the same, the shorter is the better reason.
_COST_OF_A_STEP = 0.3
_HELD_OUT, _KNOWN = -1, 1
_HITS, _MISSES = 0, 1


class Rules(NamedTuple):
    """Sorted by relation."""

    relations: np.ndarray
    bodies: np.ndarray  # kinds of step
    odds: np.ndarray  # the log-odds of an edge are the first plus the second times log2 of the paths' strength
    confidences: np.ndarray  # the share of edges among the pairs that a body joins


def mine_rules(steps: TypedSteps, directed: bool, pool: ThreadPool, generator: np.random.Generator) -> Rules:
    owners = np.repeat(np.arange(len(steps.indptr) - 1, dtype=np.uint32), np.diff(steps.indptr))
    relations, bodies = _frequent_bodies(steps, owners, directed, pool, generator)
    # Each kind's nodes in a random order, to draw sources from.
    starts = generator.permutation(
        np.flatnonzero((np.diff(steps.kinds, prepend=-1) != 0) | (np.diff(owners, prepend=2**32 - 1) != 0))
    )
    starts = starts[np.argsort(steps.kinds[starts], kind="stable")]
    by_kind = np.searchsorted(steps.kinds[starts], np.arange(steps.kinds.max() + 3)), owners[starts]
    budget = int(np.clip(_WORK_AN_EDGE * len(owners) / 2 / max(len(bodies), 1), _LEAST_WORK, _MOST_WORK))
    counts, stats = np.zeros((len(bodies), 2, _BINS)), np.zeros((len(bodies), 2))
    key = generator.integers(2**64, dtype=np.uint64)

    def count(start: int, stop: int) -> None:
        own = slice(start, stop)
        room = Room.of(len(steps.indptr) - 1)
        _count(steps, *by_kind, relations[own], bodies[own], directed, budget, key, room, counts[own], stats[own])

    pool.for_slices(count, len(bodies), 256)
    seen, work = stats.T
    hits, misses = counts[:, _HITS], counts[:, _MISSES]
    # A rule that was seen to hold a few times has yet to fail.
    confidences = (
        hits.sum(axis=1)
        / (counts.sum(axis=(1, 2)) + 1e-9)
        * seen
        / (seen + _DOUBT * hits.sum(axis=1) / (counts.sum(axis=(1, 2)) + 1e-9) + 1e-9)
    )
    chance = np.bincount(steps.kinds)[2 * relations] / len(steps.indptr) ** 2
    worth = np.where(
        (seen >= 2) & (work < _WIDEST_RULE) & (confidences > 2 * chance), hits.sum(axis=1) ** 0.5 * confidences, 0
    )
    kept = _best_of_each(relations, worth, _KEPT_A_RELATION if directed else _KEPT_A_RELATION // 2)
    odds = _fit_odds(hits[kept], misses[kept], confidences[kept], seen[kept])
    odds[:, 0] -= _COST_OF_A_STEP * (bodies[kept, 1:] != NO_STEP).sum(axis=1)
    rules = Rules(relations[kept], bodies[kept], odds, confidences[kept].astype(np.float32))
    if directed:
        return rules
    turned = reversed_bodies(rules.bodies, directed)
    differ = (turned != rules.bodies).any(axis=1)
    both = Rules(
        *(np.concatenate([own, other[differ]]) for own, other in zip(rules, rules._replace(bodies=turned), strict=True))
    )
    return Rules(*(column[np.argsort(both.relations, kind="stable")] for column in both))


def _best_of_each(relations: np.ndarray, worth: np.ndarray, count: int) -> np.ndarray:
    order = np.lexsort((-worth, relations))
    ranks = np.arange(len(order)) - np.searchsorted(relations[order], relations[order])
    return order[(ranks < count) & (worth[order] > 0)]


def _frequent_bodies(
    steps: TypedSteps, owners: np.ndarray, directed: bool, pool: ThreadPool, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The sequences of steps that most often run beside a relation's edges."""
    edges = generator.permutation(np.flatnonzero(steps.kinds % 2 == 0))
    sizes = np.bincount(steps.kinds[edges]) ** 0.5
    quotas = np.clip(_EDGES * sizes / sizes.sum(), _FEWEST_EDGES, _MOST_EDGES)
    edges = edges[np.argsort(steps.kinds[edges], kind="stable")]
    edges = edges[
        np.arange(len(edges)) - np.searchsorted(steps.kinds[edges], steps.kinds[edges]) < quotas[steps.kinds[edges]]
    ]
    key, found = generator.integers(2**64, dtype=np.uint64), dict[int, np.ndarray]()

    def sample(start: int, stop: int) -> None:
        paths = np.full((stop - start, LONGEST, _PATHS_A_LENGTH, LONGEST), NO_STEP, np.int32)
        _sample_paths(
            steps, owners, edges[start:stop], directed, key, np.zeros((2, len(steps.indptr), 4), np.int32), paths
        )
        sampled, *_ = np.nonzero(paths[..., 0] != NO_STEP)
        bodies = paths[paths[..., 0] != NO_STEP]
        if not directed:  # a body and its reverse are one rule
            turned = reversed_bodies(bodies, directed)
            bodies = np.where((_digests(turned) < _digests(bodies))[:, None], turned, bodies)
        once = np.unique(_digests(np.column_stack([sampled, bodies])), return_index=True)[1]
        found[start] = np.column_stack([steps.kinds[edges[start + sampled]] // 2, bodies])[once].astype(np.int16)

    pool.for_slices(sample, len(edges), 1024)
    rules = np.concatenate([found[start] for start in sorted(found)])
    _, firsts, support = np.unique(_digests(rules), return_index=True, return_counts=True)
    relations, bodies = rules[firsts, 0].astype(np.int32), rules[firsts, 1:].astype(np.int32)
    worth = (support - 1) * _WORTH_BY_LENGTH[(bodies != NO_STEP).sum(axis=1)]
    kept = _best_of_each(relations, worth, _COUNTED_A_RELATION)
    return relations[kept], bodies[kept]


def _digests(rows: np.ndarray) -> np.ndarray:
    digests = np.zeros(len(rows), np.uint64)
    for column in rows.T:
        digests = (
            (digests ^ digests >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
            + column.astype(np.uint64)
            + np.uint64(2)
        )
    return digests


@inline
def _random_step(steps: TypedSteps, node: int, bits: np.uint64) -> int:
    return steps.indptr[node] + below(bits, steps.indptr[node + 1] - steps.indptr[node])


@compiled
def _sample_paths(
    steps: TypedSteps,
    owners: np.ndarray,
    edges: np.ndarray,
    directed: bool,
    key: np.uint64,
    ways: np.ndarray,
    paths: np.ndarray,
) -> None:
    """Walk from both ends of each edge, and note the paths where they meet. No path has a node twice.

    `ways[d, node]` holds a stamp, the d + 1 steps from the node to the tail, and the node between them.
    """
    body, visited, met = np.empty(LONGEST, np.int32), np.empty(4, np.int64), np.empty(LONGEST, np.int64)
    for i in range(len(edges)):
        head, tail, own, draws = np.int64(owners[edges[i]]), np.int64(steps.nodes[edges[i]]), word(key, edges[i]), 0
        met[:] = 0
        degree = steps.indptr[tail + 1] - steps.indptr[tail]
        for walk in range(max(min(degree, 20 * _WALKS), _WALKS)):
            # From a random start on, so that any of several edges between two nodes may be the last.
            e = steps.indptr[tail] + (below(own, degree) + walk) % degree
            node = np.int64(steps.nodes[e])
            if node == head:
                if e != edges[i] and walk < degree and steps.kinds[e] ^ directed != steps.kinds[edges[i]]:
                    body[0] = steps.kinds[e] ^ directed
                    _keep_path(body, 1, met, word(own, draws := draws + 1), paths[i])
                continue
            way = ways[0, node]
            way[0], way[1], way[3] = i + 1, steps.kinds[e] ^ directed, -1
            f = _random_step(steps, node, word(own, draws := draws + 1))
            if steps.nodes[f] != head and steps.nodes[f] != tail:
                way = ways[1, steps.nodes[f]]
                way[0], way[1], way[2], way[3] = i + 1, steps.kinds[f] ^ directed, steps.kinds[e] ^ directed, node
        degree = steps.indptr[head + 1] - steps.indptr[head]
        for walk in range(max(min(degree, 5 * _WALKS), _WALKS)):
            visited[0], e = head, steps.indptr[head] + (below(word(own, -2), degree) + walk) % degree
            for length in range(1, 4):
                node = np.int64(steps.nodes[e])
                if node in (tail, head) or (length == 3 and node == visited[1]):
                    break
                visited[length], body[length - 1] = node, steps.kinds[e]
                for rest in range(2):
                    way = ways[rest, node]
                    if way[0] == i + 1 and (length == 1 or (way[3] != visited[1] and way[3] != visited[length - 1])):
                        body[length : length + rest + 1] = way[1 : rest + 2]
                        _keep_path(body, length + rest + 1, met, word(own, draws := draws + 1), paths[i])
                e = _random_step(steps, node, word(own, draws := draws + 1))


@inline
def _keep_path(body: np.ndarray, length: int, met: np.ndarray, bits: np.uint64, paths: np.ndarray) -> None:
    """Keep a uniform sample of the paths of each length."""
    met[length - 1] += 1
    slot = met[length - 1] - 1 if met[length - 1] <= _PATHS_A_LENGTH else below(bits, met[length - 1])
    for step in range(length if slot < _PATHS_A_LENGTH else 0):
        paths[length - 1, slot, step] = body[step]


@compiled
def _count(
    steps: TypedSteps,
    bounds: np.ndarray,
    members: np.ndarray,
    relations: np.ndarray,
    bodies: np.ndarray,
    directed: bool,
    budget: int,
    key: np.uint64,
    room: Room,
    counts: np.ndarray,
    stats: np.ndarray,
) -> None:
    """Estimate, by strength, how many of the pairs that a body joins are edges of its relation, and how many not.

    Sources that have the relation are sampled apart from the others. A third of their edges are held out in turn, so
    that no edge is evidence for itself. `stats` gets the hits that were seen, and the mean work for a source.
    """
    own = np.zeros((2, _BINS))
    for rule in range(len(bodies)):
        kind, body = 2 * relations[rule], bodies[rule]
        for has_relation in True, False:
            listed = kind if has_relation else body[0]
            size, folds = bounds[listed + 1] - bounds[listed], _FOLDS if has_relation else 1
            own[:], tried, walked, work = 0, 0, 0, 0
            while tried < size * folds and (work < (0.7 if has_relation else 0.3) * budget or walked < 3):
                source = np.int64(members[bounds[listed] + tried % size])
                fold, tried = (tried // size + tried % size) % _FOLDS, tried + 1
                start, stop = kind_range(steps, source, kind)
                work += 16
                if has_relation or start == stop:
                    for e in range(start, stop):
                        room.marks[steps.nodes[e]] = _HELD_OUT if below(word(key, e), _FOLDS) == fold else _KNOWN
                    work, walked = work + _tally(steps, source, body, room, own) + stop - start, walked + 1
                    for e in range(start, stop):
                        room.marks[steps.nodes[e]] = 0
            for at in range(_BINS):
                counts[rule, _HITS, at] += _FOLDS * own[_HITS, at] * size / max(tried, 1)
                counts[rule, _MISSES, at] += own[_MISSES, at] * size / max(tried, 1)
                stats[rule, 0] += own[_HITS, at]
            stats[rule, 1] = max(stats[rule, 1], work / max(walked, 1) * has_relation)


@inline
def _tally(steps: TypedSteps, source: int, body: np.ndarray, room: Room, counts: np.ndarray) -> int:
    depth, work, room.counts[0] = 0, 0, 1
    # A rule of one step speaks of another edge of the same pair, which must stay.
    masked = -1 if body[1] == NO_STEP else source
    while depth < LONGEST and body[depth] != NO_STEP:
        work, depth = work + advance(steps, source, body[depth], depth, room, masked), depth + 1
    for at in range(room.counts[depth]):
        node = room.nodes[depth, at]
        if node != source and room.marks[node] != _KNOWN:
            exponent = (np.float32(room.strengths[depth, at]).view(np.int32) >> 23) - 127
            place = min(max(int(exponent) + _BINS - 3, 0), _BINS - 1)
            counts[_HITS if room.marks[node] == _HELD_OUT else _MISSES, place] += 1
    return work


def _fit_odds(hits: np.ndarray, misses: np.ndarray, confidences: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """A logistic regression on the logarithm of the strength for each rule, by Newton's method."""
    # The misses are raised until the confidence is the doubted one, and both are counted in units of hits seen.
    hits = hits * (seen / hits.sum(axis=1))[:, None]
    misses = misses + 1e-6 * hits
    misses *= (seen * (1 / confidences - 1) / misses.sum(axis=1))[:, None]
    totals, logs = hits + misses, np.arange(_BINS) - _BINS + 3.5
    centres = totals @ logs / totals.sum(axis=1)
    x, level, slope = logs - centres[:, None], np.log(confidences / (1 - confidences)), np.zeros(len(hits))
    for _ in range(25):
        chances = expit(level[:, None] + slope[:, None] * x)
        errors, curvatures = totals * chances - hits, totals * chances * (1 - chances)
        g0, g1 = errors.sum(axis=1), (errors * x).sum(axis=1) + 10 * (slope - 0.3)
        h00, h01, h11 = (
            curvatures.sum(axis=1) + 1e-3,
            (curvatures * x).sum(axis=1),
            (curvatures * x**2).sum(axis=1) + 10,
        )
        moves = np.array([h11 * g0 - h01 * g1, h00 * g1 - h01 * g0]) / (h00 * h11 - h01**2)
        moves /= np.maximum(np.abs(moves * [[1], [4]]).max(axis=0, initial=0), 1)
        level, slope = level - moves[0], np.clip(slope - moves[1], 0, 1.5)
    return np.column_stack([level - slope * centres, slope]).astype(np.float32)
