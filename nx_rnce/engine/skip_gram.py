"""Skip-gram: nodes that stand in one window of a walk or a sequence are a positive pair."""

import math

import numpy as np

from nx_rnce._core.options.checks import refuse_unused
from nx_rnce._core.options.declarations import Options
from nx_rnce.engine.dataset import Dataset
from nx_rnce.engine.initialization import initial_model
from nx_rnce.engine.nce import LEARNING_RATE, NOISE_POWER, distance_defaults, negative_sampling, regularized, release
from nx_rnce.engine.sampling.sampler import Budget, Sampler
from nx_rnce.engine.sampling.walks import Walker
from nx_rnce.engine.sampling.windows import LONGEST_STREAK, Rounds, WalkSampler, Window
from nx_rnce.engine.steadiness import in_small_steps
from nx_rnce.engine.training.objectives import kernel_loss
from nx_rnce.engine.training_job import Training
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.vectors.node_vectors import NodeVectors

# The paper's values for node2vec.
_BETAS = {"w1": 0.01, "w2": 0.015, "w3": 0.002, "gaussian": 0.02, "laplacian": 0.005}
_SOURCES_A_GROUP = 8
# Ten walks from each node of a graph of this size or more; more on a smaller one.
_WALKS, _MOST_WALKS, _AMPLE_NODES = 10, 80, 40_000
# Where sinks cut the walks short, up to this many stand in for one, as a sample of this size shows.
_MOST_STAND_INS, _SAMPLED_WALKS = 32, 4096


def walk_defaults(given: Options, data: Dataset, walks: int | None = None) -> Options:
    """What all methods that walk have by default."""
    walks = walks or min(round(_WALKS * math.sqrt(max(_AMPLE_NODES / data.active, 1))), _MOST_WALKS)
    own = Options(num_walks=walks, init="spectral", learning_rate=LEARNING_RATE)
    return in_small_steps(given, own, walks * data.active * given.walk_length * given.window)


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
    """The kernel loss takes every pair of a window. The others shrink windows and skip nodes as word2vec does."""
    options, streak = job.options, LONGEST_STREAK
    if not options.hierarchical:
        # The pairs of one centre share their negatives. More of them in a row are faster, and noisier.
        streak = min(max(options.group_size // _SOURCES_A_GROUP, 1) * job.parts, LONGEST_STREAK)
    return (Window.full if options.kernel else Window.of_word2vec)(options.window, counts, streak)


def sample_walks(job: Training, walker: Walker) -> tuple[WalkSampler, np.ndarray]:
    """The job's sampler, and how often its walks visit each node."""
    starts = job.stream.child("starts").generator().permutation(np.flatnonzero(~job.data.isolated))
    rounds = Rounds(walker, starts.astype(np.uint32), job.options.walk_length)
    counts = rounds.count_visits(len(job.data.nodes), job.stream.child("pilot"), job.pool)
    sampler = WalkSampler(rounds, job.options.num_walks, window_of(job, counts))
    if (repeats := _stand_ins(job, rounds)) > 1:
        walks = repeats * sampler.budget.total
        sampler.budget = Budget(walks, sampler.budget.pairs / walks)
    return sampler, counts


def _stand_ins(job: Training, rounds: Rounds) -> int:
    """How many walks make up for one of full length. A random start stays random if its pairs are too few."""
    options = job.options
    from_scratch = isinstance(options.init, str) and options.init == "random"
    if not (job.data.directed and from_scratch) or "num_walks" in options.call.chosen:
        return 1

    def pairs(lengths: np.ndarray) -> float:
        reach = np.minimum(lengths - 1, options.window)
        return float(np.mean(reach * (2 * lengths - reach - 1)))

    sample = rounds.walks(range(_SAMPLED_WALKS), job.stream.child("lengths"))
    ratio = pairs(np.array([rounds.length])) / max(pairs(np.diff(sample.bounds)), 1e-9)
    return min(round(ratio), _MOST_STAND_INS)


def skip_gram(job: Training, graph: CSRGraph, sampler: Sampler, counts: np.ndarray) -> NodeVectors:
    """Train node and context vectors, against negatives drawn by `counts`."""
    options = job.options
    objective = kernel_loss(options.kernel, options.sigma or options.alpha) if options.kernel else regularized(options)
    model = initial_model(job, graph, 2, length=1.0)
    job.fit(model, sampler, negative_sampling(job, objective, counts**NOISE_POWER))
    return job.result(*release(model), score="distance" if options.kernel else "dot")
