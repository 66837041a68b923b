"""The Hogwild schedule: threads take batches in turn and update the same tables, without locks."""

from dataclasses import dataclass

from nx_rnce._core.runtime.machine import keep_freed_memory
from nx_rnce.engine.schedules.learning_rate import MAX_ADAPTIVE_STEPS, RateCurve
from nx_rnce.engine.schedules.local import LocalSchedule
from nx_rnce.engine.schedules.loop import Advance
from nx_rnce.engine.schedules.plan import CURVE_POINTS, batch_numbers, nth_slice


@dataclass
class Hogwild(LocalSchedule):
    """The fastest schedule. Its result is reproducible only on one thread."""

    def __post_init__(self) -> None:
        keep_freed_memory()
        self.steps = MAX_ADAPTIVE_STEPS if self.plan.early_stopping else min(CURVE_POINTS, self.sampler.budget.batches)

    def train(self, step: int, rates: RateCurve, advance: Advance) -> None:
        plan = self.plan
        all_batches = batch_numbers(self.sampler)

        def train_batch(batch: int) -> None:
            pairs = self.sampler.draw(batch, plan.stream)
            rate = rates.rate(batch / len(all_batches))
            plan.learner.train(self.model, pairs, rate, plan.stream.child("noise", batch))
            advance(1 / len(all_batches))

        self.pool.for_each(train_batch, nth_slice(all_batches, step, self.steps))
