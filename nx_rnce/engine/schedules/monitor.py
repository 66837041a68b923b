"""The training curves, and the guard against divergence."""

import numpy as np

from nx_rnce._core.linalg.dense import row_slices, unit_rows
from nx_rnce._core.linalg.precision import as_float32
from nx_rnce.engine.sampling.sampler import Sampler
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.schedules.plan import TrainingPlan, batch_numbers
from nx_rnce.engine.training.model import CONTEXTS, NODES, TableReader

# How many pairs are measured: usually, and when the measurement decides early stopping.
PROBE_PAIRS = 512
STOPPING_PROBE_PAIRS = 4096
# They come from many batches, since the pairs of one batch are alike.
_PROBE_PAIRS_PER_BATCH = 128
_MIN_PROBE_BATCHES = 8
# The name of the curve that early stopping reads, and how many nodes each pair is ranked among.
LOG_RANK = "log_rank"
_RANKING_CANDIDATES = 512
# A larger value in a table means divergence. Healthy values stay under 10.
MAX_VALUE = 1e3

Curves = dict[str, list[float]]


def probe_pairs(sampler: Sampler, stream: Stream, count: int = PROBE_PAIRS) -> np.ndarray:
    """Up to `count` held-out pairs, from batches all over the run that are drawn with a separate random stream."""
    stream = stream.child("probe")
    wanted_batches = max(count // _PROBE_PAIRS_PER_BATCH, _MIN_PROBE_BATCHES)
    stride = -(-sampler.budget.batches // wanted_batches)
    chosen = batch_numbers(sampler)[::stride]
    pairs = np.concatenate([sampler.draw(batch, stream) for batch in chosen])
    return pairs[stream.generator().choice(len(pairs), min(len(pairs), count), replace=False)]


def check_values(values: np.ndarray, learning_rate: float) -> None:
    """Raise if a table has diverged: a value is huge or NaN."""
    for rows in row_slices(*values.shape):
        block = as_float32(values[rows])
        if not (block.min() > -MAX_VALUE and block.max() < MAX_VALUE):
            raise FloatingPointError(
                f"Training diverged. Lower learning_rate (it was {learning_rate:g}), or beta if you raised that."
            )


class Monitor:
    """Measures one fixed sample of pairs through a run, so that its curves are smooth."""

    def __init__(self, plan: TrainingPlan, pairs: np.ndarray) -> None:
        self._plan = plan
        self._pairs = pairs
        self.curves: Curves = {}

    def record(self, model: TableReader) -> None:
        """Add a point to each curve."""
        if len(self._pairs) == 0:
            return
        check_values(model.take(NODES, self._pairs[:, 0]), self._plan.learning_rate)
        with np.errstate(all="ignore"):
            point = self._plan.learner.measure(model, self._pairs, self._plan.stream.child("probe"))
        if self._plan.early_stopping:
            point[LOG_RANK] = _mean_log_rank(model, self._pairs)
        for name, value in point.items():
            self.curves.setdefault(name, []).append(value)


def _mean_log_rank(model: TableReader, pairs: np.ndarray) -> float:
    """The mean log rank of a pair's context among those of other pairs, by the cosine of node plus context vector.

    The loss is a poor measure of progress: at a high rate, a few long rows dominate it.
    """
    rows = pairs.T.ravel()
    sources, contexts = np.split(unit_rows(model.take(NODES, rows) + model.take(CONTEXTS, rows)), 2)
    true_scores = np.einsum("ij,ij->i", sources, contexts)
    are_ahead = sources @ contexts[:_RANKING_CANDIDATES].T > true_scores[:, None] + 1e-5
    return float(np.log1p(np.count_nonzero(are_ahead, axis=1)).mean())
