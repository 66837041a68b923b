"""What the methods that train by noise-contrastive estimation (NCE) share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nx_rnce._core.options.checks import refuse_unused
from nx_rnce._core.options.declarations import Options
from nx_rnce.engine.job import Job
from nx_rnce.engine.sampling.edge_index import EdgeIndex
from nx_rnce.engine.training.model import EmbeddingModel
from nx_rnce.engine.training.negative_sampling import NegativeSampling
from nx_rnce.engine.training.objectives import Objective, nce
from nx_rnce.engine.training.typed_negatives import TypedNegativeSampling

NOISE_POWER = 0.75
LEARNING_RATE = 0.025
# The authors' LINE caps β·λ at this.
LINE_CAP = 0.1
# The cap for methods whose papers have none. Without it, λ = 1/r would be unbounded where two rows meet.
_DEFAULT_CAP = 1.0


def default_samples(nodes: int, entries: int) -> int:
    """5,000 pairs a node up to 10,000 nodes, then fewer, down to 1,000; and at least ten for each directed edge."""
    pairs_per_node = np.clip(5000 * (10_000 / nodes) ** (1 / 3), 1000, 5000)
    return int(max(nodes * pairs_per_node, 10 * entries))


def distance_defaults(given: Options, betas: Mapping[str, Any]) -> Options:
    """Check the options of the distance term, and return its defaults. `betas` has a β for each distance."""
    has_width = given.dist in ("gaussian", "laplacian")
    if not has_width:
        refuse_unused(f"with dist={given.dist!r}, only with 'gaussian' and 'laplacian'", gamma=given.gamma)
    if given.dist is None:
        refuse_unused("with dist=None, which is plain NCE", beta=given.beta)
        return Options()
    if isinstance(given.beta, tuple) and given.call.method != "line":
        raise ValueError(f"beta must be one number for {given.call.method}. Only 'line' takes a pair.")
    return Options(beta=betas[given.dist], gamma=1.0) if has_width else Options(beta=betas[given.dist])


def regularized(options: Options, **constants: float) -> Objective:
    """NCE with the distance term that the options name. `constants` are further fields of the objective."""
    return nce(options.dist, options.beta or 0.0, options.gamma or 1.0, **{"cap": _DEFAULT_CAP} | constants)


def negative_sampling(
    job: Job, objective: Objective, noise_weights: np.ndarray, avoid: EdgeIndex | None = None
) -> NegativeSampling:
    """The job's learner. Isolated nodes are never negatives. If the method takes types, negatives are drawn by type."""
    noise_weights = np.where(job.data.isolated, 0, noise_weights)
    arguments = objective, noise_weights, job.options.negatives, job.options.group_size
    types = job.data.node_types
    if types and len(types.names) > 1 and "node_type" in job.options.call.takes:
        return TypedNegativeSampling(*arguments, types=types.codes.astype(np.uint8))
    return NegativeSampling(*arguments, avoid)


def release(model: EmbeddingModel, sinks: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray | None]:
    """The node vectors and, with two tables, the context rows, as plain arrays. The model cannot be used afterward."""
    if model.nodes is model.contexts:
        return model.nodes.release(), None
    vectors, context = model.nodes.release(), model.contexts.release()
    if sinks is not None:
        # All that was learnt of a node that only receives edges is in its context row.
        vectors[sinks] = context[sinks]
    return vectors, context
