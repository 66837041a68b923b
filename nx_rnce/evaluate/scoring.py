"""What the scores of vectors have in common."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.options.checks import flag


def one_or_many(given: Any) -> list[Any]:
    """An option that takes one value or a list of them, as a list."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def scored_vectors(vectors: np.ndarray, normalize: bool) -> np.ndarray:
    """The vectors as they are scored."""
    values = np.asarray_chkfinite(vectors, np.float64)
    return unit_rows(values) if flag("normalize", normalize) else values


def mean_and_spread(scores: list[dict], by: str) -> pd.DataFrame:
    """Each score's mean over the repeats, and beside it their standard deviation."""
    groups = pd.DataFrame(scores).groupby(by, sort=False)
    means, spreads = groups.mean(), groups.std(ddof=0).add_suffix("_std")
    return means.join(spreads)[[column for name in means for column in (name, f"{name}_std")]]
