"""The plan that a schedule carries out, and helpers to divide its batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from nx_rnce.engine.sampling.sampler import Sampler
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.schedules.learning_rate import EarlyStopping, RateCurve, adaptive_rate_curve
from nx_rnce.engine.training.model import Learner

SomeLearner = TypeVar("SomeLearner", bound=Learner, covariant=True)

# Points on a training curve, not counting the one before training.
CURVE_POINTS = 20


@dataclass(frozen=True)
class TrainingPlan(Generic[SomeLearner]):
    """A learner and its learning rate, which falls linearly if it `decays`."""

    learner: SomeLearner
    learning_rate: float
    stream: Stream
    decays: bool = True
    early_stopping: EarlyStopping | None = None  # with it, the sampler's budget is only an upper limit

    def rate_curve(self, ranks: Sequence[float]) -> RateCurve:
        """The rate through the run. With early stopping, it depends on the `ranks` that were measured so far."""
        if self.early_stopping:
            return adaptive_rate_curve(self.learning_rate, ranks, self.early_stopping)
        return RateCurve(self.learning_rate, decay_start=0.0 if self.decays else 1.0)


def nth_slice(items: range, index: int, count: int) -> range:
    """Cut `items` into `count` slices of nearly equal length, and return slice number `index`."""
    return items[len(items) * index // count : len(items) * (index + 1) // count]


def batch_numbers(sampler: Sampler) -> range:
    """The numbers of all batches of a sampler."""
    return range(sampler.budget.batches)
