"""Item vectors for next-item prediction: an exponentially weighted mean of the recent items predicts the next."""

import numpy as np

from nx_rnce._core.options.declarations import Call, Options
from nx_rnce.engine.dataset import dataset_of
from nx_rnce.engine.query_training import adagrad_model, fit_queries
from nx_rnce.engine.sampling.histories import history_pairs, in_order
from nx_rnce.engine.training.encoders import SOURCE, HistoryEncoder
from nx_rnce.engine.training.query_softmax import ANSWER
from nx_rnce.engine.training_job import Training
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable

# The weights of the last 16 items, from the latest back: a fast decay plus a slow one.
WEIGHTS = (0.7 * 0.55 ** np.arange(16) + 0.3 * 0.85 ** np.arange(16)).astype(np.float32)
TEMPERATURE = 0.1
_DROPOUT = 0.2
_NOISE_POWER = 0.5
_START_SPREAD = 0.05
_DEFAULTS = Options(
    call=Call("histories", (), frozenset()), dim=128, negatives=1024, learning_rate=0.05, progress=False
)
# The budget. A log that is too large for _MAX_PAIRS still gets _MIN_EPOCHS.
_EPOCHS = 8
_MIN_EPOCHS = 2
_MIN_PAIRS = 30_000
_MAX_PAIRS = 5_000_000
_MAX_GROUP_SIZE = 1024


def train_histories(graph: CSRGraph, events: EdgeTable, given: Options) -> np.ndarray:
    """A row for each node: a unit vector, and a bias in the last column. A node that is in no history has zeros."""
    pairs, histories = history_pairs(in_order(events), len(WEIGHTS))
    data = dataset_of(graph)
    samples = int(np.clip(_EPOCHS * len(pairs), _MIN_PAIRS, max(_MAX_PAIRS, _MIN_EPOCHS * len(pairs))))
    options = given.with_defaults(_DEFAULTS, Options(samples=samples, parts=min(2, data.active // 2)))
    encoder = HistoryEncoder(histories, WEIGHTS, TEMPERATURE, _DROPOUT)
    with Training(data, options) as job:
        model = adagrad_model(job, len(graph), _START_SPREAD)
        if len(pairs):
            noise_weights = np.bincount(events.targets) ** _NOISE_POWER
            group_size = min(_MAX_GROUP_SIZE, max(len(pairs) // 16, 8))
            fit_queries(
                job, model, encoder, pairs, noise_weights=noise_weights, samples=options.samples, group_size=group_size
            )
    is_trained = np.bincount(pairs[:, [SOURCE, ANSWER]].ravel(), minlength=len(graph)) > 0
    return encoder.answers(model.nodes.values) * is_trained[:, None]
