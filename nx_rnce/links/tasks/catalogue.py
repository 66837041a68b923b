"""The list of the tasks that the option `horizon` chooses from."""

from dataclasses import asdict
from typing import Any

from nx_rnce.links.tasks.missing_edges import MissingEdges
from nx_rnce.links.tasks.next_event import NextEvent
from nx_rnce.links.tasks.period import DefaultPeriod, Period
from nx_rnce.links.tasks.task import LinkTask

# The first that accepts the horizon is taken. Period comes last, since it accepts any, and then checks it.
TASKS: list[type[LinkTask]] = [MissingEdges, NextEvent, DefaultPeriod, Period]


def task_class_for(horizon: Any, has_times: bool) -> type[LinkTask]:
    return next(task_class for task_class in TASKS if task_class.accepts(horizon, has_times))


def task_as_plain(task: LinkTask) -> dict[str, Any]:
    return {"name": task.name, "fields": asdict(task)}


def task_from_plain(plain: dict[str, Any]) -> LinkTask:
    classes = {task_class.name: task_class for task_class in TASKS}
    if plain["name"] not in classes:
        raise NotImplementedError(f"a link predictor for the task {plain['name']!r}")
    return classes[plain["name"]](**plain["fields"])
