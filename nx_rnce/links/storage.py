"""A LinkPredictor as more arrays beside those of its vectors. docs/formats.md describes them."""

from typing import Any

import numpy as np

from nx_rnce.io.predictor_files import Arrays, checked_index, graph_from, graph_with, matrix_from, predictor_arrays
from nx_rnce.io.vector_files.native import from_json
from nx_rnce.links.predictor import LinkPredictor
from nx_rnce.links.state import FORMAT
from nx_rnce.vectors.node_vectors import NodeVectors, node_vectors, set_types

INDEX_NAME = "predictor"


def link_predictor_arrays(predictor: LinkPredictor) -> dict[str, Any]:
    state = predictor.__getstate__()
    graph, kv = state.pop("graph"), state.pop("vectors")
    if kv is None:  # the file still needs the nodes' keys and types
        kv = set_types(node_vectors(graph.nodes, np.zeros((len(graph), 0), np.float32)), graph.node_types)
    return predictor_arrays(kv, graph, INDEX_NAME, state | {"workers": None})


def link_predictor_from(kv: NodeVectors, file: Arrays) -> LinkPredictor:
    index, arrays = from_json(file[INDEX_NAME]), dict(file)
    if index["format"] > FORMAT:
        raise NotImplementedError(f"a link predictor of format {index['format']}")
    if index["format"] != 1 or "digest" in arrays:
        index = checked_index(arrays, INDEX_NAME)
    if index["format"] == 1:
        state = _state_of_format_1(kv, index, arrays)
    else:
        state = index | {"graph": graph_from(kv, index, arrays), "vectors": kv if kv.vector_size else None}
    predictor = object.__new__(LinkPredictor)
    predictor.__setstate__(state)
    return predictor


def _state_of_format_1(kv: NodeVectors, index: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
    """Format 1 has no digest, so its values are checked."""
    shape, features = (len(kv), len(kv)), arrays.get("features")
    relations = {
        name: matrix_from(arrays, f"relation{number}_", shape) for number, name in enumerate(index["relations"])
    }
    are_finite = all(np.isfinite(array).all() for array in arrays.values())
    if not are_finite or any((matrix.data <= 0).any() for matrix in relations.values()):
        raise ValueError("it holds NaN, infinity or negative weights")
    if features is not None and (features.ndim != 2 or len(features) != len(kv)):
        raise ValueError("its keys and features do not match")
    for number, lesson in enumerate(index["rankers"]):
        lesson |= {name: arrays[f"ranker{number}_{name}"] for name in ("units", "centre", "scale")}
        lesson["weights"] = [arrays[f"ranker{number}_weights{layer}"] for layer in range(lesson["weights"])]
    if [lesson["relation"] for lesson in index["rankers"]] != [None, *relations]:
        raise ValueError("its rankers and relations do not match")
    graph = graph_with(kv, index, arrays, relations=relations or None)
    return {"graph": graph, "vectors": kv, "features": features, "lessons": index["rankers"], "workers": None}
