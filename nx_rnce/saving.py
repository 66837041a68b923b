"""`save` and `load`, by a file's extension."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.files import expanded, replacing, writable
from nx_rnce.io.vector_files import exchange, native
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors

if TYPE_CHECKING:
    from nx_rnce.labels.predictor import NodePredictor
    from nx_rnce.links.predictor import LinkPredictor


class _Format(NamedTuple):
    write: Callable[[NodeVectors, Path], None]
    read: Callable[[Path], NodeVectors]


def _whole(kv: NodeVectors, arrays: Any) -> Any:
    """The predictor that a file holds, or else its vectors, which should not wait for the predictors' import."""
    if "node_predictor" in arrays or "intercepts" in arrays:
        from nx_rnce.labels.storage import node_predictor_from

        return node_predictor_from(kv, arrays)
    if any(name == "predictor" or name.startswith(("edges_", "ranker", "models.")) for name in arrays):
        from nx_rnce.links.storage import link_predictor_from

        return link_predictor_from(kv, arrays)
    return kv


_FORMATS = {
    ".npz": _Format(
        lambda kv, path: native.write_arrays(native.vector_arrays(kv), path),
        lambda path: native.read_native(path, _whole),
    ),
    ".csv": _Format(exchange.write_csv, exchange.read_csv),
    ".parquet": _Format(exchange.write_parquet, exchange.read_parquet_vectors),
    **dict.fromkeys((".txt", ".emb", ".vec"), _Format(exchange.write_text, exchange.read_text)),
}


def _format_of(path: Path) -> _Format:
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(
            f"The extension of {path} names no format. Use .npz, which keeps everything; "
            "or .csv, .parquet, or .txt, .emb or .vec for word2vec's text."
        )
    return _FORMATS[path.suffix.lower()]


def check_destination(path: Path) -> None:
    """Raise now whatever `save` would raise about the path."""
    writable(path)
    _format_of(path)


def save(kv: "NodeVectors | LinkPredictor | NodePredictor", path: str | os.PathLike[str]) -> None:
    """Write vectors or a predictor to a file, whole or not at all. A file that is replaced keeps its permissions.

    Parameters
    ----------
    kv : NodeVectors, LinkPredictor, NodeClassifier or NodeRegressor
        A predictor needs ``.npz``, and its file holds the graph too.
    path : str or path
        With ``.npz`` everything is kept: keys that are ints, floats, strings or tuples, the context table
        and the info. ``.csv``, ``.parquet`` and word2vec's text (``.txt``, ``.emb``, ``.vec``) are for other
        tools, and keep the vectors, with keys as ints or text. In CSV and Parquet, typed nodes have a column
        ``type`` before ``node``, and a key like ``("user", 5)`` stands in the columns ``type`` and ``id``.

    Examples
    --------
    >>> import pathlib, tempfile, networkx as nx, nx_rnce
    >>> kv = nx_rnce.embed(nx.grid_2d_graph(3, 3), method="line1")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     nx_rnce.save(kv, pathlib.Path(folder, "grid.npz"))
    ...     nx_rnce.load(pathlib.Path(folder, "grid.npz")).index_to_key[:2]
    [(0, 0), (0, 1)]
    """
    if is_instance(kv, "nx_rnce.links.predictor", "LinkPredictor"):
        return _save_predictor(kv, path, _link_predictor_arrays)
    if is_instance(kv, "nx_rnce.labels.predictor", "NodePredictor"):
        return _save_predictor(kv, path, _node_predictor_arrays)
    kv, write = as_node_vectors(kv), _format_of(Path(path)).write
    _check_consistent(kv)
    with replacing(path) as temporary:
        write(kv, temporary)


def _link_predictor_arrays(predictor: Any) -> dict[str, Any]:
    from nx_rnce.links.storage import link_predictor_arrays

    if (kv := predictor.__getstate__()["vectors"]) is not None:
        _check_consistent(kv)
    return link_predictor_arrays(predictor)


def _node_predictor_arrays(predictor: Any) -> dict[str, Any]:
    from nx_rnce.labels.storage import node_predictor_arrays

    return node_predictor_arrays(predictor)


def _save_predictor(predictor: Any, path: str | os.PathLike[str], arrays_of: Callable[[Any], dict[str, Any]]) -> None:
    if Path(path).suffix.lower() != ".npz":
        name = type(predictor).__name__
        raise ValueError(f"A {name} is saved as .npz, not as {path}. For a table of its results, use their to_csv().")
    with replacing(path) as temporary:
        native.write_arrays(arrays_of(predictor), temporary)


def _check_consistent(kv: NodeVectors) -> None:
    """The attributes are public, and may have been edited into something that `load` would refuse."""
    vectors = kv.vectors
    if (
        not isinstance(vectors, np.ndarray)
        or vectors.ndim != 2
        or not vectors.shape[1]
        or vectors.dtype.kind not in "iuf"
    ):
        raise ValueError("Cannot save: kv.vectors must be a NumPy matrix of numbers, with a row for each node.")
    if len(vectors) != len(kv):
        raise ValueError(
            f"Cannot save {len(vectors):,} vectors for {len(kv):,} nodes. "
            "Add nodes with kv.add_vectors, and choose some with kv.vectors_for_all."
        )
    if len(set(kv)) < len(kv):
        raise ValueError(f"Cannot save: kv has two rows for the node {Counter(kv).most_common(1)[0][0]!r}. Rename one.")


def load(path: str | os.PathLike[str]) -> Any:
    """Read what :func:`save` wrote, or the folder of Parquet that a cluster wrote. Nothing is unpickled.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    NodeVectors, LinkPredictor, NodeClassifier or NodeRegressor
        From text, the keys are ints if all are plain integers, and otherwise strings.

    Examples
    --------
    >>> import pathlib, tempfile, nx_rnce
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "theirs.emb")
    ...     _ = path.write_text("2 2\\n7 1 0\\n9 0 1\\n")
    ...     nx_rnce.load(path)[9].tolist()
    [0.0, 1.0]
    """
    path = expanded(path)
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    return (_FORMATS[".parquet"] if path.is_dir() else _format_of(path)).read(path)
