"""A LinkPredictor as more arrays beside those of its vectors. docs/formats.md describes them."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.relations import Relations
from nx_rnce.graph.schema import Schema
from nx_rnce.graph.typed import cells_of
from nx_rnce.io.vector_files.native import as_json, from_json, vector_arrays
from nx_rnce.links.predictor import LinkPredictor
from nx_rnce.links.state import FORMAT
from nx_rnce.vectors.node_vectors import NodeVectors, node_vectors, set_types, types_of

_ARRAY, _PARTS = "__array__", ("data", "indices", "indptr")


def predictor_arrays(predictor: LinkPredictor) -> dict[str, Any]:
    state = predictor.__getstate__()
    graph, kv = state.pop("graph"), state.pop("vectors")
    if kv is None:  # the file still needs the nodes' keys and types
        kv = set_types(node_vectors(graph.nodes, np.zeros((len(graph), 0), np.float32)), graph.node_types)
    arrays = vector_arrays(kv) | _matrix_arrays("edges", graph.to_scipy())
    for number, edges in enumerate(cells_of(graph).values() if graph.relations else ()):
        rows, places = np.unique(edges.row, return_inverse=True)
        matrix = sp.csr_array((edges.data, (places, edges.col)), shape=(len(rows), len(graph)))
        arrays |= {f"relation{number}_rows": rows, **_matrix_arrays(f"relation{number}", matrix)}
    index = state | {"workers": None, "directed": graph.directed, **_attachments(graph)}
    arrays["predictor"] = as_json(_packed(index, "", arrays))
    return arrays | {"digest": _digest(arrays)}


def _attachments(graph: CSRGraph) -> dict[str, Any]:
    blocks = []
    for name, columns, rows, values in graph.features or ():
        cells = {part: getattr(values, part) for part in _PARTS} if sp.issparse(values) else values
        blocks.append(
            [name, len(columns) if isinstance(columns, range) else [_plain(own) for own in columns], rows, cells]
        )
    units = graph.relations.units if isinstance(graph.relations, Relations) else [graph.weight_unit]
    return {
        "relations": list(graph.relations or ()),
        "units": units,
        "log": graph.log and vars(graph.log),
        "blocks": blocks,
        "reading": graph.reading and list(graph.reading.to_plain().values()),
    }


def _plain(name: Any) -> Any:
    """A column may be called by anything."""
    if isinstance(name, tuple):
        return tuple(map(_plain, name))
    return name if isinstance(name, str | int | float | np.number) else str(name)


def _packed(value: Any, path: str, arrays: dict[str, Any]) -> Any:
    """Plain values, in which each array is replaced by its name in `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {_ARRAY: path}
    if isinstance(value, dict):
        return {name: _packed(own, f"{path}.{name}".lstrip("."), arrays) for name, own in value.items()}
    return [_packed(own, f"{path}.{at}", arrays) for at, own in enumerate(value)] if isinstance(value, list) else value


def _unpacked(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(value, dict):
        return (
            arrays[value[_ARRAY]] if _ARRAY in value else {name: _unpacked(own, arrays) for name, own in value.items()}
        )
    return [_unpacked(own, arrays) for own in value] if isinstance(value, list) else value


def _digest(arrays: Mapping[str, Any]) -> np.ndarray:
    digest = hashlib.sha256()
    for name in sorted(arrays.keys() - {"digest"}):
        array = np.asarray(arrays[name])
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return np.frombuffer(digest.digest(), np.uint8)


def predictor_from(kv: NodeVectors, file: Mapping[str, np.ndarray]) -> LinkPredictor:
    index, arrays = from_json(file["predictor"]), dict(file)
    if index["format"] > FORMAT:
        raise NotImplementedError(f"a link predictor of format {index['format']}")
    if (index["format"] != 1 or "digest" in arrays) and not np.array_equal(arrays["digest"], _digest(arrays)):
        raise ValueError("it has changed since it was saved")
    predictor = object.__new__(LinkPredictor)
    predictor.__setstate__(
        _state_of_format_1(kv, index, arrays) if index["format"] == 1 else _state(kv, _unpacked(index, arrays), arrays)
    )
    return predictor


def _state(kv: NodeVectors, index: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    size, relations, blocks = len(kv), {}, []
    for number, name in enumerate(index["relations"]):
        rows = arrays[f"relation{number}_rows"]
        own = _matrix_from(arrays, f"relation{number}_", (len(rows), size)).tocoo()
        relations[name] = sp.coo_array((own.data, (rows[own.row], own.col)), shape=(size, size))
    for name, columns, rows, values in index["blocks"]:
        columns = range(columns) if isinstance(columns, int) else columns
        blocks.append(
            FeatureBlock(
                name,
                columns,
                rows,
                _matrix_from(values, "", (len(rows), len(columns))) if isinstance(values, dict) else values,
            )
        )
    more = (
        tuple(blocks) or None,
        index["log"] and EdgeTable(**index["log"]),
        index["reading"] and Schema(*index["reading"]),
        index["units"][0],
    )
    graph = _graph(kv, index, arrays, Relations(relations, index["units"]) if relations else None, *more)
    return index | {"graph": graph, "vectors": kv if kv.vector_size else None}


def _state_of_format_1(kv: NodeVectors, index: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """It has no digest, so its values are checked."""
    shape, features = (len(kv), len(kv)), arrays.get("features")
    relations = {name: _matrix_from(arrays, f"relation{at}_", shape) for at, name in enumerate(index["relations"])}
    if not all(np.isfinite(own).all() for own in arrays.values()) or any(
        (own.data <= 0).any() for own in relations.values()
    ):
        raise ValueError("it holds NaN, infinity or negative weights")
    if features is not None and (features.ndim != 2 or len(features) != len(kv)):
        raise ValueError("its keys and features do not match")
    for number, lesson in enumerate(index["rankers"]):
        lesson |= {name: arrays[f"ranker{number}_{name}"] for name in ("units", "centre", "scale")}
        lesson["weights"] = [arrays[f"ranker{number}_weights{layer}"] for layer in range(lesson["weights"])]
    if [lesson["relation"] for lesson in index["rankers"]] != [None, *relations]:
        raise ValueError("its rankers and relations do not match")
    graph = _graph(kv, index, arrays, relations or None)
    return {"graph": graph, "vectors": kv, "features": features, "lessons": index["rankers"], "workers": None}


def _graph(kv: NodeVectors, index: dict[str, Any], arrays: Mapping[str, np.ndarray], *attachments: Any) -> CSRGraph:
    rows = (arrays[f"edges_{part}"] for part in _PARTS[::-1])
    return CSRGraph(kv.index_to_key, next(rows), next(rows), next(rows), index["directed"], types_of(kv), *attachments)


def _matrix_arrays(name: str, matrix: sp.csr_array) -> dict[str, np.ndarray]:
    return {f"{name}_{part}": getattr(matrix, part) for part in _PARTS}


def _matrix_from(arrays: Mapping[str, np.ndarray], prefix: str, shape: tuple[int, int]) -> sp.csr_array:
    """Compiled code checks no bounds, and SciPy's own check trusts the last entry of indptr."""
    data, indices, indptr = (arrays[prefix + part] for part in _PARTS)
    if (np.diff(indptr.astype(np.int64)) < 0).any() or indptr[-1] != len(indices):
        raise ValueError(f"{prefix}indptr does not rise to the number of its edges")
    matrix = sp.csr_array((data, indices, indptr), shape=shape)
    matrix.check_format()
    return matrix
