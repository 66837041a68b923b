"""What a schedule is asked to run, and the record it keeps."""

from dataclasses import dataclass

import numpy as np

from nx_rnce.sampling.sampler import Sampler
from nx_rnce.sampling.streams import Stream
from nx_rnce.training.updates import Model, Update

STAGES = 20
_PROBE_PAIRS = 1024
_LOWEST_RATE = 1e-4
# Healthy values stay under 10.
_LARGEST_VALUE = 1e3


@dataclass(frozen=True)
class Plan:
    """A source of pairs, an objective and a learning rate, which falls linearly if it `decays`."""

    sampler: Sampler
    update: Update
    learning_rate: float
    stream: Stream
    decays: bool = True

    def pairs(self, batch: int) -> np.ndarray:
        """The pairs of one batch."""
        return self.sampler.draw(batch, self.stream.child("pairs", batch))

    def rate(self, batch: float) -> float:
        """The learning rate when `batch` batches are done."""
        left = max(1 - batch / self.sampler.batches, _LOWEST_RATE) if self.decays else 1.0
        return self.learning_rate * left


def stages(count: int) -> list[range]:
    """Cut `range(count)` into the stretches between two measurements."""
    parts = min(STAGES, count)
    return [range(count * i // parts, count * (i + 1) // parts) for i in range(parts)]


class Monitor:
    """Measures one fixed sample of pairs through a run, so that its curves are smooth, and stops divergence."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._stream = plan.stream.child("probe")
        self.curves: dict[str, list[float]] = {}
        pairs = np.concatenate([plan.sampler.draw(batches[0], self._stream.child(batches[0])) for batches in stages(plan.sampler.batches)])
        chosen = self._stream.generator().choice(len(pairs), min(len(pairs), _PROBE_PAIRS), replace=False)
        self.pairs = pairs[chosen]

    def record(self, model: Model) -> None:
        """Add a point to each curve."""
        if len(self.pairs):
            self.check(model.nodes.values[self.pairs[:, 0]])
            with np.errstate(all="ignore"):
                self.add(self._plan.update.measure(model, self.pairs, self._stream))

    def add(self, point: dict[str, float]) -> None:
        """Add a point that was measured elsewhere."""
        for name, value in point.items():
            self.curves.setdefault(name, []).append(value)

    def check(self, values: np.ndarray) -> None:
        """Raise if any of the values has run away."""
        if values.size and not (values.min() > -_LARGEST_VALUE and values.max() < _LARGEST_VALUE):
            raise FloatingPointError(
                f"Training diverged. Lower learning_rate (it was {self._plan.learning_rate:g}), "
                "or beta if you raised that."
            )

    def check_all(self, model: Model) -> None:
        """Check every row."""
        for table in set(model):
            for rows in table.slices():
                self.check(table.values[rows])
