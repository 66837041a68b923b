"""The block schedule on threads: no two touch the same row, so any number give the same result."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nx_rnce.engine.sampling.noise import Noise
from nx_rnce.engine.sampling.sampler import Sampler
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.schedules.local import LocalSchedule
from nx_rnce.engine.schedules.loop import Advance
from nx_rnce.engine.schedules.pace import MOST_STEPS, Pace
from nx_rnce.engine.schedules.parts import Buckets, Partition
from nx_rnce.engine.schedules.plan import Plan, batches, share
from nx_rnce.engine.schedules.timetable import Block, Timetable
from nx_rnce.engine.training.model import Model
from nx_rnce.engine.training.negative_sampling import NegativeSampling

_BATCHES_A_TASK = 16


class PartsWithNoise(NamedTuple):
    """One step's parts, and the noise of each."""

    partition: Partition
    noise: list[Noise]

    @classmethod
    def of(cls, plan: Plan[NegativeSampling], ranking: np.ndarray, parts: int, step: int) -> "PartsWithNoise":
        partition = Partition.balanced(ranking, parts, plan.stream.child("deal", step))
        return cls(partition, [Noise(plan.learner.noise_weights, own) for own in partition.members])

    def buckets(self, sampler: Sampler, numbers: range, stream: Stream) -> Buckets:
        """Draw some batches and sort their pairs."""
        return Buckets.of([sampler.draw(batch, stream) for batch in numbers], self.partition)

    def negatives(self, plan: Plan[NegativeSampling], sweep: int, block: Block, pairs: np.ndarray) -> np.ndarray:
        """The negatives for a block's pairs."""
        return plan.learner.draw_negatives(pairs, self.noise[block.context], plan.stream.child(sweep, *block))


def rank_nodes(plan: Plan[NegativeSampling]) -> np.ndarray:
    """The nodes from the busiest down."""
    return np.argsort(-plan.learner.noise_weights, kind="stable").astype(np.uint32)


def timetable_for(plan: Plan, sampler: Sampler, model: Model, parts: int) -> Timetable:
    steps = MOST_STEPS if plan.patience else None
    return Timetable.of(len(model.nodes.values), sampler.budget.pairs, parts, len(model.tables()), steps)


@dataclass
class Blocks(LocalSchedule):
    parts: int

    def __post_init__(self) -> None:
        self._timetable = timetable_for(self.plan, self.sampler, self.model, self.parts)
        self._ranking = rank_nodes(self.plan)
        self.steps = self._timetable.steps

    def train(self, step: int, pace: Pace, advance: Advance) -> None:
        split = PartsWithNoise.of(self.plan, self._ranking, self.parts, step)
        for sweep in self._timetable.sweeps_of(step):
            self._sweep(sweep, split, pace, advance)

    def _sweep(self, sweep: int, split: PartsWithNoise, pace: Pace, advance: Advance) -> None:
        plan, timetable = self.plan, self._timetable
        numbers = share(batches(self.sampler), sweep, timetable.sweeps)
        count = max(len(numbers) // _BATCHES_A_TASK, min(len(numbers), self.pool.size), 1)
        drawn: dict[int, Buckets] = {}

        def draw(lot: int) -> None:
            drawn[lot] = split.buckets(self.sampler, share(numbers, lot, count), plan.stream)

        def train_blocks(blocks: list[Block]) -> None:
            for block in blocks:
                pairs = np.concatenate([drawn[lot].block(*block) for lot in range(count)])
                plan.learner.train_against(self.model, pairs, split.negatives(plan, sweep, block, pairs), rate)
            advance(len(blocks) / (timetable.sweeps * self.parts**2))

        self.pool.for_each(draw, range(count))
        for tasks, done in timetable.rounds(sweep):
            rate = pace.rate(done)
            self.pool.for_each(train_blocks, tasks)
