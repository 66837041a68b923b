"""What the recipes that train on walks share."""

import math
from collections.abc import Callable

import numpy as np

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.methods.fitting import Fitter
from nx_rnce.methods.job import GraphJob, Job
from nx_rnce.methods.starts import start
from nx_rnce.methods.trained import LEARNING_RATE, NOISE_POWER, negative_sampling, regularized, release, settle_beta
from nx_rnce.sampling.sampler import Sampler
from nx_rnce.sampling.walks import Walker
from nx_rnce.sampling.windows import LONGEST_RUN, Rounds, WalkSampler, Window
from nx_rnce.training.objectives import Objective
from nx_rnce.vectors.node_vectors import NodeVectors

# The paper's values for node2vec.
_BETAS = {"w1": 0.01, "w2": 0.015, "w3": 0.002, "gaussian": 0.02, "laplacian": 0.005}
_SOURCES_A_GROUP = 8
# Ten walks from each node of a graph of this size or more; more on a smaller one.
_WALKS, _MOST_WALKS, _AMPLE_NODES = 10, 80, 40_000


def walk_objective(job: Job) -> Objective:
    """NCE with the job's distance."""
    return regularized(job, settle_beta(job, _BETAS))


def settle_run(fitter: Fitter) -> int:
    """How many pairs of one centre to keep together. They share negatives: more is faster, and noisier."""
    return min(max(fitter.job.settle("group_size", 32) // _SOURCES_A_GROUP, 1) * fitter.parts, LONGEST_RUN)


def sample_walks(
    job: GraphJob, walker: Walker, run: int, window: Callable[[int, np.ndarray, int], Window] = Window.of_word2vec
) -> tuple[WalkSampler, np.ndarray]:
    """The job's sampler, and how often its walks visit each node."""
    walks = job.settle("num_walks", min(round(_WALKS * math.sqrt(max(_AMPLE_NODES / job.active, 1))), _MOST_WALKS))
    starts = job.stream.child("starts").generator().permutation(np.flatnonzero(~job.isolated))
    rounds = Rounds(walker, starts.astype(np.uint32), job.options["walk_length"])
    counts = rounds.count_visits(len(job.nodes), job.stream.child("pilot"), job.crew)
    return WalkSampler(rounds, walks, window(job.options["window"], counts, run)), counts


def skip_gram(
    fitter: Fitter, graph: CSRGraph, objective: Objective, sampler: Sampler, counts: np.ndarray
) -> NodeVectors:
    """Train node and context vectors, against noise drawn by `counts`."""
    job = fitter.job
    job.settle("learning_rate", LEARNING_RATE)
    model = start(job, graph, 2, length=1.0)
    fitter.fit(model, sampler, negative_sampling(job, objective, counts**NOISE_POWER))
    return job.result(*release(model))
