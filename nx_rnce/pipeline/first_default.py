"""What the default of the first release left behind: checkpoints, and vectors with a constant last column."""

from typing import Any

import numpy as np

from nx_rnce.options.declarations import Options
from nx_rnce.pipeline.training import recorded_settings

_LENGTH, _CONSTANT, _FEWEST_FOR_A_CONSTANT = 2.0, 1.5, 16
# `update` places new nodes and turns the table, so the column does not stay exact.
_DRIFT = 0.2


def resumed_options(given: Options) -> Options | None:
    """If the call resumes a checkpoint of that default, the settings that it worked out for itself."""
    recorded = recorded_settings(given)
    if recorded.get("method") != "auto" or "revision" in recorded:
        return None
    names = "damping", "samples", "negatives", "learning_rate", "group_size"
    return Options(**{name: recorded[name] for name in names if name in recorded and recorded["task"] == given.task})


def has_constant(init: Any) -> bool:
    """Whether `init` holds vectors with that column. A model fitted on them needs it in their successors too."""
    vectors = getattr(init, "vectors", np.empty((0, 0)))
    if len(vectors) == 0 or vectors.shape[1] < _FEWEST_FOR_A_CONSTANT:
        return False
    return bool(np.median(np.abs(vectors[:, -1] - _CONSTANT)) < _DRIFT)


def trained_columns(dim: int) -> int:
    """All but the constant."""
    return dim - (dim >= _FEWEST_FOR_A_CONSTANT)


def with_constant(unit_vectors: np.ndarray, dim: int) -> np.ndarray:
    """The trained columns as that default gave them out."""
    vectors = np.full((len(unit_vectors), dim), _CONSTANT, np.float32)
    np.multiply(unit_vectors, _LENGTH, out=vectors[:, : trained_columns(dim)])
    return vectors
