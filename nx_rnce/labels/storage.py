"""A NodeClassifier or NodeRegressor as more arrays beside those of its vectors. docs/formats.md describes them."""

from typing import Any

from nx_rnce.io.predictor_files import Arrays, checked_index, graph_from, predictor_arrays
from nx_rnce.io.vector_files.native import from_json
from nx_rnce.labels.classifier import NodeClassifier
from nx_rnce.labels.predictor import NodePredictor
from nx_rnce.labels.regressor import NodeRegressor
from nx_rnce.labels.state import FORMAT
from nx_rnce.vectors.node_vectors import NodeVectors, node_vectors, set_types

INDEX_NAME = "node_predictor"


def node_predictor_arrays(predictor: NodePredictor) -> dict[str, Any]:
    state = predictor.__getstate__()
    graph, vectors = state.pop("graph"), state.pop("vectors")
    if unsavable := [name for name in state["known"]["names"] if not _is_plain(name)]:
        raise ValueError(f"Cannot save the label {unsavable[0]!r}. Use texts or numbers as labels, or use pickle.")
    state["models"] = state["models"] and state["models"] | {"workers": None}
    kv = set_types(node_vectors(graph.nodes, vectors), graph.node_types)
    return predictor_arrays(kv, graph, INDEX_NAME, state)


def node_predictor_from(kv: NodeVectors, file: Arrays) -> NodePredictor:
    arrays = dict(file)
    if (version := from_json(arrays[INDEX_NAME])["version"]) > FORMAT:
        raise NotImplementedError(f"a classifier or regressor of format {version}")
    index = checked_index(arrays, INDEX_NAME)
    predictor = object.__new__(NodeRegressor if index["scale"] else NodeClassifier)
    predictor.__setstate__(index | {"graph": graph_from(kv, index, arrays), "vectors": kv.vectors})
    return predictor


def _is_plain(label: Any) -> bool:
    return all(map(_is_plain, label)) if isinstance(label, tuple) else isinstance(label, str | int | float)
