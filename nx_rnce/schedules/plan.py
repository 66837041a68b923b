"""What a schedule is asked to run."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from nx_rnce.sampling.sampler import Sampler
from nx_rnce.sampling.streams import Stream
from nx_rnce.training.model import Learner

SomeLearner = TypeVar("SomeLearner", bound=Learner, covariant=True)

# Points on a training curve, after the first.
STAGES = 20
_LOWEST_RATE = 1e-4


@dataclass(frozen=True)
class Plan(Generic[SomeLearner]):
    """An objective and a learning rate, which falls linearly if it `decays`."""

    learner: SomeLearner
    learning_rate: float
    stream: Stream
    decays: bool = True

    def rate(self, done: float) -> float:
        """The learning rate when the share `done` of the run is over."""
        return self.learning_rate * (max(1 - done, _LOWEST_RATE) if self.decays else 1.0)


def share(items: range, index: int, shares: int) -> range:
    """Cut `items` into near-equal stretches, and return one."""
    return items[len(items) * index // shares : len(items) * (index + 1) // shares]


def batches(sampler: Sampler) -> range:
    """The numbers of all its batches."""
    return range(sampler.budget.batches)
