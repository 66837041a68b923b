"""What the methods that rank answers to a query share: a sampled softmax, AdaGrad, and shuffled epochs."""

import numpy as np

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce.engine import nce
from nx_rnce.engine.sampling.epochs import EpochSampler
from nx_rnce.engine.training.model import EmbeddingModel
from nx_rnce.engine.training.query_softmax import Encoder, QuerySoftmax
from nx_rnce.engine.training_job import Training


def adagrad_model(job: Training, rows: int, spread: float) -> EmbeddingModel:
    """A table that is uniform in ±`spread`, and a second one for AdaGrad's sums of squared gradients."""
    model = EmbeddingModel(PaddedMatrix(rows, job.options.dim), PaddedMatrix(rows, job.options.dim))
    model.nodes.fill_uniform(spread, job.stream.child("start").generator())
    return model


def fit_queries(
    job: Training,
    model: EmbeddingModel,
    encoder: Encoder,
    pairs: np.ndarray,
    *,
    noise_weights: np.ndarray,
    samples: int,
    group_size: int,
    share: float = 1.0,
) -> None:
    """Train an `adagrad_model` in place on `samples` of the `pairs`. AdaGrad needs no decay of the rate."""
    learner = QuerySoftmax(encoder, nce.regularized(job.options), noise_weights, job.options.negatives, group_size)
    job.fit(model, EpochSampler(pairs, samples, group_size), learner, decays=False, share=share)
