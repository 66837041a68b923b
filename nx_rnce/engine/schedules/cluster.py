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
from numpy.typing import DTypeLike

from nx_rnce._core.linalg.padded import PaddedMatrix, table_bytes
from nx_rnce._core.runtime.extras import import_extra
from nx_rnce._core.runtime.messages import warn
from nx_rnce.engine.sampling.sampler import Sampler
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.schedules.blocks import PartsWithNoise, rank_nodes
from nx_rnce.engine.schedules.checkpoint import read_rows, write_rows
from nx_rnce.engine.schedules.learning_rate import RateCurve
from nx_rnce.engine.schedules.loop import Advance
from nx_rnce.engine.schedules.monitor import check_values
from nx_rnce.engine.schedules.partition import Partition
from nx_rnce.engine.schedules.plan import TrainingPlan, batch_numbers, nth_slice
from nx_rnce.engine.schedules.timetable import Block, Timetable
from nx_rnce.engine.training.model import NODES, EmbeddingModel
from nx_rnce.engine.training.negative_sampling import NegativeSampling

Future: TypeAlias = Any

# The memory that a worker needs besides its shards.
_WORKER_BYTES = 5e8
# Above this share of its memory limit, Dask pauses a worker.
_USABLE_MEMORY = 0.85
_MAX_SHARD_BYTES = 1 << 27


class Cluster:
    """A Dask client, and a folder that its workers can reach too."""

    def __init__(self, client: Any, folder: Path) -> None:
        self.client = client
        self.folder = folder
        self._wait = import_extra("distributed", "dask", "Training on a cluster").wait
        self._workers: list[str] = []
        self.refresh_workers()
        if not all(client.run(Path.is_dir, folder).values()):
            raise FileNotFoundError(
                f"Not every worker can see {folder}, where snapshots go. "
                "Pass checkpoint=DIR with a folder that this machine and the workers share."
            )

    def refresh_workers(self) -> None:
        """Update the list of workers, since some may have joined or left."""
        self._workers = sorted(self.client.nthreads())

    def shards_for(self, timetable: Timetable, bytes_per_table: int) -> int:
        """The fewest shards that keep all threads busy and are small enough. Any number gives the same result."""
        if not timetable.is_nested:
            return timetable.parts
        threads = max(sum(self.client.nthreads().values()), 1)
        # With one table, each task occupies two of its shards.
        for_threads = 2 * threads if timetable.tables == 1 else threads
        needed = max(for_threads, bytes_per_table / _MAX_SHARD_BYTES)
        return min(2 ** math.ceil(math.log2(needed)), timetable.parts)

    def check_memory(self, part_bytes: int, parts: int, tables: int) -> None:
        """Warn if a worker has so little memory that Dask may pause and restart it endlessly."""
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
        """Submit a task. Those with the same `place`, from 0 to 1, go to the same worker while it is alive."""
        if place is None or not self._workers:
            return self.client.submit(function, *args, pure=False)
        worker = self._workers[int(place * len(self._workers))]
        return self.client.submit(function, *args, pure=False, workers=[worker], allow_other_workers=True)

    def unpack(self, whole: Future, count: int) -> list[Future]:
        """A future for each item of a list, so that the items are transferred separately."""
        return [self.submit(operator.getitem, whole, index) for index in range(count)]

    def publish(self, value: object) -> Future:
        """Send the workers a value through a file. Scattered data would be lost if its worker died."""
        path = self.folder / f"{secrets.token_hex(8)}.pickle"
        with path.open("wb") as file:
            pickle.dump(value, file, protocol=5)
        return self.submit(_unpickle, path)

    def finish(self, futures: list[Future]) -> None:
        """Wait for futures without fetching their results, and raise any error of a task."""
        self._wait(futures)
        for future in futures:
            if future.status != "finished":
                future.result()


class Feed(NamedTuple):
    """A source of pairs on the cluster. In each sweep, it draws one of `slices` slices of its sampler's batches."""

    sampler: Future
    stream: Stream
    number: int = 0
    slices: int = 1


