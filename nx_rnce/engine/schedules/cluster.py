"""The block schedule as Dask tasks. The tables live on the workers, in shards: runs of consecutive parts.

Every task is a pure function, so Dask can repeat what a lost worker held. The chain of tasks begins
at the latest snapshot, which bounds how much that can be.
"""

import math
import operator
import pickle
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from nx_rnce._core.linalg.padded import PaddedMatrix, table_bytes
from nx_rnce._core.runtime.extras import import_extra
from nx_rnce._core.runtime.messages import warn
from nx_rnce.engine.sampling.sampler import Sampler
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.schedules.blocks import PartsWithNoise, rank_nodes
from nx_rnce.engine.schedules.checkpoint import read_rows, write_rows
from nx_rnce.engine.schedules.loop import Advance
from nx_rnce.engine.schedules.monitor import check_values
from nx_rnce.engine.schedules.pace import Pace
from nx_rnce.engine.schedules.parts import Partition
from nx_rnce.engine.schedules.plan import Plan, batches, share
from nx_rnce.engine.schedules.timetable import Block, Timetable
from nx_rnce.engine.training.model import Model
from nx_rnce.engine.training.negative_sampling import NegativeSampling

Future: TypeAlias = Any

# What a worker holds besides table parts, and the share of its limit at which Dask all but stops it.
_WORKER_BYTES, _USABLE_MEMORY = 5e8, 0.85
_SHARD_BYTES = 1 << 27


class Cluster:
    """A Dask client, and a folder that its workers can reach too."""

    def __init__(self, client: Any, folder: Path) -> None:
        self.client = client
        self.folder = folder
        self._wait = import_extra("distributed", "dask", "Training on a cluster").wait
        self._workers: list[str] = []
        self.count_workers()
        if not all(client.run(Path.is_dir, folder).values()):
            raise FileNotFoundError(
                f"Not every worker can see {folder}, where snapshots go. "
                "Pass checkpoint=DIR with a folder that this machine and the workers share."
            )

    def count_workers(self) -> None:
        """Take note of workers that have come or gone."""
        self._workers = sorted(self.client.nthreads())

    def shards_for(self, timetable: Timetable, bytes_a_table: int) -> int:
        """As few as keep all threads busy and fit a worker, since each task copies two. The result is the same."""
        if not timetable.is_nested:
            return timetable.parts
        busy = max(sum(self.client.nthreads().values()), 1) * (2 if timetable.tables == 1 else 1)
        return min(2 ** math.ceil(math.log2(max(busy, bytes_a_table / _SHARD_BYTES))), timetable.parts)

    def check_memory(self, part_bytes: int, parts: int, tables: int) -> None:
        """Warn before Dask spills, pauses and restarts workers without end."""
        limit = min(filter(None, self.client.run(_memory_limit).values()), default=math.inf)
        held = tables * math.ceil(parts / max(len(self._workers), 1))
        # Training copies two parts while two more arrive, and a new partition copies what is held.
        needed = (_WORKER_BYTES + part_bytes * (held + max(held, 4))) / _USABLE_MEMORY
        if needed > limit:
            warn(
                f"A worker needs about {needed / 1e9:.1f} GB for this job, and one may have {limit / 1e9:.1f} GB, so "
                "training may crawl or never end. Raise the workers' memory_limit, add workers and parts, or lower dim."
            )

    def submit(self, function: Callable[..., Any], *args: Any, place: float | None = None) -> Future:
        """Tasks with the same `place`, from 0 to 1, go to the same worker if it is there."""
        if place is None or not self._workers:
            return self.client.submit(function, *args, pure=False)
        worker = self._workers[int(place * len(self._workers))]
        return self.client.submit(function, *args, pure=False, workers=[worker], allow_other_workers=True)

    def unpack(self, whole: Future, count: int) -> list[Future]:
        """The items of a list, so that each travels alone."""
        return [self.submit(operator.getitem, whole, index) for index in range(count)]

    def publish(self, value: object) -> Future:
        """Hand the workers a value by way of a file: scattered data would die with its worker."""
        path = self.folder / f"{secrets.token_hex(8)}.pickle"
        with path.open("wb") as file:
            pickle.dump(value, file, protocol=5)
        return self.submit(_unpickle, path)

    def finish(self, futures: list[Future]) -> None:
        """Wait for results that stay where they are, and raise what a task raised."""
        self._wait(futures)
        for future in futures:
            if future.status != "finished":
                future.result()


