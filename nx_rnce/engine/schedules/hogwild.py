"""The Hogwild schedule: threads take batches in turn and update the same tables, without locks."""

from dataclasses import dataclass

from nx_rnce._core.runtime.machine import keep_freed_memory
from nx_rnce.engine.schedules.local import LocalSchedule
from nx_rnce.engine.schedules.loop import Advance
from nx_rnce.engine.schedules.pace import MOST_STEPS, Pace
from nx_rnce.engine.schedules.plan import STAGES, batches, share


@dataclass
class Hogwild(LocalSchedule):
    def __post_init__(self) -> None:
        keep_freed_memory()
        self.steps = MOST_STEPS if self.plan.patience else min(STAGES, self.sampler.budget.batches)

    def train(self, step: int, pace: Pace, advance: Advance) -> None:
        plan, every = self.plan, batches(self.sampler)

        def train_batch(batch: int) -> None:
            pairs = self.sampler.draw(batch, plan.stream)
            plan.learner.train(self.model, pairs, pace.rate(batch / len(every)), plan.stream.child("noise", batch))
            advance(1 / len(every))

        self.pool.for_each(train_batch, share(every, step, self.steps))
