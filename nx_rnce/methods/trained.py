"""What the recipes of the trained methods share."""

import math
from collections.abc import Mapping

import numpy as np

from nx_rnce.graph import measures
from nx_rnce.methods.job import Job
from nx_rnce.sampling.sampler import Sampler
from nx_rnce.training.hogwild import train_hogwild
from nx_rnce.training.objectives import Objective, nce
from nx_rnce.training.plan import Plan
from nx_rnce.training.updates import Model, NegativeSampling, Update

NOISE_POWER = 0.75


def settle_beta(job: Job, defaults: Mapping[str, float]) -> float:
    """Settle `beta`, from `defaults` by distance, and `gamma`."""
    dist = job.options["dist"]
    if dist in ("gaussian", "laplacian"):
        job.settle("gamma", 1.0)
    else:
        job.refuse("gamma", f"with dist={dist!r}, only with 'gaussian' and 'laplacian'")
    if dist is None:
        job.refuse("beta", "with dist=None, which is plain NCE")
        return 0.0
    beta = job.settle("beta", defaults[dist])
    if isinstance(beta, tuple) and job.method != "line":
        raise ValueError(f"beta must be one number for {job.method}. Only 'line' takes a pair.")
    return beta


def regularized(job: Job, beta: float, cap: float = math.inf) -> Objective:
    """The job's NCE objective, once `settle_beta` has run."""
    return nce(job.options["dist"], beta, job.options["gamma"] or 1.0, cap)


def negative_sampling(job: Job, objective: Objective, noise_weights: np.ndarray) -> NegativeSampling:
    """Train `objective` against noise that leaves out the isolated nodes."""
    noise_weights = np.where(job.isolated, 0, noise_weights)
    return NegativeSampling(objective, noise_weights, job.options["negatives"], job.options["group_size"])


def fit(job: Job, model: Model, sampler: Sampler, update: Update, *, decays: bool = True, share: float = 1.0) -> None:
    """Train `model`. A job that trains several gives each its `share` of the progress bar and the curves."""
    stream = job.stream.child("fit", job.fits)
    job.fits += 1
    plan = Plan(sampler, update, job.options["learning_rate"], stream, decays)
    curves = train_hogwild(plan, model, job.crew, lambda done: job.progress.advance(share * done))
    for name, curve in curves.items():
        job.curves[name] = (share * np.array(curve) + job.curves.get(name, 0)).tolist()


def release(job: Job, model: Model) -> tuple[np.ndarray, np.ndarray | None]:
    """The node vectors and, if there are two tables, the context rows."""
    if model.nodes is model.contexts:
        return model.nodes.release(), None
    vectors, context = model.nodes.release(), model.contexts.release()
    # A node that only receives edges was never a source, so all that was learnt of it is in its context row.
    sinks = measures.sinks(job.graph)
    vectors[sinks] = context[sinks]
    return vectors, context
