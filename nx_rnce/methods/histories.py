"""Vectors of items for which the direction of a history's weighted sum points to the next item."""

import numpy as np

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.options.declarations import Call, Options
from nx_rnce.engine import nce
from nx_rnce.engine.dataset import dataset_of
from nx_rnce.engine.sampling.epochs import EpochSampler
from nx_rnce.engine.sampling.histories import history_pairs, in_order
from nx_rnce.engine.training.encoders import HistoryEncoder
from nx_rnce.engine.training.model import Model
from nx_rnce.engine.training.query_softmax import ANSWER, QuerySoftmax
from nx_rnce.engine.training_job import Training
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable

# By age, from the latest item back.
WEIGHTS = (0.7 * 0.55 ** np.arange(16) + 0.3 * 0.85 ** np.arange(16)).astype(np.float32)
TEMPERATURE, _DROPOUT, _NOISE_POWER = 0.1, 0.2, 0.5
_EPOCHS, _FEWEST_PAIRS, _MOST_PAIRS, _SPREAD = 8, 30_000, 5_000_000, 0.05
_RECIPE = Options(call=Call("histories", (), frozenset()), dim=128, negatives=1024, learning_rate=0.05, progress=False)


def train_histories(graph: CSRGraph, events: EdgeTable, given: Options) -> np.ndarray:
    """A row for each node: a direction, and in the last column a bias. One that is in no history has zeros."""
    pairs, histories = history_pairs(in_order(events), len(WEIGHTS))
    samples = int(np.clip(_EPOCHS * len(pairs), _FEWEST_PAIRS, max(_MOST_PAIRS, 2 * len(pairs))))
    data, group = dataset_of(graph), min(1024, max(len(pairs) // 16, 8))
    with Training(data, given.with_defaults(_RECIPE, Options(samples=samples, parts=min(2, data.active // 2)))) as job:
        options = job.options
        model = Model(*(PaddedMatrix(len(graph), options.dim) for _ in range(2)))
        model.nodes.fill_uniform(_SPREAD, job.stream.child("start").generator())
        encoder = HistoryEncoder(histories, WEIGHTS, TEMPERATURE, _DROPOUT)
        if len(pairs):
            noise = np.bincount(events.targets) ** _NOISE_POWER
            learner = QuerySoftmax(encoder, nce.regularized(options), noise, options.negatives, group)
            job.fit(model, EpochSampler(pairs, options.samples, group), learner, decays=False)
    is_trained = np.bincount(np.append(pairs[:, ANSWER], pairs[:, 0]), minlength=len(graph)) > 0
    return encoder.answers(model.nodes.values) * is_trained[:, None]
