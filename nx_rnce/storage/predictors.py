"""A LinkPredictor as more arrays beside those of its vectors. docs/formats.md describes them."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.links.predictor import LinkPredictor
from nx_rnce.storage.native import as_json, from_json, vector_arrays
from nx_rnce.vectors.node_vectors import NodeVectors, types_of

FORMAT = 1
_RANKER_ARRAYS = "joins", "units", "centre", "scale"


def predictor_arrays(predictor: LinkPredictor) -> dict[str, Any]:
    state = predictor.__getstate__()
    graph, lessons = state["graph"], state["lessons"]
    arrays = vector_arrays(state["vectors"]) | matrix_arrays("edges", graph.to_scipy())
    if state["features"] is not None:
        arrays["features"] = state["features"]
    for number, edges in enumerate((graph.relations or {}).values()):
        arrays |= matrix_arrays(f"relation{number}", edges)
    for number, lesson in enumerate(lessons):
        arrays |= {f"ranker{number}_{name}": lesson.pop(name) for name in _RANKER_ARRAYS}
        arrays |= {f"ranker{number}_weights{layer}": each for layer, each in enumerate(lesson["weights"])}
        lesson["weights"] = len(lesson["weights"])
    index = {"format": FORMAT, "directed": graph.directed, "relations": list(graph.relations or ()), "rankers": lessons}
    return arrays | {"predictor": as_json(index)}


def predictor_from(kv: NodeVectors, arrays: Any) -> LinkPredictor:
    index, shape = from_json(arrays["predictor"]), (len(kv), len(kv))
    if index["format"] > FORMAT:
        raise NotImplementedError(f"a link predictor of format {index['format']}")
    edges = matrix_from(arrays, "edges", shape)
    relations = {name: matrix_from(arrays, f"relation{at}", shape) for at, name in enumerate(index["relations"])}
    graph = CSRGraph(
        kv.index_to_key, edges.indptr, edges.indices, edges.data, index["directed"], types_of(kv), relations or None
    )
    for number, lesson in enumerate(index["rankers"]):
        lesson |= {name: arrays[f"ranker{number}_{name}"] for name in _RANKER_ARRAYS}
        lesson["weights"] = [arrays[f"ranker{number}_weights{layer}"] for layer in range(lesson["weights"])]
    predictor = object.__new__(LinkPredictor)
    features = arrays.get("features")
    if features is not None and (features.ndim != 2 or len(features) != len(kv)):
        raise ValueError("its keys and features do not match")
    predictor.__setstate__(
        {"graph": graph, "vectors": kv, "features": features, "lessons": index["rankers"], "workers": None}
    )
    return predictor


def matrix_arrays(name: str, matrix: sp.csr_array) -> dict[str, np.ndarray]:
    return {f"{name}_data": matrix.data, f"{name}_indices": matrix.indices, f"{name}_indptr": matrix.indptr}


def matrix_from(arrays: Any, name: str, shape: tuple[int, int]) -> sp.csr_array:
    matrix = sp.csr_array(tuple(arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr")), shape=shape)
    matrix.check_format()  # compiled code checks no bounds
    return matrix
