"""Walks that follow rules.

A rule's body is a sequence of kinds of step, padded with `NO_STEP`. The rule fires for a pair if paths of those kinds
join it. Their strength is the sum of the products of their steps' weights, and gives the rule's log-odds of an edge.
"""

from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.links.paths.steps import TypedSteps
from nx_rnce.links.paths.walking import accumulate, end_of_source, kind_range, take_best

MAX_BODY_LENGTH = 5
NO_STEP = NO_NODE = NO_RULE = -1
# The columns that `fire_rules` fills: the three highest log-odds, the noisy-or of all as -log(1 - probability),
# the number of rules that fire, and the rule with the highest log-odds.
FIRST_ODDS, SECOND_ODDS, THIRD_ODDS, NOISY_OR, FIRED_COUNT, BEST_RULE, COLUMN_COUNT = range(7)
# The log-odds where no rule fires.
MIN_LOG_ODDS = -12.0
# Finding a node's steps of one kind takes about as long as taking so many steps.
_LOOKUP_WORK = 8


class RuleBuffers(NamedTuple):
    """One thread's working memory. The first three describe the frontier after each number of steps, the depth."""

    nodes: np.ndarray
    strengths: np.ndarray  # of the paths to each of those nodes
    counts: np.ndarray  # of those nodes
    step_sums: np.ndarray  # by node, zero between two steps
    marks: np.ndarray  # by node, for the caller's use; zero between two sources
    total_odds: np.ndarray  # by node, over all rules; zero between two sources
    reached: np.ndarray  # the nodes that have `total_odds`

    @classmethod
    def zeros(cls, node_count: int) -> "RuleBuffers":
        depths = MAX_BODY_LENGTH + 1
        return cls(
            nodes=np.zeros((depths, node_count + 1), np.uint32),
            strengths=np.zeros((depths, node_count + 1), np.float32),
            counts=np.zeros(depths, np.int64),
            step_sums=np.zeros(node_count, np.float32),
            marks=np.zeros(node_count, np.int32),
            total_odds=np.zeros(node_count, np.float32),
            reached=np.zeros(node_count + 1, np.uint32),
        )


def body_lengths(bodies: np.ndarray) -> np.ndarray:
    return (bodies != NO_STEP).sum(axis=1)


def reversed_bodies(bodies: np.ndarray, directed: bool) -> np.ndarray:
    """The same paths, walked from their other end."""
    order = (body_lengths(bodies)[:, None] - 1 - np.arange(MAX_BODY_LENGTH)) % MAX_BODY_LENGTH
    kinds = np.take_along_axis(bodies, order, axis=1)
    return np.where(kinds == NO_STEP, NO_STEP, kinds ^ int(directed)).astype(np.int32)


@inline
def follow_body(
    first: TypedSteps, steps: TypedSteps, source: int, body: np.ndarray, depth: int, masked: int, buffers: RuleBuffers
) -> tuple[int, int]:
    """Walk a body from the row `source` of `first`. The buffers hold the result of its first `depth` steps already.

    No step is taken between the node `masked` and a node with a negative mark.
    Returns the body's length, which is the depth of the last frontier, and the work done.
    """
    buffers.nodes[0, 0] = source
    buffers.strengths[0, 0] = 1
    buffers.counts[0] = 1
    work = 0
    while depth < MAX_BODY_LENGTH and body[depth] != NO_STEP:
        work += _take_step(steps if depth else first, body[depth], depth, masked, buffers)
        depth += 1
    return depth, work


@inline
def _take_step(steps: TypedSteps, kind: int, depth: int, masked: int, buffers: RuleBuffers) -> int:
    """Make the next frontier from the one at `depth`, and return the work done."""
    marks, sums, reached = buffers.marks, buffers.step_sums, buffers.nodes[depth + 1]
    count = work = 0
    for i in range(buffers.counts[depth]):
        node = np.int64(buffers.nodes[depth, i])
        strength = buffers.strengths[depth, i]
        start, stop = kind_range(steps, node, kind)
        work += _LOOKUP_WORK + stop - start
        has_masked_steps = masked != NO_NODE and (node == masked or marks[node] < 0)
        for step in range(np.uint64(start), np.uint64(stop)):
            neighbour = steps.nodes[step]
            if has_masked_steps and (marks[neighbour] < 0 if node == masked else neighbour == masked):
                continue
            count = accumulate(sums, reached, count, neighbour, strength * steps.weights[step])
    for i in range(count):
        buffers.strengths[depth + 1, i] = sums[reached[i]]
        sums[reached[i]] = 0
    buffers.counts[depth + 1] = count
    return work


@inline
def _follow_rule(
    first: TypedSteps, steps: TypedSteps, source: int, bodies: np.ndarray, rule: int, buffers: RuleBuffers
) -> int:
    """Walk a rule's body, and return its length. The first steps that it shares with the rule before are not redone."""
    shared = 0
    while rule > 0 and shared < MAX_BODY_LENGTH and bodies[rule, shared] == bodies[rule - 1, shared] != NO_STEP:
        shared += 1
    return follow_body(first, steps, source, bodies[rule], shared, NO_NODE, buffers)[0]


