"""The Hogwild schedule: threads take batches in turn and update the same tables, without locks."""

from collections.abc import Callable

from nx_rnce.runtime.threads import Crew
from nx_rnce.training.plan import Monitor, Plan, stages
from nx_rnce.training.updates import Model


def train_hogwild(plan: Plan, model: Model, crew: Crew, advance: Callable[[float], None]) -> dict[str, list[float]]:
    """Train `model` in place, reporting each share of the run to `advance`. Returns the monitor's curves."""

    def train_batch(batch: int) -> None:
        plan.update.train(model, plan.pairs(batch), plan.rate(batch), plan.stream.child("noise", batch))
        advance(1 / plan.sampler.batches)

    monitor = Monitor(plan)
    monitor.record(model)
    for batches in stages(plan.sampler.batches):
        crew.run(train_batch, batches)
        monitor.record(model)
    monitor.check_all(model)
    return monitor.curves
