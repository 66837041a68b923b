"""Rules such as "binds → associates, so treats": how often each candidate holds, and which are kept."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import below, word
from nx_rnce.links.paths.rule_sampling import candidate_rules
from nx_rnce.links.paths.rule_walks import NO_NODE, NO_STEP, RuleBuffers, body_lengths, follow_body, reversed_bodies
from nx_rnce.links.paths.steps import TypedSteps, best_in_groups, node_and_kind_codes
from nx_rnce.links.paths.walking import kind_range

_RULES_PER_RELATION = 100
# Work is measured in steps taken. Counting gets so much for each edge of the graph, within these limits for a rule.
_WORK_PER_EDGE, _MIN_WORK_PER_RULE, _MAX_WORK_PER_RULE = 8000, 10_000, 300_000
_WORK_TO_START_A_SOURCE = 16
# A rule that takes more work than this from a typical source is too slow to apply.
_MAX_WORK_PER_SOURCE = 30_000
# A source's edges are held out in so many folds, so that no edge is evidence for itself.
_FOLD_COUNT = 3
# Pairs are counted in bins of an octave of their paths' strength. A strength from 1 to 2 falls into `_BIN_OF_ONE`.
_BIN_COUNT, _BIN_OF_ONE = 24, 21
# Additive smoothing: a rule's confidence is computed as if it had failed so many more times.
_EXTRA_MISSES = 5.0
# In log-odds, for each step after the first. Of two rules that say the same, the shorter is the better explanation.
_STEP_PENALTY = 0.3
# The Gaussian prior on the slope of a rule's log-odds.
_USUAL_SLOPE, _SLOPE_PRECISION = 0.3, 10
# The marks of the nodes that a source has the relation with. `follow_body` avoids the edges to negative marks.
_HELD_OUT, _KNOWN = -1, 1


class MinedRules(NamedTuple):
    """A row for each rule, sorted by relation. Saved predictors refer to the fields by name."""

    relations: np.ndarray
    bodies: np.ndarray
    odds: np.ndarray  # the log-odds of an edge are the first column plus the second times log2 of the paths' strength
    confidences: np.ndarray  # the share of edges among the pairs that a body joins

    def take(self, rows: np.ndarray) -> "MinedRules":
        return MinedRules(*(column[rows] for column in self))


class _RuleCounts(NamedTuple):
    """For each candidate rule: of the pairs that its body joins, a hit is an edge of its relation and a miss is not."""

    hits: np.ndarray  # by bin of strength, estimated for the whole graph
    misses: np.ndarray  # likewise
    sampled_hits: np.ndarray  # the number that the estimate rests on
    work: np.ndarray  # the mean for a source that has the relation

    def take(self, rows: np.ndarray | slice) -> "_RuleCounts":
        return _RuleCounts(*(column[rows] for column in self))


def mine_rules(
    steps: TypedSteps, directed: bool, pool: ThreadPool, generator: np.random.Generator, asked: list[int] | None = None
) -> MinedRules:
    """Sample candidate rules, count how often each holds, and keep the best of each relation that is `asked` about."""
    relations, bodies = candidate_rules(steps, directed, asked, pool, generator)
    counts = _count_rules(steps, relations, bodies, pool, generator)
    hits = counts.hits.sum(axis=1)
    precisions = hits / (hits + counts.misses.sum(axis=1) + 1e-9)
    # sampled hits / (sampled pairs + extra misses), where the sampled pairs are the sampled hits / precision
    confidences = precisions * counts.sampled_hits / (counts.sampled_hits + _EXTRA_MISSES * precisions + 1e-9)

    # A rule must do clearly better than picking pairs at random.
    densities = np.bincount(steps.kinds)[2 * relations] / len(steps.indptr) ** 2
    is_usable = (counts.work < _MAX_WORK_PER_SOURCE) & (confidences > 2 * densities)
    quality = np.where(is_usable, hits**0.5 * confidences, 0)
    kept = best_in_groups(relations, quality, _RULES_PER_RELATION if directed else _RULES_PER_RELATION // 2)
    kept = kept[quality[kept] > 0]

    odds = _fit_odds(counts.take(kept), confidences[kept])
    odds[:, 0] -= _STEP_PENALTY * (body_lengths(bodies[kept]) - 1)
    rules = MinedRules(relations[kept], bodies[kept], odds, confidences[kept].astype(np.float32))
    return rules if directed else _with_reverses(rules)


def _with_reverses(rules: MinedRules) -> MinedRules:
    """In an undirected graph, a rule also holds with its body reversed."""
    reverses = rules._replace(bodies=reversed_bodies(rules.bodies, directed=False))
    reverses = reverses.take((reverses.bodies != rules.bodies).any(axis=1))
    both = MinedRules(*map(np.concatenate, zip(rules, reverses, strict=True)))
    return both.take(np.argsort(both.relations, kind="stable"))


def _count_rules(
    steps: TypedSteps, relations: np.ndarray, bodies: np.ndarray, pool: ThreadPool, generator: np.random.Generator
) -> _RuleCounts:
    kind_bounds, nodes_by_kind = _shuffled_nodes_by_kind(steps, generator)
    total_work = _WORK_PER_EDGE * len(steps.nodes) / 2
    budget = int(np.clip(total_work / max(len(bodies), 1), _MIN_WORK_PER_RULE, _MAX_WORK_PER_RULE))
    key = generator.integers(2**64, dtype=np.uint64)
    counts = _RuleCounts(*np.zeros((2, len(bodies), _BIN_COUNT)), *np.zeros((2, len(bodies))))

    def count(start: int, stop: int) -> None:
        rules = slice(start, stop)
        sampling = kind_bounds, nodes_by_kind, budget, key
        buffers = RuleBuffers.zeros(len(steps.indptr) - 1)
        _estimate_counts(steps, relations[rules], bodies[rules], *sampling, buffers, counts.take(rules))

    pool.for_slices(count, len(bodies), 256)
    return counts


def _shuffled_nodes_by_kind(steps: TypedSteps, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Compressed rows: for each kind, the nodes that have such a step, in a random order."""
    sources = steps.sources()
    first_steps = np.flatnonzero(np.diff(node_and_kind_codes(sources, steps.kinds), prepend=-1))
    first_steps = generator.permutation(first_steps)
    first_steps = first_steps[np.argsort(steps.kinds[first_steps], kind="stable")]
    return np.searchsorted(steps.kinds[first_steps], np.arange(steps.kinds.max() + 3)), sources[first_steps]


