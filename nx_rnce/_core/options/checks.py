"""Checks of single values. Each takes an option's name and value, and returns the value as a plain Python object."""

import math
import os
from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from typing import Any

from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.messages import suggestion

Check = Callable[[str, Any], Any]

_NO_LIMIT = 2**62


def anything(name: str, value: Any) -> Any:
    """Accept any value. Names of columns and attributes are checked later, against the graph."""
    return value


def one_of(valid: Collection[object]) -> Check:
    """Make a check for one of the `valid` names."""

    def check(name: str, value: Any) -> Any:
        if not (value is None or isinstance(value, str)) or value not in valid:
            raise ValueError(f"Unknown {name} {value!r}. {suggestion(value, valid)}")
        return value

    return check


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def whole(lowest: int = 1, highest: int = _NO_LIMIT) -> Check:
    """Make a check for a whole number from `lowest` to `highest`."""

    def check(name: str, value: Any) -> int:
        # Whole floats are accepted, since people write samples=3e8.
        if not (_is_number(value) and value == int(value) and lowest <= value <= highest):
            limits = f"of {lowest} or more" if highest == _NO_LIMIT else f"from {lowest} to {highest:,}"
            raise ValueError(f"{name} must be a whole number {limits}, not {value!r}.")
        return int(value)

    return check


def number(meaning: str, holds: Callable[[float], bool]) -> Check:
    """Make a check for a finite number for which `holds` is true. `meaning` describes those numbers in the error."""

    def check(name: str, value: Any) -> float:
        if not (_is_number(value) and holds(value)):
            raise ValueError(f"{name} must be a number {meaning}, not {value!r}.")
        return float(value)

    return check


positive = number("above 0", lambda value: value > 0)
not_negative = number("of 0 or more", lambda value: value >= 0)
fraction = number("between 0 and 1", lambda value: 0 < value < 1)


def progress(name: str, value: Any) -> Any:
    """Accept a flag, or the callback by which a nested run reports to the outer one."""
    return value if callable(value) else flag(name, value)


def flag(name: str, value: Any) -> bool:
    """Accept True or False."""
    if not (isinstance(value, bool) or is_instance(value, "numpy", "bool_")):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def flag_or_bit(name: str, value: Any) -> bool:
    """Accept True, False, 1 or 0."""
    if isinstance(value, Real) and value in (0, 1):
        return bool(value)
    return flag(name, value)


def one_or_two_weights(name: str, value: Any) -> Any:
    """Accept a number of 0 or more, or a pair of them."""
    if isinstance(value, tuple | list) and len(value) == 2:
        return tuple(not_negative(name, half) for half in value)
    return not_negative(name, value)


def start(name: str, value: Any) -> Any:
    """Accept a value of `init`: the name of an initialization, or earlier vectors."""
    is_vectors = is_instance(value, "gensim.models", "KeyedVectors") or is_instance(value, "numpy", "ndarray")
    is_name = isinstance(value, str) and value in ("random", "spectral")
    if is_vectors or is_name or isinstance(value, Mapping):
        return value
    shown = repr(value) if isinstance(value, str) else f"a {type(value).__name__}"
    raise ValueError(
        f"init must be 'random', 'spectral' or earlier vectors (a result, a dict or an array), not {shown}."
    )


def metapaths(name: str, value: Any) -> tuple[tuple[Any, ...], ...]:
    """Accept a list of sequences of node types."""

    def is_metapath(path: object) -> bool:
        return isinstance(path, list | tuple) and len(path) >= 2

    if not (isinstance(value, list | tuple) and value and all(map(is_metapath, value))):
        raise ValueError(
            f"metapaths must be a list of sequences of two or more node types, such as "
            f"[('author', 'paper', 'author')], not {value!r}."
        )
    return tuple(map(tuple, value))


def seed(name: str, value: Any) -> Any:
    """Accept a whole number of 0 or more, or a NumPy generator."""
    if is_instance(value, "numpy.random", "Generator") or is_instance(value, "numpy.random", "RandomState"):
        return value
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 0:
        raise ValueError(f"seed must be a whole number of 0 or more, or a NumPy generator, not {value!r}.")
    return int(value)


def folder(name: str, value: Any) -> str:
    """Accept a path that is not empty."""
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise ValueError(f"{name} must be the path of a folder, not {value!r}.")
    return os.fspath(value)


def client(name: str, value: Any) -> Any:
    """Accept a Dask client."""
    if not is_instance(value, "distributed", "Client"):
        raise ValueError(
            f"client must be a dask.distributed.Client, not a {type(value).__name__}. "
            "Dask comes with the extra 'dask': pip install 'nx-rnce[dask]'"
        )
    return value


def refuse_unused(reason: str, **options: object) -> None:
    """Raise if one of these options was given. `reason` says which other choice leaves it without effect."""
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"{name} has no effect {reason}. Leave it out.")
