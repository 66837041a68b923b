"""Chooses a job's schedule, and trains its models on it."""

import hashlib
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nx_rnce.methods.job import Job
from nx_rnce.runtime.threads import Crew
from nx_rnce.sampling.sampler import Sampler
from nx_rnce.schedules.blocks import Blocks, timetable_for
from nx_rnce.schedules.checkpoint import Checkpoint, Snapshots
from nx_rnce.schedules.cluster import Cluster, ClusterBlocks, Feed
from nx_rnce.schedules.hogwild import Hogwild
from nx_rnce.schedules.monitor import Monitor, probe_pairs
from nx_rnce.schedules.plan import Plan
from nx_rnce.schedules.run import Schedule, run
from nx_rnce.schedules.timetable import default_parts
from nx_rnce.training.model import Model
from nx_rnce.training.tables import table_bytes
from nx_rnce.training.updates import Update

# A cluster copies two parts for each block, so it wants few, as long as they fit a worker.
_CLUSTER_PART_BYTES, _FEWEST_CLUSTER_PARTS = 1 << 27, 4
# Seconds of training that a cluster may have to repeat, where the user has asked for no checkpoint.
_CLUSTER_PAUSE = 20.0
# These change nothing in what is trained.
_NOT_SETTINGS = "workers", "checkpoint", "client", "output", "weight"


class Fitter:
    """Settles `schedule` and `parts`. Hierarchical softmax is not `in_blocks`: its pairs share the tree."""

    def __init__(self, job: Job, in_blocks: bool = True) -> None:
        self.job, self._fits = job, 0
        options = job.options
        repeatable = any(options[name] is not None for name in ("seed", "client", "parts"))
        self._blocks = job.settle("schedule", "blocks" if repeatable else "hogwild") == "blocks"
        self._crew, self.parts = job.crew, 1
        if not (self._blocks and in_blocks):
            for name in "parts", "client":
                job.refuse(name, "with schedule='hogwild'" if in_blocks else "with hierarchical softmax")
            if self._blocks:
                self._blocks, self._crew = False, job.enter_context(Crew(1))
                options.update(schedule="hogwild", workers=1)
            return
        self.parts = job.settle("parts", self._default_parts())
        if 2 * self.parts > job.active:
            raise ValueError(f"parts={self.parts} is too many for {job.active:,} nodes with edges. Lower it.")

    def _default_parts(self) -> int:
        parts = default_parts(self.job.active)
        if self.job.options["client"] is None:
            return parts
        needed = -(-table_bytes(len(self.job.nodes), self.job.dim) // _CLUSTER_PART_BYTES)
        return min(parts, max(needed, _FEWEST_CLUSTER_PARTS))

    @cached_property
    def cluster(self) -> Cluster:
        within = self.job.checkpoint.folder if self.job.checkpoint else None
        scratch = tempfile.TemporaryDirectory(prefix="nx_rnce-", dir=within, ignore_cleanup_errors=True)
        return Cluster(self.job.options["client"], Path(self.job.enter_context(scratch)))

    @cached_property
    def _checkpoint(self) -> Checkpoint | None:
        job = self.job
        checkpoint = job.checkpoint or (None if job.options["client"] is None else Checkpoint(self.cluster.folder))
        if checkpoint:
            settings = {name: value for name, value in job.settings().items() if name not in _NOT_SETTINGS}
            checkpoint.claim(job.digest(), settings | {"init": _name_of(job.options["init"])}, int(job.stream.key))
        return checkpoint

    def plan(self, update: Any, decays: bool = True) -> tuple[Plan, Snapshots | None]:
        """The plan of the job's next model, and where its snapshots go."""
        job, fit = self.job, self._fits
        self._fits += 1
        plan = Plan(update, job.options["learning_rate"], job.stream.child("fit", fit), decays)
        if self._checkpoint is None:
            return plan, None
        return plan, Snapshots(self._checkpoint, fit, *([] if job.checkpoint else [_CLUSTER_PAUSE]))

    def run(self, schedule: Schedule, monitor: Monitor, snapshots: Snapshots | None, share: float) -> None:
        """A job that trains several models gives each its `share` of the progress bar and the curves."""
        curves = run(schedule, monitor, snapshots, lambda done: self.job.progress.advance(share * done))
        for name, curve in curves.items():
            self.job.findings[name] = (share * np.array(curve) + self.job.findings.get(name, 0)).tolist()

    def fit(self, model: Model, sampler: Sampler, update: Update, decays: bool = True, share: float = 1.0) -> None:
        """Train `model` in place."""
        plan, snapshots = self.plan(update, decays)
        monitor = Monitor(plan, probe_pairs(sampler, plan.stream))
        shared = plan, sampler, model, self._crew
        local = Blocks(*shared, self.parts) if self._blocks else Hogwild(*shared)
        if snapshots is None or self.job.options["client"] is None:
            self.run(local, monitor, snapshots, share)
            local.check()
            return
        if snapshots.latest() is None:
            monitor.record(model)
            snapshots.take(0, monitor.curves, local)
        published = self.cluster.publish(sampler)
        feeds = [Feed(published, plan.stream, index, self.parts) for index in range(self.parts)]
        timetable, dim = timetable_for(sampler, model, self.parts), model.nodes.values.shape[1]
        self.run(ClusterBlocks(self.cluster, plan, feeds, timetable, dim), monitor, snapshots, share)
        local.read(snapshots.folder())


def _name_of(init: Any) -> str:
    if isinstance(init, str):
        return init
    vectors = getattr(init, "vectors", init if isinstance(init, np.ndarray) else None)
    vectors = list(init.values()) if vectors is None else vectors
    return "vectors " + hashlib.sha256(np.ascontiguousarray(vectors).data).hexdigest()[:12]