@compiled
def _estimate_counts(
    steps: TypedSteps,
    relations: np.ndarray,
    bodies: np.ndarray,
    kind_bounds: np.ndarray,
    nodes_by_kind: np.ndarray,
    budget: int,
    key: np.uint64,
    buffers: RuleBuffers,
    counts: _RuleCounts,
) -> None:
    """Fill `counts` from as many sources as the `budget` of work for a rule allows.

    The sample has two strata: the sources that have the relation, which give all the hits, and those that lack it.
    """
    hits, misses = np.zeros(_BIN_COUNT), np.zeros(_BIN_COUNT)
    for rule, body in enumerate(bodies):
        kind = 2 * relations[rule]
        for has_relation in True, False:
            if has_relation:
                sources = nodes_by_kind[kind_bounds[kind] : kind_bounds[kind + 1]]
                trial_count, stratum_budget = _FOLD_COUNT * len(sources), 0.7 * budget
            else:
                sources = nodes_by_kind[kind_bounds[body[0]] : kind_bounds[body[0] + 1]]
                trial_count, stratum_budget = len(sources), 0.3 * budget
            hits[:] = misses[:] = 0
            tried = walked = work = 0
            while tried < trial_count and (work < stratum_budget or walked < 3):
                lap, position = divmod(tried, len(sources))
                source = np.int64(sources[position])
                tried += 1
                work += _WORK_TO_START_A_SOURCE
                start, stop = kind_range(steps, source, kind)
                if has_relation or start == stop:
                    fold = (lap + position) % _FOLD_COUNT
                    for edge in range(start, stop):
                        is_held_out = below(word(key, edge), _FOLD_COUNT) == fold
                        buffers.marks[steps.nodes[edge]] = _HELD_OUT if is_held_out else _KNOWN
                    work += _count_source(steps, source, body, buffers, hits, misses) + stop - start
                    walked += 1
                    for edge in range(start, stop):
                        buffers.marks[steps.nodes[edge]] = 0
            for i in range(_BIN_COUNT):
                counts.hits[rule, i] += _FOLD_COUNT * hits[i] * len(sources) / max(tried, 1)
                counts.misses[rule, i] += misses[i] * len(sources) / max(tried, 1)
                counts.sampled_hits[rule] += hits[i]
            if has_relation:
                counts.work[rule] = work / max(walked, 1)