@compiled
def fire_rules(
    first: TypedSteps,
    steps: TypedSteps,
    bodies: np.ndarray,
    odds: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    buffers: RuleBuffers,
    out: np.ndarray,
) -> None:
    """Fill a row of `out` for each pair. `bodies` are sorted, and `odds` has each rule's intercept and slope."""
    # A target's mark is 1 plus its row in `out`. If a pair is asked twice, that is the later row.
    marks = buffers.marks
    start = 0
    while start < len(sources):
        stop = end_of_source(sources, start)
        for pair in range(start, stop):
            marks[targets[pair]] = pair + 1
            out[pair, FIRST_ODDS] = out[pair, SECOND_ODDS] = out[pair, THIRD_ODDS] = MIN_LOG_ODDS
            out[pair, NOISY_OR] = out[pair, FIRED_COUNT] = 0
            out[pair, BEST_RULE] = NO_RULE
        for rule in range(len(bodies)):
            depth = _follow_rule(first, steps, sources[start], bodies, rule, buffers)
            for i in range(buffers.counts[depth]):
                mark = marks[buffers.nodes[depth, i]]
                if mark:
                    log_odds = odds[rule, 0] + odds[rule, 1] * np.log2(buffers.strengths[depth, i])
                    _record_firing(out[mark - 1], rule, log_odds)
        for pair in range(start, stop):
            for column in range(COLUMN_COUNT):
                out[pair, column] = out[marks[targets[pair]] - 1, column]
        for pair in range(start, stop):
            marks[targets[pair]] = 0
        start = stop


@compiled
def log_odds_by_rule(
    first: TypedSteps,
    steps: TypedSteps,
    bodies: np.ndarray,
    odds: np.ndarray,
    source: int,
    target: int,
    buffers: RuleBuffers,
    out: np.ndarray,
) -> None:
    """Fill `out` with each rule's log-odds for one pair, or with minus infinity if it does not fire."""
    for rule in range(len(bodies)):
        depth = _follow_rule(first, steps, source, bodies, rule, buffers)
        out[rule] = -np.inf
        for i in range(buffers.counts[depth]):
            if buffers.nodes[depth, i] == target:
                out[rule] = odds[rule, 0] + odds[rule, 1] * np.log2(buffers.strengths[depth, i])


@inline
def _record_firing(row: np.ndarray, rule: int, log_odds: float) -> None:
    if log_odds > row[FIRST_ODDS]:
        row[BEST_RULE] = rule
    row[THIRD_ODDS] = max(row[THIRD_ODDS], min(row[SECOND_ODDS], log_odds))
    row[SECOND_ODDS] = max(row[SECOND_ODDS], min(row[FIRST_ODDS], log_odds))
    row[FIRST_ODDS] = max(row[FIRST_ODDS], log_odds)
    row[NOISY_OR] += np.log1p(np.exp(log_odds))
    row[FIRED_COUNT] += 1


@compiled
def best_by_rules(
    first: TypedSteps,
    steps: TypedSteps,
    bodies: np.ndarray,
    odds: np.ndarray,
    sources: np.ndarray,
    known_indptr: np.ndarray,
    known_nodes: np.ndarray,
    allowed: np.ndarray,
    buffers: RuleBuffers,
    found: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill a row of `found` and `scores` for each source, with the new nodes whose rules have the highest total odds.

    The odds are exp(intercept) × strength ** scale. A float32's bits are about 2²³ × (127 + log2 of its value), so
    the bits of the odds are about linear in those of the strength. That is much faster than a power.
    """
    totals = buffers.total_odds
    for position, source in enumerate(sources):
        count = 0
        for rule in range(len(bodies)):
            depth = _follow_rule(first, steps, source, bodies, rule, buffers)
            strength_bits = buffers.strengths[depth].view(np.int32)
            scale = np.float32(odds[rule, 1] * np.log2(np.e))
            offset = np.float32((odds[rule, 0] * np.log2(np.e) + 127 * (1 - scale)) * 2**23)
            for i in range(buffers.counts[depth]):
                node = buffers.nodes[depth, i]
                # The lower limit keeps the odds positive and normal.
                odds_bits = np.int32(max(offset + scale * np.float32(strength_bits[i]), np.float32(2**28)))
                count = accumulate(totals, buffers.reached, count, node, odds_bits.view(np.float32))
        for node in known_nodes[known_indptr[source] : known_indptr[source + 1]]:
            totals[node] = 0
        take_best(totals, buffers.reached[:count], allowed, found[position], scores[position])


def strongest_path(first: TypedSteps, steps: TypedSteps, source: int, body: np.ndarray, target: int) -> list[int]:
    """The nodes between the ends of the strongest single path that follows `body` from the row `source` of `first`."""
    frontier: dict[int, tuple[float, list[int]]] = {source: (1.0, [source] if first is steps else [NO_NODE])}
    for depth, kind in enumerate(body[body != NO_STEP]):
        table = steps if depth else first
        reached: dict[int, tuple[float, list[int]]] = {}
        for node, (strength, path) in frontier.items():
            positions = table.positions_of(node, kind)
            neighbours, weights = table.nodes[positions].tolist(), table.weights[positions].tolist()
            for neighbour, weight in zip(neighbours, weights, strict=True):
                new_strength = strength * weight
                if neighbour in path or path[-1] == target:  # such a path is shown only if there is no other
                    new_strength *= 1e-6
                if neighbour not in reached or new_strength > reached[neighbour][0]:
                    reached[neighbour] = new_strength, [*path, neighbour]
        frontier = reached
    return frontier[target][1][1:-1]
