"""The fit for numbers: on each scale that may suit them, and again if it finds freak values."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nx_rnce.labels import freaks
from nx_rnce.labels.numbers import scales_to_try
from nx_rnce.labels.state import NodeState
from nx_rnce.labels.task import LabelTask

Fit = Callable[[LabelTask, float], NodeState]  # the number is its share of the work


def fit_numbers(fit: Fit, task: LabelTask) -> NodeState:
    """The `task` has no scale yet."""
    values = task.truth[:, 0]
    state = _on_best_scale(fit, task, values)
    assert state.scale is not None
    targets, predictions = state.scale.targets(values), _held_out(state)
    learnt = freaks.drawn_in(values, targets, predictions)
    is_drawn_in = learnt != values
    is_far = freaks.are_far_off(values)
    is_freak = freaks.are_unpredicted(is_far, targets, predictions)
    if 2 * is_freak.sum() < is_far.sum():  # the misses in a group that is mostly predicted
        is_freak &= is_drawn_in
    if is_freak.any():
        nodes = [state.graph.nodes[row] for row in task.rows[is_freak].tolist()]
        freaks.warn_of_freaks(nodes, values[is_freak], bool(is_drawn_in[is_freak].all()))
    return _on_best_scale(fit, task, learnt) if is_drawn_in.any() else state


def _on_best_scale(fit: Fit, task: LabelTask, values: np.ndarray) -> NodeState:
    def held_out_error(state: NodeState) -> float:
        """The squared error alone ignores small amounts, and the absolute one alone rewards leaving out rare ones."""
        assert state.scale and state.errors
        expected, _, _ = state.errors.estimates(_held_out(state), state.scale)
        return float(np.abs(expected - values).mean() * np.linalg.norm(expected - values))

    tasks = [replace(task, truth=scale.targets(values[:, None]), scale=scale) for scale in scales_to_try(values)]
    return min((fit(scaled, 1 / len(tasks)) for scaled in tasks), key=held_out_error)


def _held_out(state: NodeState) -> np.ndarray:
    return state.logits(state.known.rows)[:, 0]
