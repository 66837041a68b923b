"""All that a fitted predictor knows, and its form as plain values, arrays and public classes."""

from typing import Any, NamedTuple

import numpy as np

from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.validation import validated
from nx_rnce.links.clock import TimeScale
from nx_rnce.links.migrations import migrated
from nx_rnce.links.model import LinkModel
from nx_rnce.links.snapshot import Conventions, Snapshot
from nx_rnce.links.tasks.catalogue import task_as_plain, task_from_plain
from nx_rnce.links.tasks.task import LinkTask
from nx_rnce.links.workspace import Workspace

FORMAT = 3


class PredictorState(NamedTuple):
    task: LinkTask
    snapshot: Snapshot
    workspace: Workspace
    models: list[LinkModel]  # the first for an edge of any relation, and then those for single relations

    def as_plain(self) -> dict[str, Any]:
        """All that cannot be computed again."""
        conventions = self.snapshot.conventions._asdict()
        time_scale = conventions.pop("time_scale")
        return {
            "format": FORMAT,
            "task": task_as_plain(self.task),
            "graph": self.snapshot.graph,
            "features": self.snapshot.features,
            "conventions": conventions,
            "time_scale": time_scale and time_scale._asdict(),
            "vectors": self.workspace.embedding,
            "learnt": self.workspace.learnt,
            "key": int(self.workspace.stream.key),
            "workers": self.workspace.workers,
            "models": [model.as_plain() for model in self.models],
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "PredictorState":
        """From this format or an earlier one."""
        plain = migrated(plain | {"graph": validated(plain["graph"])})
        time_scale = plain["time_scale"] and TimeScale(**plain["time_scale"])
        conventions = Conventions(**plain["conventions"], time_scale=time_scale)
        stream = Stream(np.uint64(plain["key"]))
        return cls(
            task_from_plain(plain["task"]),
            Snapshot(plain["graph"], conventions, plain["features"]),
            Workspace(stream, plain["workers"], learnt=plain["learnt"], embedding=plain["vectors"]),
            [LinkModel.from_plain(model) for model in plain["models"]],
        )
