"""Our own .npz format, which keeps everything and holds no pickle. docs/formats.md describes it."""

import json
import math
import zipfile
import zlib
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import numpy as np

from nx_rnce.graph.csr import NodeTypes
from nx_rnce.vectors.node_vectors import (
    NodeVectors,
    RelationVectors,
    component_of_rows,
    degrees_of,
    node_vectors,
    set_degrees,
    set_types,
    types_of,
)

FORMAT = 1
_FORMAT_KEY = "nx_rnce_format"
_GRAPH_SPACE = "graph_space."
_TUPLE_KEY = "__tuple__"  # JSON has only lists, so a tuple is saved as a dict with this one key


def write_arrays(arrays: dict[str, Any], path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, **arrays)


def vector_arrays(kv: NodeVectors) -> dict[str, Any]:
    """The arrays that a file of these vectors holds, by name."""
    keys = [_plain_key(key) for key in kv.index_to_key]
    untrained = set(kv.untrained)
    if len({_as_key(key) for key in keys}) < len(keys):
        raise ValueError("Cannot save: several nodes are NaN, and could not be told apart again. Rename them.")
    if kv.context is not None and (np.shape(kv.context) != kv.vectors.shape or np.asarray(kv.context).dtype.hasobject):
        raise ValueError(
            f"Cannot save: kv.context must be a matrix of numbers with the shape of kv.vectors, {kv.vectors.shape}, "
            f"and it has {np.shape(kv.context)}. Edit both alike, or set kv.context = None."
        )
    arrays: dict[str, Any] = {
        _FORMAT_KEY: np.int64(FORMAT),
        "vectors": kv.vectors,
        "keys": _json_bytes(keys),
        "untrained": np.flatnonzero([node in untrained for node in kv]).astype(np.int64),
        "info": as_json(dict(kv.info)),
    }
    if kv.context is not None:
        arrays["context"] = kv.context
    if kv.minor_components:
        arrays["components"] = component_of_rows(kv)
    if (degrees := degrees_of(kv)) is not None:
        arrays["degrees"] = degrees
    if types := types_of(kv):
        arrays |= {"types": types.codes, "type_names": as_json(list(types.names))}
    if relations := kv.relation_vectors:
        arrays |= {"relation_vectors": relations.values, "relation_names": as_json(list(relations.names))}
    return arrays | {_GRAPH_SPACE + name: values for name, values in (kv.graph_space or {}).items()}


def read_native(path: Path, build: Callable[[NodeVectors, Any], Any]) -> Any:
    """Read the file's vectors, and return `build(vectors, arrays)`, which may take more from the open file."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            version = int(arrays[_FORMAT_KEY]) if _FORMAT_KEY in arrays else None
            if version is not None and version <= FORMAT:
                return build(_vectors_from_arrays(arrays), arrays)
    except NotImplementedError as error:
        raise ValueError(f"{path} holds {error}, which this nx_rnce cannot read. Upgrade nx_rnce.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is cut short or damaged, or is no .npz file ({error}). Copy or save it again."
        ) from None
    if version is None:
        raise ValueError(f"{path} holds no nx_rnce vectors. If it is a sparse matrix, open it with read_graph.")
    raise ValueError(f"{path} has format {version}, and this nx_rnce reads up to {FORMAT}. Upgrade nx_rnce.")


def _vectors_from_arrays(arrays: Any) -> NodeVectors:
    keys = [_as_key(key) for key in json.loads(arrays["keys"].tobytes())]
    info = from_json(arrays["info"])
    vectors = arrays["vectors"]
    context = arrays.get("context")
    kv = node_vectors(keys, vectors, context, info, [keys[row] for row in arrays["untrained"]])
    if vectors.ndim != 2 or vectors.dtype.kind not in "biuf" or not isinstance(info, dict):
        raise ValueError("its vectors are no matrix of numbers, or its info is no dictionary")
    has_row_for_each_key = len(keys) == len(kv.key_to_index) == len(vectors)
    if not has_row_for_each_key or (context is not None and context.shape != vectors.shape):
        raise ValueError("its keys and tables do not match")
    if "components" in arrays:
        components = zip(keys, arrays["components"].tolist(), strict=True)
        kv.minor_components = {key: component for key, component in components if component}
    of_space = [name for name in arrays if name.startswith(_GRAPH_SPACE)]
    kv.graph_space = {name.removeprefix(_GRAPH_SPACE): arrays[name] for name in of_space} or None
    set_degrees(kv, arrays.get("degrees"))
    if "types" in arrays:
        types = NodeTypes(arrays["types"], tuple(from_json(arrays["type_names"])))
        if types.codes.shape != (len(kv),) or not ((types.codes >= -1) & (types.codes < len(types.names))).all():
            raise ValueError("its keys and types do not match")
        set_types(kv, types)
    if "relation_vectors" in arrays:
        kv.relation_vectors = RelationVectors(tuple(from_json(arrays["relation_names"])), arrays["relation_vectors"])
        if kv.relation_vectors.values.shape != (2, len(kv.relation_vectors.names), vectors.shape[1]):
            raise ValueError("its relations and their vectors do not match")
    return kv


def from_json(array: np.ndarray) -> Any:
    """The value that `as_json` has saved."""
    return json.loads(array.tobytes(), object_hook=_tuple_or_dict)


def _tuple_or_dict(entries: dict[str, Any]) -> Any:
    return tuple(entries[_TUPLE_KEY]) if _TUPLE_KEY in entries else entries


def as_json(value: object) -> np.ndarray:
    """Plain values as bytes. Tuples stay tuples."""
    return _json_bytes(_plain_info(value))


def _json_bytes(value: object) -> np.ndarray:
    return np.frombuffer(json.dumps(value, separators=(",", ":")).encode(), np.uint8)


def _plain_key(key: Any) -> Any:
    """A node as a value that JSON can hold. `_as_key` turns it back."""
    if isinstance(key, np.integer | np.floating | np.bool_):
        key = key.item()
    if isinstance(key, str | int | float | None):
        # JSON gives back one object for every NaN, so several would become one key.
        return math.nan if isinstance(key, float) and math.isnan(key) else key
    if isinstance(key, tuple):
        return [_plain_key(part) for part in key]
    raise ValueError(
        f"Cannot save the key {key!r}: .npz holds ints, floats, strings and tuples of them. "
        "Relabel the nodes, or use pickle."
    )


def _as_key(value: Any) -> Hashable:
    return tuple(map(_as_key, value)) if isinstance(value, list) else value


def _plain_info(value: Any) -> Any:
    """A value of `kv.info` as one that JSON can hold."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict) and all(isinstance(name, str) and name != _TUPLE_KEY for name in value):
        return {name: _plain_info(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple):
        entries = [_plain_info(entry) for entry in value]
        return entries if isinstance(value, list) else {_TUPLE_KEY: entries}
    if isinstance(value, str | int | float | None):
        return value
    raise ValueError(
        f"Cannot save {value!r:.60} in kv.info. Keep to numbers, strings, lists and dicts with string keys."
    )
