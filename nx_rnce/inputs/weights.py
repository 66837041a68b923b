"""What is said about weights that are missing, or that stand under another name."""

import numbers
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from nx_rnce.runtime.messages import warn

_CUSTOMARY = {"weight", "weights", "value", "score", "strength", "confidence", "rating", "count"}


def words(name: Hashable) -> list[str]:
    """The words of a name like createdAt or user_id2, in lower case."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold())


def sounds_like_weights(name: Hashable) -> bool:
    return not _CUSTOMARY.isdisjoint(words(name))


def point_to_weights(names: Sequence[Hashable], what: str) -> None:
    """Warn that the columns or attributes `names` could be weights, and are not used."""
    if names:
        options = " or ".join(f"weight={name!r}" for name in names[:5])
        warn(f"All edges count alike. Pass {options} to use that {what}, or weight=None to say so.")


def point_to_attributes(names: Iterable[Hashable], values_of: Callable[[Any], Iterable[Any]]) -> None:
    """For edges without the attribute `weight`: warn of others with a customary name, whose numbers differ."""

    def differ(name: Hashable) -> bool:
        given = (value for value in values_of(name) if value is not None)
        first = next(given, None)
        is_numeric = isinstance(first, numbers.Real) or (isinstance(first, str) and re.match(r"[-+]?[.,]?\d", first))
        return bool(is_numeric) and any(type(value) is not type(first) or value != first for value in given)

    point_to_weights([name for name in names if sounds_like_weights(name) and differ(name)], "attribute")


def attribute_names(attributes: Iterable[Mapping[Any, Any]]) -> list[Hashable]:
    return sorted({name for own in attributes for name in own}, key=str)


def missing_as_one(
    weights: np.ndarray, empty: np.ndarray, marked: np.ndarray, name: Callable[[int], str]
) -> np.ndarray:
    """Weights with 1 where a cell is `empty`, or `marked` by NaN or the like, which a failed sum could have left."""
    missing = empty | marked
    if not missing.any():
        return weights
    if marked.any():
        warn(
            f"{name(int(marked.argmax()))} has NaN or NA for a weight, and counts as 1 like any edge without one "
            f"({np.count_nonzero(missing):,} in all). Fill them in, or drop them."
        )
    elif 0 < weights[~missing].max(initial=0) < 1:
        warn(f"{name(int(empty.argmax()))} has no weight and counts as 1, more than any other. Fill it in.")
    return np.where(missing, 1, weights)
