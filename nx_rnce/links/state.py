"""A predictor as plain values, arrays and public classes: all that cannot be computed again."""

import itertools
from collections.abc import Hashable
from typing import Any

import numpy as np

from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import cells_of
from nx_rnce.graph.validation import validated
from nx_rnce.links.context import Context, Setting
from nx_rnce.links.model import NEW, Model
from nx_rnce.links.paths.steps import Network
from nx_rnce.links.paths.types import ANY, PathType
from nx_rnce.links.ranker import Ranker
from nx_rnce.links.signals.degrees import trait_names
from nx_rnce.links.signals.similarity import FEATURES, SMOOTHED, VECTORS, space_columns
from nx_rnce.validation.calibration import Calibration

FORMAT = 2
_MOST_KINDS_OF_FORMAT_1 = 12


def state_of(context: Context, models: list[Model]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "graph": context.graph,
        "vectors": context.embedding,
        "features": context.features,
        "setting": context.setting._asdict(),
        "learnt": context.learnt,
        "models": [model.as_plain() for model in models],
        "key": int(context.stream.key),
        "workers": context.workers,
    }


def from_state(state: dict[str, Any]) -> tuple[Context, list[Model]]:
    state = _from_format_1(state) if "lessons" in state else state
    graph, setting, stream = validated(state["graph"]), Setting(**state["setting"]), Stream(np.uint64(state["key"]))
    context = Context(
        graph, setting, stream, state["workers"], state["features"], learnt=state["learnt"], embedding=state["vectors"]
    )
    return context, [Model.from_plain(own) for own in state["models"]]


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """That had a ranker for each relation, whose columns had no names, and counted the paths of relations apart."""
    graph: CSRGraph = validated(state["graph"])
    cells, ways = cells_of(graph), 1 + graph.directed
    by_size = sorted(cells, key=lambda name: -cells[name].nnz)
    kind_of = {name: ways * min(by_size.index(name), _MOST_KINDS_OF_FORMAT_1 // ways - 1) for name in cells}
    network = Network(graph, kind_of, weighted=False)
    setting = Setting(list(kind_of.values()), not np.array_equal(network.degrees, network.strengths))
    spaces = [VECTORS] + [FEATURES, SMOOTHED] * (state["features"] is not None)
    traits = trait_names(len(network.matrices), setting.weighted)
    traits[3:3] = [f"{space}: {name}" for space in spaces for name in ("cohesion", "fit")]
    columns = [column.name for space in spaces for column in space_columns(space)[:4]]
    columns += [f"{end} {name}" for end in ("source", "target") for name in traits]
    models = [
        _model_of_format_1(own, columns, spaces, list(graph.relations or ()), len(network.matrices))
        for own in state["lessons"]
    ]
    return state | {
        "graph": graph,
        "setting": setting._asdict(),
        "learnt": {},
        "key": 0,
        "models": [own.as_plain() for own in models],
    }


def _model_of_format_1(
    lesson: dict[str, Any], columns: list[str], spaces: list[str], relations: list[Hashable], kinds: int
) -> Model:
    paths = [PathType(tuple(own), tuple(dampings), *rest) for own, dampings, *rest in lesson["paths"]]
    if not all(
        1 <= len(path.kinds) == len(path.dampings) + 1 <= 3 and ANY <= min(path.kinds) <= max(path.kinds) < kinds
        for path in paths
    ):
        raise ValueError("its paths do not fit its relations")
    units, weights = np.pad(lesson["units"], (0, len(columns))), lesson["weights"]
    ranker = Ranker(
        [path.name for path in paths] + columns,
        units,
        lesson["centre"],
        lesson["scale"],
        weights,
        lesson["centre"] * (units == 0),
        np.zeros((0, 0), np.float32),
    )
    sizes = [len(ranker.columns), *(len(biases) for biases in weights[2::2])]
    shapes = [(sizes[0],), *(shape for pair in itertools.pairwise(sizes) for shape in (pair, pair[1:]))]
    fits = [
        own.shape for own in weights
    ] == shapes and units.shape == ranker.centre.shape == ranker.scale.shape == shapes[0]
    if not (fits and sizes[1:][-1:] in ([], [1]) and (lesson["units"] > 0).all()):
        raise ValueError("a ranker does not fit its evidence")
    relation = None if lesson["relation"] is None else relations.index(lesson["relation"])
    signals = {"paths": {"types": lesson["paths"]}, "similarity": {"spaces": spaces}, "degrees": {}}
    report = [[relation, method, *row] for method, row in lesson["report"].items()]
    # A ranker with hidden layers was fitted as log-odds.
    calibrations = {NEW: Calibration()} if len(weights) > 1 else {}
    return Model(None if relation is None else [relation], signals, {NEW: ranker}, calibrations, report, {}, [])
