"""LINE on a Dask DataFrame of edges. No process holds all the edges, nor with `output` a whole table."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.options.declarations import Options
from nx_rnce._core.runtime.extras import import_extra
from nx_rnce.engine.dataset import Dataset
from nx_rnce.engine.job import fill_blanks
from nx_rnce.engine.nce import NOISE_POWER, negative_sampling
from nx_rnce.engine.sampling.edges import EdgeSampler
from nx_rnce.engine.sampling.sources import Visits, visit_sizes
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.schedules.checkpoint import read_rows
from nx_rnce.engine.schedules.cluster import ClusterBlocks, Feed
from nx_rnce.engine.schedules.monitor import PROBE_PAIRS, Monitor, probe_pairs
from nx_rnce.engine.schedules.timetable import Timetable
from nx_rnce.engine.training_job import Training
from nx_rnce.graph.measures import out_strength
from nx_rnce.io.from_dask import DaskEdges, Shard, scan_edges
from nx_rnce.methods.line_training import Order, line_defaults, line_models, side_by_side
from nx_rnce.vectors.tables import parquet_names, vector_table

_FLOATS_A_FILE = 1 << 23


class _ShardSampler:
    """One partition's edges, as rows of the whole graph."""

    def __init__(self, shard: Shard, samples: int, streak: int, parts: int) -> None:
        graph, self._rows = shard
        sizes = visit_sizes(graph, streak, parts if streak > 1 else 1)
        self._sampler = EdgeSampler(graph, Visits(out_strength(graph), sizes, samples))
        self.budget = self._sampler.budget

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        return self._rows.take(self._sampler.draw(batch, stream))


def train_line_on_dask(frame: Any, given: Options, orders: tuple[int, ...]) -> Any:
    """NodeVectors; or with the option `output`, a Dask DataFrame of the folder."""
    output = _check(given)
    edges = scan_edges(frame, given, given.client)
    data = Dataset(
        edges.nodes,
        edges.isolated,
        0,
        bool(edges.reader.options.directed),
        (edges.out_strength, edges.strength, edges.fingerprints),
    )
    joined = len(orders) == 2
    with Training(data, given, line_defaults(given, orders, data.active, edges.entries, "random")) as job:
        if output is None:
            job.require_tables(3.5 if joined else 2)
        models = line_models(job.options, orders, data.active, edges.entries)
        snapshots = [(order, _fit(job, edges, order, 1 / len(models))) for order in models]
        if output is None:
            return job.result(*_final_rows(joined, snapshots, 0, edges.out_strength == 0))
        job.untrained()
        _write_folder(job, edges, joined, snapshots, output)
    return import_extra("dask.dataframe", "dask", "A Dask DataFrame").read_parquet(output)


def _check(options: Options) -> Path | None:
    if options.rns or not (options.init is None or (isinstance(options.init, str) and options.init == "random")):
        raise ValueError(
            "rns, and any init but 'random', need the whole graph in one place. Pass the DataFrame's compute()."
        )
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


def _fit(job: Training, edges: DaskEdges, order: Order, share: float) -> Path:
    """Train one model, and return the folder of its last snapshot."""
    cluster = job.cluster
    plan, snapshots = job.plan(negative_sampling(job, order.objective, edges.strength**NOISE_POWER))
    assert snapshots is not None  # a cluster always has them
    samples, known = job.options.samples, cluster.publish(edges.index)
    feeds, probes = [], []
    for number, (task, portion) in enumerate(edges.shards(known)):
        sampler = cluster.submit(
            _ShardSampler, cluster.client.compute(task), round(portion * samples), order.streak, job.parts
        )
        feeds.append(Feed(sampler, plan.stream.child("shard", number)))
        probes.append(cluster.submit(probe_pairs, sampler, feeds[-1].stream, int(portion * PROBE_PAIRS) + 1))
    dim = order.columns.stop - order.columns.start
    schedule = ClusterBlocks(
        cluster, plan, feeds, Timetable.of(len(job.data.nodes), samples, job.parts, order.tables), dim
    )
    if snapshots.latest() is None:
        schedule.start_at_random(0.5 / dim)
    job.follow(plan, schedule, Monitor(plan, np.concatenate(cluster.client.gather(probes))), snapshots, share)
    return snapshots.folder()


def _final_rows(
    joined: bool, snapshots: list[tuple[Order, Path]], first: int, sinks: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """The vectors and context rows of as many nodes from `first` on as `sinks` has flags."""
    halves: list[tuple[np.ndarray, np.ndarray | None]] = []
    for order, folder in snapshots:
        shape = len(sinks), order.columns.stop - order.columns.start
        tables = [read_rows(folder, side, first, np.empty(shape, np.float32)) for side in range(order.tables)]
        tables[0][sinks] = tables[-1][sinks]
        halves.append((tables[0], tables[1] if order.tables == 2 else None))
    return side_by_side(halves) if joined else halves[0]


def _write_folder(
    job: Training, edges: DaskEdges, joined: bool, snapshots: list[tuple[Order, Path]], output: Path
) -> None:
    cluster = job.cluster
    with tempfile.TemporaryDirectory(prefix=f".{output.name}-", dir=output.parent) as scratch:
        folder = Path(scratch, output.name)
        folder.mkdir()
        nodes = cluster.publish((_names(edges), edges.out_strength == 0, edges.isolated))
        stretches = row_slices(len(edges.nodes), job.options.dim, _FLOATS_A_FILE)
        shared = joined, snapshots, nodes, job.stream
        files = {folder / f"part-{rows.start:012}.parquet": rows for rows in stretches}
        cluster.finish([cluster.submit(_write_file, path, rows, *shared) for path, rows in files.items()])
        folder.replace(output)


def _names(edges: DaskEdges) -> pd.DataFrame:
    if edges.sides is None:
        return parquet_names({"node": edges.nodes}) if len(edges.index) == 2 else pd.DataFrame({"node": edges.index[0]})
    sides, ids = map(list, zip(*edges.nodes, strict=True))
    return parquet_names({"type": sides, "id": ids})


def _write_file(
    path: Path,
    rows: slice,
    joined: bool,
    snapshots: list[tuple[Order, Path]],
    nodes: tuple[pd.DataFrame, np.ndarray, np.ndarray],
    stream: Stream,
) -> None:
    keys, sinks, isolated = (each[rows] for each in nodes)
    vectors = _final_rows(joined, snapshots, rows.start, sinks)[0]
    fill_blanks(vectors, isolated, stream.child(rows.start))
    vector_table(keys, vectors).to_parquet(path, index=False)