@inline
def _count_source(
    steps: TypedSteps, source: int, body: np.ndarray, buffers: RuleBuffers, hits: np.ndarray, misses: np.ndarray
) -> int:
    """Add the nodes that a body leads to from one source to `hits` or `misses`, and return the work done."""
    # A body of one step is another edge of the held-out pair, so that pair must not be masked.
    masked = NO_NODE if body[1] == NO_STEP else source
    depth, work = follow_body(steps, steps, source, body, 0, masked, buffers)
    for i in range(buffers.counts[depth]):
        node = buffers.nodes[depth, i]
        if node != source and buffers.marks[node] != _KNOWN:
            exponent = (np.float32(buffers.strengths[depth, i]).view(np.int32) >> 23) - 127
            bin_number = min(max(int(exponent) + _BIN_OF_ONE, 0), _BIN_COUNT - 1)
            if buffers.marks[node] == _HELD_OUT:
                hits[bin_number] += 1
            else:
                misses[bin_number] += 1
    return work


def _fit_odds(counts: _RuleCounts, confidences: np.ndarray) -> np.ndarray:
    """For each rule, the intercept and slope of a logistic regression on log2 of the strength, by Newton's method."""
    # Scale the hits to the number that was sampled, and the misses so that they give the smoothed confidence.
    hits = counts.hits * (counts.sampled_hits / counts.hits.sum(axis=1))[:, None]
    misses = counts.misses + 1e-6 * hits
    misses *= (counts.sampled_hits * (1 / confidences - 1) / misses.sum(axis=1))[:, None]
    totals = hits + misses
    log_strengths = np.arange(_BIN_COUNT) - _BIN_OF_ONE + 0.5
    centres = totals @ log_strengths / totals.sum(axis=1)
    x = log_strengths - centres[:, None]

    intercepts = np.log(confidences / (1 - confidences))
    slopes = np.zeros(len(hits))
    for _ in range(25):
        probabilities = expit(intercepts[:, None] + slopes[:, None] * x)
        errors = totals * probabilities - hits
        variances = totals * probabilities * (1 - probabilities)
        # The gradient g and the Hessian h, in which 0 is the intercept and 1 the slope.
        g0 = errors.sum(axis=1)
        g1 = (errors * x).sum(axis=1) + _SLOPE_PRECISION * (slopes - _USUAL_SLOPE)
        h00 = variances.sum(axis=1) + 1e-3
        h01 = (variances * x).sum(axis=1)
        h11 = (variances * x**2).sum(axis=1) + _SLOPE_PRECISION
        moves = np.array([h11 * g0 - h01 * g1, h00 * g1 - h01 * g0]) / (h00 * h11 - h01**2)
        # Move an intercept by at most 1, and a slope by at most a quarter.
        moves /= np.maximum(np.abs(moves * [[1], [4]]).max(axis=0, initial=0), 1)
        intercepts = intercepts - moves[0]
        slopes = np.maximum(slopes - moves[1], 0)
    return np.column_stack([intercepts - slopes * centres, slopes]).astype(np.float32)
