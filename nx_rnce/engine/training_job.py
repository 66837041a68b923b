"""A job that trains: it chooses the schedule, keeps the checkpoint, and fits models."""

import dataclasses
import hashlib
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nx_rnce._core.linalg.padded import table_bytes
from nx_rnce._core.options.checks import refuse_unused
from nx_rnce._core.options.declarations import Options
from nx_rnce.engine.dataset import Dataset
from nx_rnce.engine.job import Job
from nx_rnce.engine.sampling.sampler import Sampler
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.schedules.blocks import Blocks, timetable_for
from nx_rnce.engine.schedules.checkpoint import Checkpoint, Snapshots
from nx_rnce.engine.schedules.cluster import Cluster, ClusterBlocks, Feed
from nx_rnce.engine.schedules.hogwild import Hogwild
from nx_rnce.engine.schedules.learning_rate import EarlyStopping
from nx_rnce.engine.schedules.loop import Schedule, train_to_end
from nx_rnce.engine.schedules.monitor import PROBE_PAIRS, STOPPING_PROBE_PAIRS, Monitor, probe_pairs
from nx_rnce.engine.schedules.plan import TrainingPlan
from nx_rnce.engine.schedules.synchronous import Synchronous
from nx_rnce.engine.schedules.timetable import default_parts
from nx_rnce.engine.training.model import EmbeddingModel, Learner
from nx_rnce.engine.training.query_softmax import QuerySoftmax

# Seconds between a cluster's temporary snapshots: the most training that a lost worker can cost.
_CLUSTER_SNAPSHOT_PAUSE = 20.0
# In float16, the steps of a lower learning rate would be rounded away.
_MIN_COMPACT_RATE = 0.02
# These do not change the result, so they may differ when a run resumes.
_FREE_TO_CHANGE = "workers", "checkpoint", "client"


def _with_schedule(options: Options, data: Dataset) -> Options:
    """Fill in `schedule` and `parts`. A seed, a cluster or a number of parts selects blocks."""
    wants_blocks = any(value is not None for value in (options.seed, options.client, options.parts))
    schedule = options.schedule or ("blocks" if wants_blocks else "hogwild")
    if schedule == "hogwild" or options.hierarchical:
        reason = "with hierarchical softmax" if options.hierarchical else "with schedule='hogwild'"
        refuse_unused(reason, parts=options.parts, client=options.client)
        # Every pair of hierarchical softmax changes the tree's root, so it is reproducible only on one thread.
        return dataclasses.replace(options, schedule="hogwild", workers=1 if schedule == "blocks" else options.workers)
    parts = options.parts or default_parts(data.active)
    if 2 * parts > data.active:
        raise ValueError(f"parts={options.parts} is too many for {data.active:,} nodes with edges. Lower it.")
    return options.with_defaults(Options(schedule=schedule, parts=parts))


