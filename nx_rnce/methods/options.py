"""Every option's valid values, checked once as a call comes in."""

import difflib
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from gensim.models import KeyedVectors

from nx_rnce.training.grouped import LARGEST_GROUP
from nx_rnce.training.objectives import DISTANCES

Seed = int | np.random.Generator
# Takes an option's name and value, and returns the value as a plain Python object.
Check = Callable[[str, Any], Any]


def suggestion(given: object, valid: Iterable[object]) -> str:
    """The valid values, and the one that `given` may have meant."""
    names = [name for name in valid if isinstance(name, str)]
    close = difflib.get_close_matches(str(given).lower(), names, 1)
    return (f"Did you mean {close[0]!r}? " if close else "") + f"Choose from {', '.join(map(repr, valid))}."


def one_of(valid: Collection[object]) -> Check:
    def check(name: str, value: Any) -> Any:
        if not (value is None or isinstance(value, str)) or value not in valid:
            raise ValueError(f"Unknown {name} {value!r}. {suggestion(value, valid)}")
        return value

    return check


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def whole(lowest: int = 1, highest: int = 2**62) -> Check:
    def check(name: str, value: Any) -> int:
        # 3e8 is how people write a budget.
        if not (_is_number(value) and value == int(value) and lowest <= value <= highest):
            limits = f"of {lowest} or more" if highest == 2**62 else f"from {lowest} to {highest:,}"
            raise ValueError(f"{name} must be a whole number {limits}, not {value!r}.")
        return int(value)

    return check


def number(meaning: str, holds: Callable[[float], bool]) -> Check:
    def check(name: str, value: Any) -> float:
        if not (_is_number(value) and holds(value)):
            raise ValueError(f"{name} must be a number {meaning}, not {value!r}.")
        return float(value)

    return check


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


positive = number("above 0", lambda value: value > 0)
not_negative = number("of 0 or more", lambda value: value >= 0)
fraction = number("between 0 and 1", lambda value: 0 < value < 1)


def _beta(name: str, value: Any) -> Any:
    if isinstance(value, tuple | list) and len(value) == 2:
        return tuple(not_negative(name, half) for half in value)
    return not_negative(name, value)


def _init(name: str, value: Any) -> Any:
    if isinstance(value, KeyedVectors | Mapping | np.ndarray) or (isinstance(value, str) and value in ("random", "spectral")):
        return value
    shown = repr(value) if isinstance(value, str) else f"a {type(value).__name__}"
    raise ValueError(f"init must be 'random', 'spectral' or earlier vectors (a result, a dict or an array), not {shown}.")


def _seed(name: str, value: Any) -> Any:
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return value
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 0:
        raise ValueError(f"seed must be a whole number of 0 or more, or a NumPy generator, not {value!r}.")
    return int(value)


CHECKS: dict[str, Check] = {
    "beta": _beta,
    "dim": whole(),
    "dist": one_of(DISTANCES),
    "gamma": positive,
    "group_size": whole(1, LARGEST_GROUP),
    "init": _init,
    "learning_rate": positive,
    "negatives": whole(1, 1000),
    "progress": flag,
    "samples": whole(),
    "seed": _seed,
    "weight": lambda _, value: value,  # only the graph can tell
    "workers": whole(1, 4096),
}
