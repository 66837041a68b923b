"""PyTorch's tensors as what NumPy and SciPy know. PyTorch is never imported here."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.extras import is_instance


def is_tensor(value: object) -> bool:
    return is_instance(value, "torch", "Tensor")


def as_array(values: Any) -> Any:
    """A NumPy array, or a SciPy one if `values` are sparse."""
    if is_instance(values, "torch_sparse", "SparseTensor"):
        return values.to_scipy(layout="coo")
    if not is_tensor(values):
        return values if sp.issparse(values) else np.asanyarray(values)
    values = values.detach().cpu()
    if values.is_floating_point() and values.element_size() < 4:  # NumPy has no bfloat16
        values = values.float()
    if "sparse" not in str(values.layout):
        return values.numpy()
    cells = values.to_sparse_coo().coalesce()
    return sp.coo_array((cells.values().numpy(), tuple(cells.indices().numpy())), shape=tuple(cells.shape))


def as_plain(ids: Any) -> Any:
    """The ids of a tensor, or of a column of Arrow or polars, as Python's objects. Theirs would equal no node."""
    if type(ids) in (int, str):
        return ids
    if is_instance(ids, "polars", "Series"):
        return ids.to_list()
    if is_tensor(ids):
        return ids.tolist()
    if isinstance(ids, tuple) and any(map(is_tensor, ids)):
        return tuple(map(as_plain, ids))
    return ids.to_pylist() if hasattr(ids, "to_pylist") else ids
