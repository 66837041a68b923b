"""A predictor's .npz: the arrays of its vectors, those of its graph, and its nested values as JSON and more arrays."""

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
from nx_rnce.vectors.node_vectors import NodeVectors, types_of

# In the JSON, {_ARRAY: name} stands for the array of that name.
_ARRAY = "__array__"
_MATRIX_PARTS = "data", "indices", "indptr"

Arrays = Mapping[str, np.ndarray]


def predictor_arrays(kv: NodeVectors, graph: CSRGraph, index_name: str, state: dict[str, Any]) -> dict[str, Any]:
    """`kv` has the graph's keys and types. The JSON goes under `index_name`."""
    arrays = vector_arrays(kv) | _matrix_arrays(graph.to_scipy(), "edges_")
    for number, edges in enumerate(cells_of(graph).values() if graph.relations else ()):
        # Without its empty rows, since there may be thousands of relations.
        rows, row_of_edge = np.unique(edges.row, return_inverse=True)
        matrix = sp.csr_array((edges.data, (row_of_edge, edges.col)), shape=(len(rows), len(graph)))
        arrays |= {f"relation{number}_rows": rows, **_matrix_arrays(matrix, f"relation{number}_")}
    arrays[index_name] = as_json(_packed(state | _graph_entries(graph), "", arrays))
    return arrays | {"digest": _digest(arrays)}


def checked_index(arrays: Arrays, index_name: str) -> dict[str, Any]:
    """The saved values, with their arrays in place. A file that does not match its digest is refused."""
    if not np.array_equal(arrays["digest"], _digest(arrays)):
        raise ValueError("it has changed since it was saved")
    return _unpacked(from_json(arrays[index_name]), arrays)


def _graph_entries(graph: CSRGraph) -> dict[str, Any]:
    """What the JSON says about the graph."""
    blocks = []
    for name, columns, rows, values in graph.features or ():
        column_names = len(columns) if isinstance(columns, range) else [_plain_name(column) for column in columns]
        blocks.append([name, column_names, rows, _matrix_arrays(values) if sp.issparse(values) else values])
    return {
        "directed": graph.directed,
        "relations": list(graph.relations or ()),
        "units": graph.relations.units if isinstance(graph.relations, Relations) else [graph.weight_unit],
        "log": graph.log and vars(graph.log),
        "blocks": blocks,
        "reading": graph.reading and list(graph.reading.to_plain().values()),
    }


def graph_from(kv: NodeVectors, index: dict[str, Any], arrays: Arrays) -> CSRGraph:
    node_count, relations = len(kv), {}
    for number, name in enumerate(index["relations"]):
        rows = arrays[f"relation{number}_rows"]
        edges = matrix_from(arrays, f"relation{number}_", (len(rows), node_count)).tocoo()
        relations[name] = sp.coo_array((edges.data, (rows[edges.row], edges.col)), shape=(node_count, node_count))
    return graph_with(
        kv,
        index,
        arrays,
        relations=Relations(relations, index["units"]) if relations else None,
        features=tuple(_feature_block(*entry) for entry in index["blocks"]) or None,
        log=index["log"] and EdgeTable(**index["log"]),
        reading=index["reading"] and Schema(*index["reading"]),
        weight_unit=index["units"][0],
    )


def _feature_block(name: str, column_names: Any, rows: np.ndarray, values: Any) -> FeatureBlock:
    columns = range(column_names) if isinstance(column_names, int) else column_names
    if isinstance(values, dict):
        values = matrix_from(values, "", (len(rows), len(columns)))
    return FeatureBlock(name, columns, rows, values)


def graph_with(kv: NodeVectors, index: dict[str, Any], arrays: Arrays, **more_fields: Any) -> CSRGraph:
    weights, indices, indptr = (arrays[f"edges_{part}"] for part in _MATRIX_PARTS)
    return CSRGraph(kv.index_to_key, indptr, indices, weights, index["directed"], types_of(kv), **more_fields)


def _plain_name(name: Any) -> Any:
    """A column may be called by any object. JSON gets its text."""
    if isinstance(name, tuple):
        return tuple(map(_plain_name, name))
    return name if isinstance(name, str | int | float | np.number) else str(name)


def _packed(value: Any, path: str, arrays: dict[str, Any]) -> Any:
    """Move each array among nested values into `arrays`, and leave its name, which is its path."""
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {_ARRAY: path}
    if isinstance(value, dict):
        return {name: _packed(entry, f"{path}.{name}".lstrip("."), arrays) for name, entry in value.items()}
    if isinstance(value, list):
        return [_packed(entry, f"{path}.{position}", arrays) for position, entry in enumerate(value)]
    return value


def _unpacked(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, dict) and _ARRAY in value:
        return arrays[value[_ARRAY]]
    if isinstance(value, dict):
        return {name: _unpacked(entry, arrays) for name, entry in value.items()}
    if isinstance(value, list):
        return [_unpacked(entry, arrays) for entry in value]
    return value


def _digest(arrays: Mapping[str, Any]) -> np.ndarray:
    digest = hashlib.sha256()
    for name in sorted(arrays.keys() - {"digest"}):
        array = np.asarray(arrays[name])
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return np.frombuffer(digest.digest(), np.uint8)


def _matrix_arrays(matrix: sp.csr_array, prefix: str = "") -> dict[str, np.ndarray]:
    return {prefix + part: getattr(matrix, part) for part in _MATRIX_PARTS}


def matrix_from(arrays: Arrays, prefix: str, shape: tuple[int, int]) -> sp.csr_array:
    data, indices, indptr = (arrays[prefix + part] for part in _MATRIX_PARTS)
    # Compiled code checks no bounds, and SciPy's check trusts the last entry of indptr.
    if (np.diff(indptr.astype(np.int64)) < 0).any() or indptr[-1] != len(indices):
        raise ValueError(f"{prefix}indptr does not rise to the number of its edges")
    matrix = sp.csr_array((data, indices, indptr), shape=shape)
    matrix.check_format()
    return matrix
