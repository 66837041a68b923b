"""The training curves, and the guard against divergence."""

import numpy as np

from nx_rnce._core.linalg.dense import row_slices, unit_rows
from nx_rnce.engine.sampling.sampler import Sampler
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.schedules.plan import Plan, batches
from nx_rnce.engine.training.model import CONTEXTS, NODES, Readable

# For a curve, and for one that decides when to stop.
PROBE_PAIRS, DECIDING_PAIRS = 512, 4096
_PAIRS_FROM_A_BATCH, _RIVALS = 64, 512
PROGRESS = "log_rank"
# Healthy values stay under 10.
_LARGEST_VALUE = 1e3

Curves = dict[str, list[float]]


def probe_pairs(sampler: Sampler, stream: Stream, count: int = PROBE_PAIRS) -> np.ndarray:
    """Up to `count` pairs from all over a run."""
    stream = stream.child("probe")
    chosen = batches(sampler)[:: -(-sampler.budget.batches // max(count // _PAIRS_FROM_A_BATCH // 2, 8))]
    pairs = np.concatenate([sampler.draw(batch, stream) for batch in chosen])
    return pairs[stream.generator().choice(len(pairs), min(len(pairs), count), replace=False)]


def check_values(values: np.ndarray, learning_rate: float) -> None:
    """Raise if any of a table's values has run away."""
    for rows in row_slices(*values.shape):
        if not (values[rows].min() > -_LARGEST_VALUE and values[rows].max() < _LARGEST_VALUE):
            raise FloatingPointError(
                f"Training diverged. Lower learning_rate (it was {learning_rate:g}), or beta if you raised that."
            )


class Monitor:
    """Measures one fixed sample of pairs through a run, so that its curves are smooth."""

    def __init__(self, plan: Plan, pairs: np.ndarray) -> None:
        self._plan = plan
        self._pairs = pairs
        self.curves: Curves = {}

    def record(self, model: Readable) -> None:
        """Add a point to each curve."""
        if len(self._pairs) == 0:
            return
        check_values(model.take(NODES, self._pairs[:, 0]), self._plan.learning_rate)
        with np.errstate(all="ignore"):
            point = self._plan.learner.measure(model, self._pairs, self._plan.stream.child("probe"))
        if self._plan.patience:
            point[PROGRESS] = _mean_log_rank(model, self._pairs)
        for name, value in point.items():
            self.curves.setdefault(name, []).append(value)


def _mean_log_rank(model: Readable, pairs: np.ndarray) -> float:
    """Of each pair's context among those of other pairs, by the cosine of node plus context vector.

    The loss would not do: at a high rate, a few long rows decide it.
    """
    rows = pairs.T.ravel()
    sources, contexts = np.split(unit_rows(model.take(NODES, rows) + model.take(CONTEXTS, rows)), 2)
    are_ahead = sources @ contexts[:_RIVALS].T > np.einsum("ij,ij->i", sources, contexts)[:, None] + 1e-5
    return float(np.log1p(np.count_nonzero(are_ahead, axis=1)).mean())
