"""Every option's valid values, checked once as a call comes in."""

import math
import os
from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from gensim.models import KeyedVectors

from nx_rnce.graph.convert import is_instance
from nx_rnce.runtime.messages import suggestion
from nx_rnce.schedules.parts import MOST_PARTS
from nx_rnce.training.grouped import LARGEST_GROUP
from nx_rnce.training.objectives import DISTANCES, KERNELS

Seed = int | np.random.Generator
Folder = str | os.PathLike[str]
# For a method that has a distance only with some objectives. None cannot say so: it means plain NCE.
DEFAULT_DIST = "default"
# Takes an option's name and value, and returns the value as a plain Python object.
Check = Callable[[str, Any], Any]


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
    if isinstance(value, KeyedVectors | Mapping | np.ndarray) or (
        isinstance(value, str) and value in ("random", "spectral")
    ):
        return value
    shown = repr(value) if isinstance(value, str) else f"a {type(value).__name__}"
    raise ValueError(
        f"init must be 'random', 'spectral' or earlier vectors (a result, a dict or an array), not {shown}."
    )


def _seed(name: str, value: Any) -> Any:
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return value
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 0:
        raise ValueError(f"seed must be a whole number of 0 or more, or a NumPy generator, not {value!r}.")
    return int(value)


def _folder(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise ValueError(f"{name} must be the path of a folder, not {value!r}.")
    return os.fspath(value)


def _client(name: str, value: Any) -> Any:
    if not is_instance(value, "distributed", "Client"):
        raise ValueError(
            f"client must be a dask.distributed.Client, not a {type(value).__name__}. "
            "Dask comes with the extra 'dask': pip install 'nx-rnce[dask]'"
        )
    return value


_walk_bias = number("from 1e-12 to 1e12", lambda value: 1e-12 <= value <= 1e12)

CHECKS: dict[str, Check] = {
    "alpha": positive,
    "beta": _beta,
    "checkpoint": _folder,
    "client": _client,
    "damping": number("above 0 and at most 0.999", lambda value: 0 < value <= 0.999),
    "decay": positive,
    "dim": whole(),
    "dist": one_of(DISTANCES),
    "epochs": whole(),
    "freeze": flag,
    "gamma": positive,
    "group_size": whole(1, LARGEST_GROUP),
    "hierarchical": flag,
    "init": _init,
    "kernel": one_of(KERNELS),
    "learning_rate": positive,
    "negatives": whole(1, 1000),
    "num_walks": whole(),
    "output": _folder,
    "p": _walk_bias,
    "parts": whole(1, MOST_PARTS),
    "progress": flag,
    "q": _walk_bias,
    "rns": flag,
    "samples": whole(),
    "schedule": one_of(("hogwild", "blocks")),
    "seed": _seed,
    "sigma": positive,
    "similarity": one_of(("ppr", "adjacency", "simrank")),
    "task": one_of(("classification", "links", "reconstruction")),
    "walk_length": whole(2, 10_000),
    "weight": lambda _, value: value,  # only the graph can tell
    "weighted_bias": flag,
    "window": whole(1, 200),
    "workers": whole(1, 4096),
}
