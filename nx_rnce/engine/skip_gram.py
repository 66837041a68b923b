"""What the skip-gram methods share. Two nodes within one window of a walk or sequence are a positive pair."""

import math

import numpy as np

from nx_rnce._core.options.checks import refuse_unused
from nx_rnce._core.options.declarations import Options
from nx_rnce.engine.dataset import Dataset
from nx_rnce.engine.initialization import initial_model
from nx_rnce.engine.nce import LEARNING_RATE, NOISE_POWER, distance_defaults, negative_sampling, regularized, release
from nx_rnce.engine.sampling.sampler import Budget, Sampler
from nx_rnce.engine.sampling.walks import Walker
from nx_rnce.engine.sampling.windows import LONGEST_STREAK, WalkRounds, WalkSampler, Window
from nx_rnce.engine.small_steps import in_small_steps
from nx_rnce.engine.training.objectives import kernel_loss
from nx_rnce.engine.training_job import Training
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.vectors.node_vectors import NodeVectors

# The paper's values for node2vec.
_BETAS = {"w1": 0.01, "w2": 0.015, "w3": 0.002, "gaussian": 0.02, "laplacian": 0.005}
_STREAKS_PER_GROUP = 8
# A graph of _LARGE_GRAPH nodes or more gets _MIN_WALKS walks from each node. A smaller one gets more, up to _MAX_WALKS.
_LARGE_GRAPH = 40_000
_MIN_WALKS = 10
_MAX_WALKS = 80
# Where sinks end the walks early, their number is multiplied by up to this. Trial walks show by how much.
_MAX_WALK_MULTIPLIER = 32
_TRIAL_WALKS = 4096


def walk_defaults(given: Options, data: Dataset, walks: int | None = None) -> Options:
    """The defaults of all methods that walk. Unless `walks` is given, their number follows the graph's size."""
    if walks is None:
        walks = min(round(_MIN_WALKS * math.sqrt(max(_LARGE_GRAPH / data.active, 1))), _MAX_WALKS)
    defaults = Options(num_walks=walks, init="spectral", learning_rate=LEARNING_RATE)
    return in_small_steps(given, defaults, pairs=walks * data.active * given.walk_length * given.window)


def nce_defaults(given: Options) -> Options:
    """The defaults of skip-gram with negative sampling and the distance term."""
    return distance_defaults(given, _BETAS).with_defaults(Options(negatives=5, group_size=32))


def kernel_defaults(given: Options) -> Options:
    """The defaults of the kernel loss."""
    if given.kernel == "gaussian":
        refuse_unused("with kernel='gaussian', whose parameter is sigma", alpha=given.alpha)
        return Options(sigma=1.0, init="random", group_size=32)
    refuse_unused("with kernel='schoenberg', whose parameter is alpha", sigma=given.sigma)
    return Options(alpha=2.0, init="random", group_size=32)


def window_of(job: Training, counts: np.ndarray) -> Window:
    """The job's window. The kernel loss takes all pairs in it. The others shrink it and subsample, as word2vec does."""
    options = job.options
    if options.hierarchical:
        streak = LONGEST_STREAK
    else:
        # Longer streaks are faster, and noisier. Blocks split a streak among the parts.
        streak = min(max(options.group_size // _STREAKS_PER_GROUP, 1) * job.parts, LONGEST_STREAK)
    if options.kernel:
        return Window.full(options.window, counts, streak)
    return Window.of_word2vec(options.window, counts, streak)


def sample_walks(job: Training, walker: Walker) -> tuple[WalkSampler, np.ndarray]:
    """The job's sampler, and how often its walks visit each node."""
    starts = job.stream.child("starts").generator().permutation(np.flatnonzero(~job.data.isolated))
    rounds = WalkRounds(walker, starts.astype(np.uint32), job.options.walk_length)
    counts = rounds.count_visits(len(job.data.nodes), job.stream.child("pilot"), job.pool)
    sampler = WalkSampler(rounds, job.options.num_walks, window_of(job, counts))
    multiplier = _walk_multiplier(job, rounds)
    if multiplier > 1:
        walks = multiplier * sampler.budget.total
        sampler.budget = Budget(walks, sampler.budget.pairs / walks)
    return sampler, counts


def _walk_multiplier(job: Training, rounds: WalkRounds) -> int:
    """How many walks that end at sinks give the pairs of one full walk. Only a random start needs that many."""
    options = job.options
    starts_at_random = isinstance(options.init, str) and options.init == "random"
    if not (job.data.directed and starts_at_random) or "num_walks" in options.call.chosen:
        return 1

    def mean_pairs(lengths: np.ndarray) -> float:
        reach = np.minimum(lengths - 1, options.window)
        return float(np.mean(reach * (2 * lengths - reach - 1)))

    trial = rounds.walks(range(_TRIAL_WALKS), job.stream.child("lengths"))
    ratio = mean_pairs(np.array([rounds.length])) / max(mean_pairs(np.diff(trial.bounds)), 1e-9)
    return min(round(ratio), _MAX_WALK_MULTIPLIER)


def skip_gram(job: Training, graph: CSRGraph, sampler: Sampler, counts: np.ndarray) -> NodeVectors:
    """Train node and context vectors on the sampler's pairs, against negatives drawn by `counts`."""
    options = job.options
    objective = kernel_loss(options.kernel, options.sigma or options.alpha) if options.kernel else regularized(options)
    model = initial_model(job, graph, tables=2, length=1.0, compact=job.is_compact and not options.kernel)
    job.fit(model, sampler, negative_sampling(job, objective, counts**NOISE_POWER))
    model.widen(job.pool)
    return job.result(*release(model), score="distance" if options.kernel else "dot")
