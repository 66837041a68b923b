"""The block schedule on threads: no two threads touch the same row, so any number of them give the same result."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.machine import keep_freed_memory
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

_BATCHES_PER_TASK = 32


class PartsWithNoise(NamedTuple):
    """The partition of the nodes for one step, and the noise distribution within each part."""

    partition: Partition
    noise: list[Noise]

    @classmethod
    def of(cls, plan: TrainingPlan[NegativeSampling], ranking: np.ndarray, parts: int, step: int) -> "PartsWithNoise":
        partition = Partition.balanced(ranking, parts, plan.stream.child("deal", step))
        return cls(partition, [Noise(plan.learner.noise_weights, members) for members in partition.members])

    def buckets(self, sampler: Sampler, numbers: range, stream: Stream, room: np.ndarray | None = None) -> Buckets:
        """Draw some batches, and sort their pairs by block."""
        return Buckets.of([sampler.draw(batch, stream) for batch in numbers], self.partition, room)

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
        self._splits: dict[int, PartsWithNoise] = {}  # by step
        self._drawn: dict[int, Buckets] = {}  # by chunk of the latest sweep
        keep_freed_memory()

    def train(self, step: int, rates: RateCurve, advance: Advance) -> None:
        self._make_split(step)
        split = self._splits.pop(step)
        for sweep in self._timetable.sweeps_of(step):
            # One thread makes the next split while the others draw.
            buckets = self._draw_sweep(sweep, split, meanwhile=partial(self._make_split, step + 1))
            self._train_sweep(sweep, split, buckets, rates, advance)

    def _make_split(self, step: int) -> None:
        if step not in self._splits and step < self.steps:
            self._splits[step] = PartsWithNoise.of(self.plan, self._ranking, self.parts, step)

    def _draw_sweep(self, sweep: int, split: PartsWithNoise, meanwhile: Callable[[], None]) -> list[Buckets]:
        numbers = nth_slice(batch_numbers(self.sampler), sweep, self._timetable.sweeps)
        chunks = max(len(numbers) // _BATCHES_PER_TASK, min(len(numbers), self.pool.size), 1)

        def draw(chunk: int) -> None:
            room = self._drawn[chunk].pairs if chunk in self._drawn else None
            self._drawn[chunk] = split.buckets(self.sampler, nth_slice(numbers, chunk, chunks), self.plan.stream, room)

        first, *others = (partial(draw, chunk) for chunk in range(chunks))
        tasks: list[Callable[[], None]] = [first, meanwhile, *others]
        self.pool.for_each(lambda task: task(), tasks)
        return [self._drawn[chunk] for chunk in range(chunks)]

    def _train_sweep(
        self, sweep: int, split: PartsWithNoise, buckets: list[Buckets], rates: RateCurve, advance: Advance
    ) -> None:
        def train_blocks(blocks: list[Block]) -> None:
            for block in blocks:
                pairs = np.concatenate([of_chunk.block(*block) for of_chunk in buckets])
                negatives = split.negatives(self.plan, sweep, block, pairs)
                self.plan.learner.train_against(self.model, pairs, negatives, rate)
            advance(len(blocks) / (self._timetable.sweeps * self.parts**2))

        for tasks, done in self._timetable.rounds(sweep):
            rate = rates.rate(done)
            self.pool.for_each(train_blocks, tasks)
