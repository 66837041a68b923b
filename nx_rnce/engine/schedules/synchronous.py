"""The synchronous schedule, for pairs that touch too many rows to be cut into blocks.

Threads compute the gradients of `parts` batches from the same tables, and the steps are then applied in order.
So any number of threads give the same result.
"""

from dataclasses import dataclass

from nx_rnce._core.runtime.machine import keep_freed_memory
from nx_rnce.engine.schedules.learning_rate import RateCurve
from nx_rnce.engine.schedules.local import LocalSchedule
from nx_rnce.engine.schedules.loop import Advance
from nx_rnce.engine.schedules.monitor import check_values
from nx_rnce.engine.schedules.plan import CURVE_POINTS, batch_numbers, nth_slice
from nx_rnce.engine.training.query_softmax import SummedGradient


@dataclass
class Synchronous(LocalSchedule):
    """Trains a `QuerySoftmax`, whose model's second table holds AdaGrad's sums."""

    parts: int

    def __post_init__(self) -> None:
        self.steps = CURVE_POINTS
        keep_freed_memory()

    def train(self, step: int, rates: RateCurve, advance: Advance) -> None:
        all_batches = batch_numbers(self.sampler)
        step_batches = nth_slice(all_batches, step, self.steps)
        for start in range(0, len(step_batches), self.parts):
            numbers = step_batches[start : start + self.parts]
            self._train_together(numbers, rates.rate(numbers[0] / len(all_batches)))
            advance(len(numbers) / len(all_batches))

    def _train_together(self, numbers: range, rate: float) -> None:
        plan = self.plan
        gradients: dict[int, SummedGradient] = {}

        def differentiate(batch: int) -> None:
            pairs = self.sampler.draw(batch, plan.stream)
            gradients[batch] = plan.learner.gradient(self.model, pairs, plan.stream.child("noise", batch))

        self.pool.for_each(differentiate, numbers)
        for batch in numbers:
            plan.learner.descend(self.model, gradients[batch], rate)

    def check(self) -> None:
        check_values(self.model.nodes.values, self.plan.learning_rate)  # AdaGrad's sums may be large