class Feed(NamedTuple):
    """One task a sweep: one of several stretches of a sampler's batches for that sweep."""

    sampler: Future
    stream: Stream
    stretch: int = 0
    stretches: int = 1


class ClusterBlocks:
    def __init__(
        self, cluster: Cluster, plan: Plan[NegativeSampling], feeds: Sequence[Feed], timetable: Timetable, dim: int
    ) -> None:
        self._cluster, self._feeds, self._timetable, self._dim = cluster, feeds, timetable, dim
        self._learning_rate, self._stream = plan.learning_rate, plan.stream
        self._plan = cluster.publish(plan)
        self._ranking = cluster.submit(rank_nodes, self._plan)
        nodes = len(plan.learner.noise_weights)
        count = cluster.shards_for(timetable, table_bytes(nodes, dim))
        cluster.check_memory(table_bytes(nodes // count, dim), count, timetable.tables)
        self._shards = range(count)
        self._home = cluster.submit(Partition.merged, cluster.submit(Partition.in_order, nodes, timetable.parts), count)
        self._home_sizes = [len(range(part, nodes, timetable.parts)) for part in range(timetable.parts)]
        self._partition, self.steps = self._home, timetable.steps
        self._tables: list[list[Future]] = []

    def _at(self, shard: int, function: Callable[..., Any], *args: Any) -> Future:
        return self._cluster.submit(function, *args, place=shard / len(self._shards))

    def start_at_random(self, half_width: float) -> None:
        """Start as the papers do, with no table ever in one place."""
        streams = [self._stream.child("start", part) for part in range(self._timetable.parts)]
        parts = list(zip(self._home_sizes, streams, strict=True))
        size = len(parts) // len(self._shards)
        self._tables = [
            [self._at(shard, _uniform, parts[shard * size :][:size], self._dim, width) for shard in self._shards]
            for width in (half_width, 0.0)[: self._timetable.tables]
        ]

    def read(self, folder: Path) -> None:
        self._partition = self._home
        self._tables = [
            [self._at(shard, _read_part, folder, side, self._home, shard, self._dim) for shard in self._shards]
            for side in range(self._timetable.tables)
        ]

    def write(self, folder: Path) -> None:
        self._regroup(self._home)
        self._cluster.finish(
            [
                self._cluster.submit(_write_part, folder, side, self._home, shard, values, self._learning_rate)
                for side, table in enumerate(self._tables)
                for shard, values in enumerate(table)
            ]
        )
        self.read(folder)
        # Before the folder can go.
        self._cluster.finish([shard for table in self._tables for shard in table])

    def take(self, side: int, rows: np.ndarray) -> np.ndarray:
        table = self._tables[min(side, len(self._tables) - 1)]
        pieces = [
            self._cluster.submit(_rows_in_part, table[shard], self._partition, shard, rows) for shard in self._shards
        ]
        values = np.empty((len(rows), self._dim), np.float32)
        for positions, found in self._cluster.client.gather(pieces):
            values[positions] = found
        return values

    def train(self, step: int, pace: Pace, advance: Advance) -> None:
        split = self._cluster.submit(PartsWithNoise.of, self._plan, self._ranking, self._timetable.parts, step)
        self._regroup(self._cluster.submit(_merged, split, len(self._shards)))
        for sweep in self._timetable.sweeps_of(step):
            self._cluster.count_workers()
            self._submit_sweep(sweep, split, pace)
            self._cluster.finish([shard for table in self._tables for shard in table])
            advance(1 / self._timetable.sweeps)

    def _submit_sweep(self, sweep: int, split: Future, pace: Pace) -> None:
        cluster, sweeps = self._cluster, self._timetable.sweeps
        drawn = [
            cluster.submit(_draw, *feed, split, sweep, sweeps, len(self._shards), place=number / len(self._feeds))
            for number, feed in enumerate(self._feeds)
        ]
        by_source = list(zip(*(cluster.unpack(lot, len(self._shards)) for lot in drawn), strict=True))
        context_side = len(self._tables) - 1
        for meeting in self._timetable.meetings(sweep, len(self._shards)):
            held = list(dict.fromkeys([(0, meeting.source), (context_side, meeting.context)]))
            values = [self._tables[side][shard] for side, shard in held]
            lots = [lot for side, shard in held if side == 0 for lot in by_source[shard]]
            shared = self._plan, split, self._partition, sweep, pace
            trained = self._at(meeting.source, _train, *shared, meeting.source, meeting.blocks, lots, values)
            for (side, shard), future in zip(held, cluster.unpack(trained, len(held)), strict=True):
                self._tables[side][shard] = future

    def _regroup(self, partition: Future) -> None:
        """Move every row to its shard in `partition`, one table at a time to spare the workers' memory."""
        for table in self._tables:
            cuts = (
                self._cluster.submit(_cut, table[shard], self._partition, partition, shard) for shard in self._shards
            )
            pieces = [self._cluster.unpack(cut, len(self._shards)) for cut in cuts]
            table[:] = [self._at(shard, _join, [each[shard] for each in pieces]) for shard in self._shards]
            del pieces
            self._cluster.finish(table)
        self._partition = partition


def _memory_limit(dask_worker: Any) -> int | None:
    return dask_worker.memory_manager.memory_limit


def _unpickle(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def _merged(split: PartsWithNoise, shards: int) -> Partition:
    return split.partition.merged(shards)


def _uniform(parts: list[tuple[int, Stream]], dim: int, half_width: float) -> np.ndarray:
    tables = [PaddedMatrix(rows, dim) for rows, _ in parts]
    for table, (_, stream) in zip(tables, parts, strict=True):
        table.fill_uniform(half_width, stream.generator())
    return np.concatenate([table.values for table in tables])


def _read_part(folder: Path, side: int, home: Partition, part: int, dim: int) -> np.ndarray:
    members = home.members[part]
    return read_rows(folder, side, int(members[0]), np.empty((len(members), dim), np.float32))


def _write_part(folder: Path, side: int, home: Partition, part: int, values: np.ndarray, rate: float) -> None:
    check_values(values, rate)
    write_rows(folder, side, int(home.members[part][0]), values)


def _rows_in_part(
    values: np.ndarray, partition: Partition, part: int, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    positions = np.flatnonzero(partition.part_of[rows] == part)
    return positions, values[partition.row_of[rows[positions]]]


def _cut(values: np.ndarray, old: Partition, new: Partition, part: int) -> list[tuple[np.ndarray, np.ndarray]]:
    return [_rows_in_part(values, old, part, members) for members in new.members]


def _join(pieces: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    values = np.empty((sum(len(rows) for rows, _ in pieces), pieces[0][1].shape[1]), np.float32)
    for rows, piece in pieces:
        values[rows] = piece
    return values


def _draw(
    sampler: Sampler,
    stream: Stream,
    index: int,
    count: int,
    split: PartsWithNoise,
    sweep: int,
    sweeps: int,
    shards: int,
) -> list[dict[Block, np.ndarray]]:
    """For each shard, the pairs of the blocks whose sources it has."""
    buckets = split.buckets(sampler, share(share(batches(sampler), sweep, sweeps), index, count), stream)
    parts = range(buckets.parts)
    return [
        {
            Block(source, context): buckets.block(source, context)
            for source in share(parts, shard, shards)
            for context in parts
        }
        for shard in range(shards)
    ]


def _train(
    plan: Plan[NegativeSampling],
    split: PartsWithNoise,
    shards: Partition,
    sweep: int,
    pace: Pace,
    first_shard: int,
    blocks: list[tuple[Block, float]],
    lots: list[dict[Block, np.ndarray]],
    values: list[np.ndarray],
) -> list[np.ndarray]:
    tables = [PaddedMatrix.of(shard) for shard in values]
    size = len(split.noise) // len(shards.members)
    for block, done in blocks:
        # With one table, two shards train their blocks in both directions.
        model = Model(tables[0], tables[-1]) if block.source // size == first_shard else Model(tables[-1], tables[0])
        pairs = np.concatenate([lot[block] for lot in lots if block in lot])
        negatives = split.negatives(plan, sweep, block, pairs)
        plan.learner.train_against(model, shards.row_of.take(pairs), shards.row_of.take(negatives), pace.rate(done))
    return [table.release() for table in tables]
