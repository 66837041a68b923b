"""The state of a predictor that an earlier release saved, in today's format. Its scores stay the same."""

import itertools
from collections.abc import Hashable
from typing import Any

import numpy as np

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import cells_of
from nx_rnce.links.model import NEW, RATINGS
from nx_rnce.links.paths.steps import Network
from nx_rnce.links.paths.types import ANY, PathType
from nx_rnce.links.ranker import Ranker
from nx_rnce.links.signals.degrees import trait_names
from nx_rnce.links.signals.similarity import FEATURES, SMOOTHED, VECTORS, space_columns
from nx_rnce.validation.calibration import Calibration

_MAX_KINDS_OF_FORMAT_1 = 12


def migrated(state: dict[str, Any]) -> dict[str, Any]:
    if "lessons" in state:
        state = _from_format_1(state)
    if "setting" in state:
        state = _from_format_2(state)
    return state


def _from_format_2(state: dict[str, Any]) -> dict[str, Any]:
    """Format 2 had one `setting` for the conventions, the time scale and the task. Its signals read the task there."""
    setting = state["setting"]
    horizon = setting["horizon"]
    added: dict[str, dict[str, Any]] = {"entity rules": {"target_is_own_peer": True}}  # to the signals' settings
    if horizon is None:
        task = {"name": "missing edges", "fields": {}}
    elif horizon == "next":
        task = {"name": "next event", "fields": {}}
    else:
        task = {"name": "default period" if setting["follows_events"] else "period", "fields": {"length": horizon}}
        added |= {"transitions": {"recent_only": True}, "ratings": {"decays_with_age": True}}
    models = [_model_of_format_2(model, added) for model in state["models"]]
    conventions = {name: setting[name] for name in ("kinds", "weighted", "one_way")}
    time_scale = None if horizon is None else {name: setting[name] for name in ("events", "span", "seconds")}
    return state | {"task": task, "conventions": conventions, "time_scale": time_scale, "models": models}


def _model_of_format_2(model: dict[str, Any], added_settings: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Its report had values by position, and it had one `scale` of ratings."""
    columns = ["recall@10", "ndcg@10", "mrr@10", "edges"]
    columns = ["relation", "method", *columns, *(f"{column} with repeats" for column in columns)]
    changes = {
        "signals": {name: settings | added_settings.get(name, {}) for name, settings in model["signals"].items()},
        "report": [dict(zip(columns, row, strict=False)) for row in model["report"]],
        "importance_by_relation": [],
        "rating_ranges": {RATINGS: model["scale"]} if model["scale"] else {},
    }
    return {name: value for name, value in model.items() if name != "scale"} | changes


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had a ranker for each relation, whose columns had no names, and counted relations' paths apart."""
    graph: CSRGraph = state["graph"]
    edges_by_relation = cells_of(graph)
    directions = 2 if graph.directed else 1
    # The largest relations had a kind of step each, and the rest shared the last.
    by_size = sorted(edges_by_relation, key=lambda name: -edges_by_relation[name].nnz)
    last_rank = _MAX_KINDS_OF_FORMAT_1 // directions - 1
    kind_of = {name: directions * min(by_size.index(name), last_rank) for name in edges_by_relation}
    network = Network(graph, kind_of, weighted=False)
    weighted = not np.array_equal(network.degrees, network.strengths)

    spaces = [VECTORS] if state["features"] is None else [VECTORS, FEATURES, SMOOTHED]
    traits = trait_names(len(network.matrices), weighted)
    traits[3:3] = [f"{space}: {name}" for space in spaces for name in ("cohesion", "fit")]
    columns = [column.name for space in spaces for column in space_columns(space)[:4]]
    columns += [f"{end} {name}" for end in ("source", "target") for name in traits]

    relations, models = list(graph.relations or ()), []
    for lesson in state["lessons"]:
        path_names = _path_names(lesson["paths"], len(network.matrices))
        ranker = _ranker_of_format_1(lesson, path_names, columns)
        models.append(_model_of_format_1(lesson, ranker, spaces, relations))
    setting = {"kinds": list(kind_of.values()), "weighted": weighted, "one_way": False, "horizon": None}
    return state | {"setting": setting, "learnt": {}, "key": 0, "models": models}


def _path_names(saved_paths: list[list[Any]], kind_count: int) -> list[str]:
    paths = [PathType(tuple(kinds), tuple(dampings), *rest) for kinds, dampings, *rest in saved_paths]
    for path in paths:
        has_valid_length = 1 <= len(path.kinds) == len(path.dampings) + 1 <= 3
        if not (has_valid_length and all(ANY <= kind < kind_count for kind in path.kinds)):
            raise ValueError("its paths do not fit its relations")
    return [path.name for path in paths]


def _ranker_of_format_1(lesson: dict[str, Any], path_columns: list[str], other_columns: list[str]) -> Ranker:
    columns, weights = path_columns + other_columns, lesson["weights"]
    units, centre, scale = np.pad(lesson["units"], (0, len(other_columns))), lesson["centre"], lesson["scale"]

    # The weights are a linear model, and then a matrix and biases for each layer, if there are any.
    widths = [len(biases) for biases in weights[2::2]]
    shapes: list[tuple[int, ...]] = [(len(columns),)]
    for inputs, outputs in itertools.pairwise([len(columns), *widths]):
        shapes += [(inputs, outputs), (outputs,)]
    layers_fit = [array.shape for array in weights] == shapes and (not widths or widths[-1] == 1)
    inputs_fit = units.shape == centre.shape == scale.shape == shapes[0] and (lesson["units"] > 0).all()
    if not (layers_fit and inputs_fit):
        raise ValueError("a ranker does not fit its evidence")
    return Ranker(columns, units, centre, scale, weights, centre * (units == 0), np.zeros((0, 0), np.float32))


def _model_of_format_1(
    lesson: dict[str, Any], ranker: Ranker, spaces: list[str], relations: list[Hashable]
) -> dict[str, Any]:
    relation = None if lesson["relation"] is None else relations.index(lesson["relation"])
    return {
        "relations": None if relation is None else [relation],
        "signals": {"paths": {"types": lesson["paths"]}, "similarity": {"spaces": spaces}, "degrees": {}},
        "rankers": {NEW: ranker._asdict()},
        # A ranker with hidden layers was fitted as log-odds.
        "calibrations": {NEW: list(Calibration())} if len(ranker.weights) > 1 else {},
        "report": [[relation, method, *values] for method, values in lesson["report"].items()],
        "importance": {},
        "scale": [],
    }
