"""The list of the tasks that the option `horizon` chooses from."""

from dataclasses import asdict
from typing import Any

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.links.tasks.missing_edges import MissingEdges
from nx_rnce.links.tasks.next_event import NextEvent
from nx_rnce.links.tasks.period import DefaultPeriod, Period
from nx_rnce.links.tasks.task import LinkTask

# The first that accepts the horizon is taken. Period comes last, since it refuses all that is no duration.
TASKS: list[type[LinkTask]] = [MissingEdges, NextEvent, DefaultPeriod, Period]


def task_for(horizon: Any, graph: CSRGraph) -> LinkTask:
    tasks = (task_class.from_horizon(horizon, graph) for task_class in TASKS)
    return next(task for task in tasks if task is not None)


def task_as_plain(task: LinkTask) -> dict[str, Any]:
    return {"name": task.name, "fields": asdict(task)}


def task_from_plain(plain: dict[str, Any]) -> LinkTask:
    classes = {task_class.name: task_class for task_class in TASKS}
    return classes[plain["name"]](**plain["fields"])