class Training(Job):
    """A job that fits one or more models.

    Attributes
    ----------
    parts : into how many parts the schedule splits the nodes
    budget_used : the share of its sampler's budget that the latest model was trained on
    """

    def __init__(self, data: Dataset, given: Options, *defaults: Options) -> None:
        super().__init__(data, _with_schedule(given, data), *defaults)
        self.parts = self.options.parts or 1
        self.budget_used = 1.0
        self._models_planned = 0
        self._user_checkpoint = None if given.checkpoint is None else Checkpoint(given.checkpoint)
        if self._user_checkpoint and self._user_checkpoint.index and given.seed is None:
            # A run without a seed resumes with the random numbers that it began with.
            self.stream = Stream(np.uint64(self._user_checkpoint.index["key"]))

    @cached_property
    def is_compact(self) -> bool:
        """Whether float16 tables pay, and are precise enough. The paper's Algorithm 1 keeps to float32."""
        options = self.options
        return options.group_size > 1 and options.learning_rate >= _MIN_COMPACT_RATE and self.data.order is not None

    @cached_property
    def cluster(self) -> Cluster:
        """The client's cluster, with a shared folder that is deleted when the job ends."""
        parent = self._user_checkpoint.folder if self._user_checkpoint else None
        scratch = tempfile.TemporaryDirectory(prefix="nx_rnce-", dir=parent, ignore_cleanup_errors=True)
        return Cluster(self.options.client, Path(self.enter_context(scratch)))

    @cached_property
    def _checkpoint(self) -> Checkpoint | None:
        """The user's checkpoint, or a temporary one for a cluster."""
        if self._user_checkpoint is None and self.options.client is None:
            return None
        checkpoint = self._user_checkpoint or Checkpoint(self.cluster.folder)
        settings = {name: value for name, value in self.settings().items() if name not in _FREE_TO_CHANGE}
        settings["init"] = _init_fingerprint(self.options.init)
        checkpoint.claim(self.data.digest(), settings, self.options.call.chosen, int(self.stream.key))
        return checkpoint

    def fit(
        self,
        model: EmbeddingModel,
        sampler: Sampler,
        learner: Learner,
        decays: bool = True,
        share: float = 1.0,
        early_stopping: EarlyStopping | None = None,
    ) -> None:
        """Train `model` in place. Of several models, each has its `share` of the progress bar and of the curves."""
        plan, snapshots = self.plan_next_model(learner, decays, early_stopping)
        probe_count = STOPPING_PROBE_PAIRS if early_stopping else PROBE_PAIRS
        monitor = Monitor(plan, probe_pairs(sampler, plan.stream, probe_count))
        local = self._local_schedule(plan, sampler, model)
        if snapshots is None or self.options.client is None:
            self.run_schedule(plan, local, monitor, snapshots, share)
            local.check()
            return
        # The tables travel to the cluster and back as snapshots.
        if snapshots.latest() is None:
            monitor.record(model)
            snapshots.take(0, monitor.curves, local)
        self.run_schedule(plan, self._cluster_schedule(plan, sampler, model), monitor, snapshots, share)
        local.read(snapshots.folder())

    def plan_next_model(
        self, learner: Any, decays: bool = True, early_stopping: EarlyStopping | None = None
    ) -> tuple[TrainingPlan, Snapshots | None]:
        """The plan of the job's next model, and where its snapshots go."""
        number = self._models_planned
        self._models_planned += 1
        plan = TrainingPlan(
            learner, self.options.learning_rate, self.stream.child("fit", number), decays, early_stopping
        )
        if self._checkpoint is None:
            return plan, None
        if self._user_checkpoint:
            return plan, Snapshots(self._checkpoint, number)
        return plan, Snapshots(self._checkpoint, number, _CLUSTER_SNAPSHOT_PAUSE)

    def run_schedule(
        self, plan: TrainingPlan, schedule: Schedule, monitor: Monitor, snapshots: Snapshots | None, share: float
    ) -> None:
        """Train one model to the end, and add its `share` to the job's progress and curves."""
        curves, self.budget_used = train_to_end(
            plan, schedule, monitor, snapshots, lambda done: self.progress.advance(share * done)
        )
        for name, curve in curves.items():
            self.curves[name] = (share * np.array(curve) + self.curves.get(name, 0)).tolist()

    def _local_schedule(
        self, plan: TrainingPlan, sampler: Sampler, model: EmbeddingModel
    ) -> Synchronous | Blocks | Hogwild:
        if isinstance(plan.learner, QuerySoftmax):
            return Synchronous(plan, sampler, model, self.pool, self.parts)
        if self.options.schedule == "blocks":
            return Blocks(plan, sampler, model, self.pool, self.parts)
        return Hogwild(plan, sampler, model, self.pool)

    def _cluster_schedule(self, plan: TrainingPlan, sampler: Sampler, model: EmbeddingModel) -> ClusterBlocks:
        published = self.cluster.publish(sampler)
        timetable = timetable_for(plan, sampler, model, self.parts)
        nodes, dim = model.nodes.values.shape
        shards = self.cluster.shards_for(timetable, table_bytes(nodes, dim))
        feeds = [Feed(published, plan.stream, number, shards) for number in range(shards)]
        return ClusterBlocks(self.cluster, plan, feeds, timetable, dim, model.nodes.values.dtype)


def _init_fingerprint(init: Any) -> str:
    """The option `init` as short text, by which a checkpoint recognizes it."""
    if isinstance(init, str):
        return init
    if isinstance(init, np.ndarray):
        vectors = init
    elif hasattr(init, "vectors"):
        vectors = init.vectors
    else:
        vectors = np.array(list(init.values()))
    return "vectors " + hashlib.sha256(np.ascontiguousarray(vectors).data).hexdigest()[:12]