class ClusterBlocks:
    """The block schedule on a cluster. `_tables[side][shard]` is the future of a shard's rows.

    Training uses a new random partition in each step. Snapshots use the home partition, of consecutive nodes.
    """

    def __init__(
        self,
        cluster: Cluster,
        plan: TrainingPlan[NegativeSampling],
        feeds: Sequence[Feed],
        timetable: Timetable,
        dim: int,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.steps = timetable.steps
        self._cluster = cluster
        self._feeds = feeds
        self._timetable = timetable
        self._dim = dim
        self._dtype = dtype
        self._learning_rate = plan.learning_rate
        self._stream = plan.stream
        self._plan = cluster.publish(plan)
        self._ranking = cluster.submit(rank_nodes, self._plan)
        nodes = len(plan.learner.noise_weights)
        shards = cluster.shards_for(timetable, table_bytes(nodes, dim))
        cluster.check_memory(table_bytes(nodes // shards, dim), shards, timetable.tables)
        self._shards = range(shards)
        home_parts = cluster.submit(Partition.in_order, nodes, timetable.parts)
        self._home = cluster.submit(Partition.merged, home_parts, shards)
        self._home_part_sizes = [len(range(part, nodes, timetable.parts)) for part in range(timetable.parts)]
        self._partition = self._home
        self._tables: list[list[Future]] = []

    def _submit_at(self, shard: int, function: Callable[..., Any], *args: Any) -> Future:
        """Submit a task to the worker that holds `shard`."""
        return self._cluster.submit(function, *args, place=shard / len(self._shards))

    def _wait_for_tables(self) -> None:
        self._cluster.finish([shard for table in self._tables for shard in table])

    def start_at_random(self, half_width: float) -> None:
        """Create the tables on the workers: the nodes uniform in ±`half_width`, and the contexts zero."""
        parts = [(size, self._stream.child("start", part)) for part, size in enumerate(self._home_part_sizes)]
        parts_per_shard = len(parts) // len(self._shards)
        by_shard = [parts[shard * parts_per_shard : (shard + 1) * parts_per_shard] for shard in self._shards]
        half_widths = [half_width, 0.0] if self._timetable.tables == 2 else [half_width]
        self._tables = [
            [self._submit_at(shard, _uniform_shard, by_shard[shard], self._dim, width) for shard in self._shards]
            for width in half_widths
        ]

    def read(self, folder: Path) -> None:
        self._partition = self._home
        row = self._dim, self._dtype
        self._tables = [
            [self._submit_at(shard, _read_shard, folder, side, self._home, shard, *row) for shard in self._shards]
            for side in range(self._timetable.tables)
        ]

    def write(self, folder: Path) -> None:
        self._repartition(self._home)
        writes = [
            self._cluster.submit(_write_shard, folder, side, self._home, shard, values, self._learning_rate)
            for side, table in enumerate(self._tables)
            for shard, values in enumerate(table)
        ]
        self._cluster.finish(writes)
        del writes  # they keep the old chain of tasks alive
        # Start a new chain from the files. Wait for it, since the caller may delete the folder.
        self.read(folder)
        self._wait_for_tables()

    def take(self, side: int, rows: np.ndarray) -> np.ndarray:
        table = self._tables[min(side, len(self._tables) - 1)]
        pieces = [
            self._cluster.submit(_rows_in_shard, table[shard], self._partition, shard, rows) for shard in self._shards
        ]
        return _assemble(self._cluster.client.gather(pieces)).astype(np.float32)

    def train(self, step: int, rates: RateCurve, advance: Advance) -> None:
        split = self._cluster.submit(PartsWithNoise.of, self._plan, self._ranking, self._timetable.parts, step)
        self._repartition(self._cluster.submit(_shard_partition, split, len(self._shards)))
        for sweep in self._timetable.sweeps_of(step):
            self._cluster.refresh_workers()
            self._submit_sweep(sweep, split, rates)
            self._wait_for_tables()
            advance(1 / self._timetable.sweeps)

    def _submit_sweep(self, sweep: int, split: Future, rates: RateCurve) -> None:
        """Submit the tasks that draw one sweep's pairs, and those that train on them."""
        cluster = self._cluster
        shards = len(self._shards)
        drawn = [
            cluster.submit(_draw, *feed, split, sweep, self._timetable.sweeps, shards, place=number / len(self._feeds))
            for number, feed in enumerate(self._feeds)
        ]
        # For each shard, what every feed drew for the sources in it.
        pairs_by_shard = list(zip(*(cluster.unpack(future, shards) for future in drawn), strict=True))
        common = self._plan, split, self._partition, sweep, rates
        context_side = len(self._tables) - 1
        for meeting in self._timetable.meetings(sweep, shards):
            # Two `(side, shard)`, or one where a shard of a single table meets itself.
            held = list(dict.fromkeys([(NODES, meeting.source), (context_side, meeting.context)]))
            values = [self._tables[side][shard] for side, shard in held]
            pairs = [future for side, shard in held if side == NODES for future in pairs_by_shard[shard]]
            trained = self._submit_at(meeting.source, _train, *common, meeting.source, meeting.blocks, pairs, values)
            for (side, shard), future in zip(held, cluster.unpack(trained, len(held)), strict=True):
                self._tables[side][shard] = future

    def _repartition(self, partition: Future) -> None:
        """Move every row to its shard in `partition`, one table at a time to spare the workers' memory."""
        for table in self._tables:
            table[:] = self._submit_moves(table, partition)
            self._cluster.finish(table)
        self._partition = partition

    def _submit_moves(self, table: list[Future], partition: Future) -> list[Future]:
        """Cut each shard into a piece for every new shard, and assemble those."""
        pieces = []  # by old shard and by new shard
        for old in self._shards:
            cut = self._cluster.submit(_cut_shard, table[old], self._partition, partition, old)
            pieces.append(self._cluster.unpack(cut, len(self._shards)))
        return [self._submit_at(new, _assemble, [pieces[old][new] for old in self._shards]) for new in self._shards]


# The rest runs on the workers.

# Some rows of a matrix: their positions in it, and their values.
_Piece: TypeAlias = tuple[np.ndarray, np.ndarray]


def _memory_limit(dask_worker: Any) -> int | None:
    return dask_worker.memory_manager.memory_limit


def _unpickle(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def _shard_partition(split: PartsWithNoise, shards: int) -> Partition:
    return split.partition.merged(shards)


def _uniform_shard(parts: list[tuple[int, Stream]], dim: int, half_width: float) -> np.ndarray:
    """Random rows. Each part has a size and a stream, so that the values do not depend on the number of shards."""
    values = []
    for size, stream in parts:
        table = PaddedMatrix(size, dim)
        table.fill_uniform(half_width, stream.generator())
        values.append(table.values)
    return np.concatenate(values)


def _read_shard(folder: Path, side: int, home: Partition, shard: int, dim: int, dtype: DTypeLike) -> np.ndarray:
    members = home.members[shard]
    return read_rows(folder, side, int(members[0]), np.empty((len(members), dim), dtype))


def _write_shard(folder: Path, side: int, home: Partition, shard: int, values: np.ndarray, rate: float) -> None:
    check_values(values, rate)
    write_rows(folder, side, int(home.members[shard][0]), values)


def _rows_in_shard(values: np.ndarray, partition: Partition, shard: int, rows: np.ndarray) -> _Piece:
    """Those of the table's `rows` that this shard holds."""
    positions = np.flatnonzero(partition.part_of[rows] == shard)
    return positions, values[partition.row_of[rows[positions]]]


def _cut_shard(values: np.ndarray, old: Partition, new: Partition, shard: int) -> list[_Piece]:
    """The piece of an old shard that goes to each new one."""
    return [_rows_in_shard(values, old, shard, members) for members in new.members]


def _assemble(pieces: list[_Piece]) -> np.ndarray:
    """The matrix that the pieces make up."""
    count = sum(len(positions) for positions, _ in pieces)
    matrix = np.empty((count, pieces[0][1].shape[1]), pieces[0][1].dtype)
    for positions, values in pieces:
        matrix[positions] = values
    return matrix


def _draw(
    sampler: Sampler,
    stream: Stream,
    number: int,
    slices: int,
    split: PartsWithNoise,
    sweep: int,
    sweeps: int,
    shards: int,
) -> list[dict[Block, np.ndarray]]:
    """Draw a feed's pairs for one sweep. Returns for each shard the blocks whose sources it holds."""
    sweep_batches = nth_slice(batch_numbers(sampler), sweep, sweeps)
    buckets = split.buckets(sampler, nth_slice(sweep_batches, number, slices), stream)
    parts = range(buckets.parts)
    return [
        {
            Block(source, context): buckets.block(source, context)
            for source in nth_slice(parts, shard, shards)
            for context in parts
        }
        for shard in range(shards)
    ]


def _train(
    plan: TrainingPlan[NegativeSampling],
    split: PartsWithNoise,
    shards: Partition,
    sweep: int,
    rates: RateCurve,
    first_shard: int,
    blocks: list[tuple[Block, float]],
    drawn: list[dict[Block, np.ndarray]],
    values: list[np.ndarray],
) -> list[np.ndarray]:
    """Train the blocks of one meeting on copies of its one or two shards, `values`, and return the copies."""
    tables = [PaddedMatrix.of(shard) for shard in values]
    parts_per_shard = len(split.noise) // len(shards.members)
    for block, done in blocks:
        # With one table, two shards train their blocks in both directions.
        is_forward = block.source // parts_per_shard == first_shard
        model = EmbeddingModel(tables[0], tables[-1]) if is_forward else EmbeddingModel(tables[-1], tables[0])
        pairs = np.concatenate([by_block[block] for by_block in drawn if block in by_block])
        negatives = split.negatives(plan, sweep, block, pairs)
        plan.learner.train_against(model, shards.row_of.take(pairs), shards.row_of.take(negatives), rates.rate(done))
    return [table.release() for table in tables]
