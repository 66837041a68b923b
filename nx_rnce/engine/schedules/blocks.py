"""The block schedule on threads: no two threads touch the same row, so any number of them give the same result."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nx_rnce.engine.sampling.noise import Noise
from nx_rnce.engine.sampling.sampler import Sampler
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.schedules.learning_rate import MAX_ADAPTIVE_STEPS, RateCurve
from nx_rnce.engine.schedules.local import LocalSchedule
from nx_rnce.engine.schedules.loop import Advance
from nx_rnce.engine.schedules.partition import Buckets, Partition
from nx_rnce.engine.schedules.plan import TrainingPlan, batch_numbers, nth_slice
from nx_rnce.engine.schedules.timetable import Block, Timetable
from nx_rnce.engine.training.model import EmbeddingModel
from nx_rnce.engine.training.negative_sampling import NegativeSampling

_BATCHES_PER_TASK = 16


class PartsWithNoise(NamedTuple):
    """The partition of the nodes for one step, and the noise distribution within each part."""

    partition: Partition
    noise: list[Noise]

    @classmethod
    def of(cls, plan: TrainingPlan[NegativeSampling], ranking: np.ndarray, parts: int, step: int) -> "PartsWithNoise":
        partition = Partition.balanced(ranking, parts, plan.stream.child("deal", step))
        return cls(partition, [Noise(plan.learner.noise_weights, members) for members in partition.members])

    def buckets(self, sampler: Sampler, numbers: range, stream: Stream) -> Buckets:
        """Draw some batches, and sort their pairs by block."""
        return Buckets.of([sampler.draw(batch, stream) for batch in numbers], self.partition)

    def negatives(
        self, plan: TrainingPlan[NegativeSampling], sweep: int, block: Block, pairs: np.ndarray
    ) -> np.ndarray:
        """The negatives for a block's pairs."""
        return plan.learner.draw_negatives(pairs, self.noise[block.context], plan.stream.child(sweep, *block))


def rank_nodes(plan: TrainingPlan[NegativeSampling]) -> np.ndarray:
    """The nodes by descending noise weight, which is roughly how much work each causes."""
    return np.argsort(-plan.learner.noise_weights, kind="stable").astype(np.uint32)


def timetable_for(plan: TrainingPlan, sampler: Sampler, model: EmbeddingModel, parts: int) -> Timetable:
    """The timetable for training `model` on the sampler's whole budget."""
    steps = MAX_ADAPTIVE_STEPS if plan.early_stopping else None
    return Timetable.of(len(model.nodes.values), sampler.budget.pairs, parts, len(model.tables()), steps)


@dataclass
class Blocks(LocalSchedule):
    """Each step splits the nodes anew. Each sweep draws its pairs, and trains their blocks round by round."""

    parts: int

    def __post_init__(self) -> None:
        self._timetable = timetable_for(self.plan, self.sampler, self.model, self.parts)
        self._ranking = rank_nodes(self.plan)
        self.steps = self._timetable.steps

    def train(self, step: int, rates: RateCurve, advance: Advance) -> None:
        split = PartsWithNoise.of(self.plan, self._ranking, self.parts, step)
        for sweep in self._timetable.sweeps_of(step):
            self._train_sweep(sweep, split, rates, advance)

    def _train_sweep(self, sweep: int, split: PartsWithNoise, rates: RateCurve, advance: Advance) -> None:
        plan = self.plan
        timetable = self._timetable
        numbers = nth_slice(batch_numbers(self.sampler), sweep, timetable.sweeps)
        chunks = max(len(numbers) // _BATCHES_PER_TASK, min(len(numbers), self.pool.size), 1)
        drawn: dict[int, Buckets] = {}

        def draw(chunk: int) -> None:
            drawn[chunk] = split.buckets(self.sampler, nth_slice(numbers, chunk, chunks), plan.stream)

        def train_blocks(blocks: list[Block]) -> None:
            for block in blocks:
                pairs = np.concatenate([drawn[chunk].block(*block) for chunk in range(chunks)])
                negatives = split.negatives(plan, sweep, block, pairs)
                plan.learner.train_against(self.model, pairs, negatives, rate)
            advance(len(blocks) / (timetable.sweeps * self.parts**2))

        self.pool.for_each(draw, range(chunks))
        for tasks, done in timetable.rounds(sweep):
            rate = rates.rate(done)
            self.pool.for_each(train_blocks, tasks)
