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
from nx_rnce.engine.schedules.loop import Schedule, train_to_end
from nx_rnce.engine.schedules.monitor import DECIDING_PAIRS, PROBE_PAIRS, Monitor, probe_pairs
from nx_rnce.engine.schedules.pace import Patience
from nx_rnce.engine.schedules.plan import Plan
from nx_rnce.engine.schedules.synchronous import Synchronous
from nx_rnce.engine.schedules.timetable import default_parts
from nx_rnce.engine.training.model import Learner, Model
from nx_rnce.engine.training.query_softmax import QuerySoftmax

# Seconds of training that a cluster may have to repeat, where the user has asked for no checkpoint.
_CLUSTER_PAUSE = 20.0
# These change nothing in what is trained, so they may differ when a run resumes.
_FREE_TO_CHANGE = "workers", "checkpoint", "client"


def _with_schedule(options: Options, data: Dataset) -> Options:
    repeatable = any(value is not None for value in (options.seed, options.client, options.parts))
    schedule = options.schedule or ("blocks" if repeatable else "hogwild")
    if schedule == "hogwild" or options.hierarchical:
        reason = "with hierarchical softmax" if options.hierarchical else "with schedule='hogwild'"
        refuse_unused(reason, parts=options.parts, client=options.client)
        # Every pair of hierarchical softmax changes the tree's root, so it repeats only on one thread.
        return dataclasses.replace(options, schedule="hogwild", workers=1 if schedule == "blocks" else options.workers)
    parts = default_parts(data.active)
    if 2 * (options.parts or parts) > data.active:
        raise ValueError(f"parts={options.parts} is too many for {data.active:,} nodes with edges. Lower it.")
    return options.with_defaults(Options(schedule=schedule, parts=parts))


class Training(Job):
    """A job that fits one or more models."""

    def __init__(self, data: Dataset, given: Options, *defaults: Options) -> None:
        super().__init__(data, _with_schedule(given, data), *defaults)
        self.parts, self._fits = self.options.parts or 1, 0
        self.budget_used = 1.0  # the share that the latest model took
        self._kept = None if given.checkpoint is None else Checkpoint(given.checkpoint)
        if self._kept and self._kept.index and given.seed is None:
            self.stream = Stream(np.uint64(self._kept.index["key"]))

    @cached_property
    def cluster(self) -> Cluster:
        within = self._kept.folder if self._kept else None
        scratch = tempfile.TemporaryDirectory(prefix="nx_rnce-", dir=within, ignore_cleanup_errors=True)
        return Cluster(self.options.client, Path(self.enter_context(scratch)))

    @cached_property
    def _checkpoint(self) -> Checkpoint | None:
        """The user's, or a temporary one for a cluster."""
        checkpoint = self._kept or (None if self.options.client is None else Checkpoint(self.cluster.folder))
        if checkpoint:
            settings = {name: value for name, value in self.settings().items() if name not in _FREE_TO_CHANGE}
            settings["init"] = _name_of(self.options.init)
            checkpoint.claim(self.data.digest(), settings, self.options.call.chosen, int(self.stream.key))
        return checkpoint

    def plan(
        self, learner: Any, decays: bool = True, patience: Patience | None = None
    ) -> tuple[Plan, Snapshots | None]:
        """The plan of the job's next model, and where its snapshots go."""
        fit, self._fits = self._fits, self._fits + 1
        plan = Plan(learner, self.options.learning_rate, self.stream.child("fit", fit), decays, patience)
        if self._checkpoint is None:
            return plan, None
        return plan, Snapshots(self._checkpoint, fit, *([] if self._kept else [_CLUSTER_PAUSE]))

    def follow(
        self, plan: Plan, schedule: Schedule, monitor: Monitor, snapshots: Snapshots | None, share: float
    ) -> None:
        """Train by a schedule. Of several models, each has its `share` of the progress bar and of the curves."""
        curves, self.budget_used = train_to_end(
            plan, schedule, monitor, snapshots, lambda done: self.progress.advance(share * done)
        )
        for name, curve in curves.items():
            self.curves[name] = (share * np.array(curve) + self.curves.get(name, 0)).tolist()

    def fit(
        self,
        model: Model,
        sampler: Sampler,
        learner: Learner,
        decays: bool = True,
        share: float = 1.0,
        patience: Patience | None = None,
    ) -> None:
        """Train `model` in place. With `patience`, only for as long as it makes progress."""
        plan, snapshots = self.plan(learner, decays, patience)
        monitor = Monitor(plan, probe_pairs(sampler, plan.stream, DECIDING_PAIRS if plan.patience else PROBE_PAIRS))
        shared = plan, sampler, model, self.pool
        local: Synchronous | Blocks | Hogwild
        if isinstance(learner, QuerySoftmax):
            local = Synchronous(*shared, self.parts)
        else:
            local = Blocks(*shared, self.parts) if self.options.schedule == "blocks" else Hogwild(*shared)
        if snapshots is None or self.options.client is None:
            self.follow(plan, local, monitor, snapshots, share)
            local.check()
            return
        if snapshots.latest() is None:
            monitor.record(model)
            snapshots.take(0, monitor.curves, local)
        published = self.cluster.publish(sampler)
        timetable, (nodes, dim) = timetable_for(plan, sampler, model, self.parts), model.nodes.values.shape
        count = self.cluster.shards_for(timetable, table_bytes(nodes, dim))
        feeds = [Feed(published, plan.stream, index, count) for index in range(count)]
        self.follow(plan, ClusterBlocks(self.cluster, plan, feeds, timetable, dim), monitor, snapshots, share)
        local.read(snapshots.folder())


def _name_of(init: Any) -> str:
    if isinstance(init, str):
        return init
    vectors = getattr(init, "vectors", init if isinstance(init, np.ndarray) else None)
    vectors = list(init.values()) if vectors is None else vectors
    return "vectors " + hashlib.sha256(np.ascontiguousarray(vectors).data).hexdigest()[:12]
