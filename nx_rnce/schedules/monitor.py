"""The training curves, and the guard against divergence."""

import numpy as np

from nx_rnce.linalg.dense import row_slices
from nx_rnce.sampling.sampler import Sampler
from nx_rnce.sampling.streams import Stream
from nx_rnce.schedules.plan import Plan, batches
from nx_rnce.training.model import NODES, Readable

PROBE_PAIRS = 512
_PROBE_BATCHES = 8
# Healthy values stay under 10.
_LARGEST_VALUE = 1e3

Curves = dict[str, list[float]]


def probe_pairs(sampler: Sampler, stream: Stream, count: int = PROBE_PAIRS) -> np.ndarray:
    """Up to `count` pairs from all over a run."""
    stream = stream.child("probe")
    chosen = batches(sampler)[:: -(-sampler.budget.batches // _PROBE_BATCHES)]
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
        for name, value in point.items():
            self.curves.setdefault(name, []).append(value)
