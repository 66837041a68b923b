"""The synchronous schedule, for pairs that touch many rows: threads take the gradients of `parts` groups from the
same tables, and the steps are then applied in order. So any number of threads give the same result."""

from dataclasses import dataclass

from nx_rnce._core.runtime.machine import keep_freed_memory
from nx_rnce.engine.schedules.local import LocalSchedule
from nx_rnce.engine.schedules.loop import Advance
from nx_rnce.engine.schedules.monitor import check_values
from nx_rnce.engine.schedules.pace import Pace
from nx_rnce.engine.schedules.plan import STAGES, batches, share
from nx_rnce.engine.training.query_softmax import Step


@dataclass
class Synchronous(LocalSchedule):
    parts: int

    def __post_init__(self) -> None:
        self.steps = STAGES
        keep_freed_memory()

    def train(self, step: int, pace: Pace, advance: Advance) -> None:
        every = batches(self.sampler)
        own = share(every, step, self.steps)
        for start in range(0, len(own), self.parts):
            self._train_together(own[start : start + self.parts], pace.rate(own[start] / len(every)))
            advance(len(own[start : start + self.parts]) / len(every))

    def _train_together(self, numbers: range, rate: float) -> None:
        plan, steps = self.plan, dict[int, Step]()

        def differentiate(batch: int) -> None:
            pairs = self.sampler.draw(batch, plan.stream)
            steps[batch] = plan.learner.gradient(self.model, pairs, plan.stream.child("noise", batch))

        self.pool.for_each(differentiate, numbers)
        for batch in numbers:
            plan.learner.descend(self.model, steps[batch], rate)

    def check(self) -> None:
        check_values(self.model.nodes.values, self.plan.learning_rate)  # the other table holds sums of squares
