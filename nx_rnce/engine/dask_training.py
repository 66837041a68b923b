"""Training on a Dask DataFrame of edges. No process holds all the edges, nor with `output` a whole table."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.options.declarations import Options
from nx_rnce._core.runtime.extras import import_extra
from nx_rnce.engine.dataset import Dataset
from nx_rnce.engine.job import fill_blanks
from nx_rnce.engine.sampling.edges import EdgeSampler
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.sampling.visits import Visits, visit_sizes
from nx_rnce.engine.schedules.checkpoint import read_rows
from nx_rnce.engine.schedules.cluster import ClusterBlocks, Feed
from nx_rnce.engine.schedules.monitor import PROBE_PAIRS, Monitor, probe_pairs
from nx_rnce.engine.schedules.timetable import Timetable
from nx_rnce.engine.training.model import CONTEXTS, NODES
from nx_rnce.engine.training.negative_sampling import NegativeSampling
from nx_rnce.engine.training_job import Training
from nx_rnce.graph.measures import out_strength
from nx_rnce.io.from_dask import DaskEdges, Shard, scan_edges
from nx_rnce.vectors.tables import parquet_names, vector_table

_FLOATS_PER_FILE = 1 << 23

# Reads the final vectors and context rows of consecutive nodes. It takes what `StoredModel.read` takes.
ResultReader = Callable[[int, np.ndarray], tuple[np.ndarray, np.ndarray | None]]


def prepare_frame(frame: Any, options: Options) -> tuple[DaskEdges, Dataset]:
    """Find the nodes of a DataFrame and their strengths, on the cluster."""
    edges = scan_edges(frame, options, options.client)
    contents = edges.out_strength, edges.strength, edges.fingerprints
    schema = edges.reader.options.schema
    data = Dataset(
        edges.nodes, edges.isolated, 0, schema.directed, contents, node_types=edges.node_types, schema=schema
    )
    return edges, data


def output_folder(options: Options) -> Path | None:
    """The folder that the option `output` names, or an error if it cannot be written."""
    if options.output is None:
        return None
    output = Path(options.output).resolve()
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise FileExistsError(f"{output} is already in use. Name a new or an empty folder as output.")
    if not all([output.parent.is_dir(), *options.client.run(Path.is_dir, output.parent).values()]):
        raise FileNotFoundError(
            f"Cannot write {output}: this machine and every worker must have the folder {output.parent}."
        )
    return output


class _PartitionSampler:
    """Draws edges from one partition of the DataFrame, as rows of the whole graph."""

    def __init__(self, shard: Shard, samples: int, streak: int, parts: int) -> None:
        graph, self._rows = shard
        self._sampler = EdgeSampler(graph, Visits(out_strength(graph), visit_sizes(graph, streak, parts), samples))
        self.budget = self._sampler.budget

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        return self._rows.take(self._sampler.draw(batch, stream))


class StoredModel(NamedTuple):
    """A trained model, in the folder of its last snapshot."""

    folder: Path
    tables: int
    dim: int

    def read(self, first: int, sinks: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """As `nce.release`, for the nodes from row `first` on. `sinks` has a flag for each node to read."""
        vectors = read_rows(self.folder, NODES, first, np.empty((len(sinks), self.dim), np.float32))
        if self.tables == 1:
            return vectors, None
        context = read_rows(self.folder, CONTEXTS, first, np.empty_like(vectors))
        vectors[sinks] = context[sinks]
        return vectors, context


def fit_edges(
    job: Training,
    edges: DaskEdges,
    learner: NegativeSampling,
    *,
    tables: int,
    dim: int,
    streak: int,
    parts: int,
    share: float,
) -> StoredModel:
    """Train one model from a random start, on edges drawn by weight. `streak` and `parts` are for `visit_sizes`."""
    cluster = job.cluster
    samples = job.options.samples
    plan, snapshots = job.plan_next_model(learner)
    assert snapshots is not None  # a cluster always has them
    feeds, probes = [], []
    for number, (task, weight_share) in enumerate(edges.shards(cluster.publish(edges.index))):
        shard = cluster.client.compute(task)
        sampler = cluster.submit(_PartitionSampler, shard, round(weight_share * samples), streak, parts)
        stream = plan.stream.child("shard", number)
        feeds.append(Feed(sampler, stream))
        probes.append(cluster.submit(probe_pairs, sampler, stream, int(weight_share * PROBE_PAIRS) + 1))
    timetable = Timetable.of(len(job.data.nodes), samples, job.parts, tables)
    schedule = ClusterBlocks(cluster, plan, feeds, timetable, dim)
    if snapshots.latest() is None:
        schedule.start_at_random(0.5 / dim)
    monitor = Monitor(plan, np.concatenate(cluster.client.gather(probes)))
    job.run_schedule(plan, schedule, monitor, snapshots, share)
    return StoredModel(snapshots.folder(), tables, dim)


def write_parquet(job: Training, edges: DaskEdges, read_result: ResultReader, output: Path) -> Any:
    """Have the workers write the vectors to the folder `output`, and return a Dask DataFrame of it."""
    job.untrained()  # for its warning
    cluster = job.cluster
    with tempfile.TemporaryDirectory(prefix=f".{output.name}-", dir=output.parent) as scratch:
        folder = Path(scratch, output.name)
        folder.mkdir()
        nodes = cluster.publish((_key_columns(edges), edges.out_strength == 0, edges.isolated))
        writes = [
            cluster.submit(_write_file, folder / f"part-{rows.start:012}.parquet", rows, read_result, nodes, job.stream)
            for rows in row_slices(len(edges.nodes), job.options.dim, _FLOATS_PER_FILE)
        ]
        cluster.finish(writes)
        folder.replace(output)
    return import_extra("dask.dataframe", "dask", "A Dask DataFrame").read_parquet(output)


def _key_columns(edges: DaskEdges) -> pd.DataFrame:
    """The columns that name the nodes in the Parquet files."""
    if edges.sides is not None:
        sides, ids = map(list, zip(*edges.nodes, strict=True))
        return parquet_names({"type": sides, "id": ids})
    if len(edges.index) == 2:
        return parquet_names({"node": edges.nodes})
    return pd.DataFrame({"node": edges.index[0]})


def _write_file(
    path: Path,
    rows: slice,
    read_result: ResultReader,
    nodes: tuple[pd.DataFrame, np.ndarray, np.ndarray],
    stream: Stream,
) -> None:
    keys, sinks, isolated = nodes
    vectors, _ = read_result(rows.start, sinks[rows])
    fill_blanks(vectors, isolated[rows], stream.child(rows.start))
    vector_table(keys[rows], vectors).to_parquet(path, index=False)
