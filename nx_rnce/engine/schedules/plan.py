"""What a schedule is asked to run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from nx_rnce.engine.sampling.sampler import Sampler
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.schedules.pace import Pace, Patience, pace_by_progress
from nx_rnce.engine.training.model import Learner

SomeLearner = TypeVar("SomeLearner", bound=Learner, covariant=True)

# Points on a training curve, after the first.
STAGES = 20


@dataclass(frozen=True)
class Plan(Generic[SomeLearner]):
    """An objective and a learning rate, which falls linearly if it `decays`."""

    learner: SomeLearner
    learning_rate: float
    stream: Stream
    decays: bool = True
    patience: Patience | None = None  # with it, the sampler's budget is only the most that may be trained

    def pace(self, ranks: Sequence[float]) -> Pace:
        """Given the curve of progress so far."""
        if self.patience:
            return pace_by_progress(self.learning_rate, ranks, self.patience)
        return Pace(self.learning_rate, turn=0.0 if self.decays else 1.0)


def share(items: range, index: int, shares: int) -> range:
    """Cut `items` into near-equal stretches, and return one."""
    return items[len(items) * index // shares : len(items) * (index + 1) // shares]


def batches(sampler: Sampler) -> range:
    """The numbers of all its batches."""
    return range(sampler.budget.batches)
