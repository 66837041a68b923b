"""Which columns of a table hold the two ends of an edge, and its weight."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from nx_rnce.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce.runtime.messages import suggestion, warn

_THINGS = "node", "id", "nodeid", "vertex", "gene", "protein", "interactor", "user", "name"
_END_NAMES = [
    *(
        (first + suffix, second + suffix)
        for first, second in [("source", "target"), ("src", "dst"), ("src", "dest"), ("from", "to"), ("user", "item")]
        for suffix in ("", "id", "node", "nodeid")
    ),
    *((thing + first, thing + second) for thing in _THINGS for first, second in ("12", "ab")),
    ("source", "destination"),
    ("bait", "prey"),
    ("u", "v"),
]
_NOT_WEIGHTS = re.compile(r"time|date|year|^ts$|^day$|id$|^index$|^unnamed|^$")
_LIKELY_WEIGHTS = re.compile(r"score|weight|confidence|rating|count")
_ROW_NUMBERS = re.compile(r"(unnamed0|index|id|edge|edgeid|row|no|nr|number|)")
_TIMES = re.compile(r"time|date|^ts$|edat$")


class Columns(NamedTuple):
    """Positions, and what a bipartite graph calls its two sides."""

    source: int
    target: int
    weight: int | None
    sides: tuple[Hashable, Hashable]


def plain(name: Hashable) -> str:
    """A column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def usual_ends(names: Sequence[Hashable]) -> tuple[int, int] | None:
    """The positions of two columns with customary names, such as source and target."""
    plains = [plain(name) for name in names]
    return next(((plains.index(a), plains.index(b)) for a, b in _END_NAMES if a in plains and b in plains), None)


def find_column(names: Sequence[Hashable], wanted: Hashable, option: str) -> int:
    """By name; failing that by name in any case, or by position from 0."""
    for same in (lambda name: name == wanted), (lambda name: plain(name) == plain(wanted)):
        found = [position for position, name in enumerate(names) if same(name)]
        if len(found) > 1:
            raise ValueError(f"{len(found)} columns are called {wanted!r}. Give {option} as a position from 0.")
        if found:
            return found[0]
    if str(wanted).isdecimal() and int(str(wanted)) < len(names):
        return int(str(wanted))
    raise ValueError(f"{option}={wanted!r} names no column. {suggestion(wanted, names)}")


def choose_columns(names: Sequence[Hashable], options: GraphOptions, numeric: Sequence[bool]) -> Columns:
    """The columns that the options name, and otherwise those that custom suggests."""
    if len(names) < 2:
        raise ValueError(f"An edge table needs two columns of nodes, and this has only {list(names)}.")
    weight, weighing = options.weight, None
    if weight is not None and (weight != DEFAULT_WEIGHT or DEFAULT_WEIGHT in map(plain, names)):
        weighing = find_column(names, weight, "weight")
    source, target = _ends(names, options, weighing)
    if len({source, target, weighing}) < 3:
        raise ValueError(f"source, target and weight must be different columns of {list(names)}.")
    if weighing is None and weight is not None:
        _point_to_weights([name for at, name in enumerate(names) if numeric[at] and at not in (source, target)])
    named = all(isinstance(names[side], str) for side in (source, target)) and names[source] != names[target]
    return Columns(source, target, weighing, (names[source], names[target]) if named else ("source", "target"))


def _point_to_weights(unused: list[Hashable]) -> None:
    unused = [name for name in unused if not _NOT_WEIGHTS.search(plain(name))]
    # A total stands after its parts.
    likely = [name for name in unused if _LIKELY_WEIGHTS.search(plain(name))][-1:] or unused
    if likely:
        options = " or ".join(f"weight={name!r}" for name in likely[:5])
        warn(f"All edges count alike. Pass {options} to use that column, or weight=None to say so.")


def _ends(names: Sequence[Hashable], options: GraphOptions, weighing: int | None) -> tuple[int, int]:
    if options.source is not None and options.target is not None:
        return find_column(names, options.source, "source"), find_column(names, options.target, "target")
    if options.source is not None or options.target is not None:
        raise ValueError("Give both source and target, or neither.")
    if usual := usual_ends(names):
        return usual
    if len(names) > 2 and (weighing in (0, 1) or _first_two_are_doubtful([plain(name) for name in names])):
        raise ValueError(f"It is unclear which of the columns {list(names)} hold the nodes. Pass source= and target=.")
    return 0, 1


def _first_two_are_doubtful(plains: list[str]) -> bool:
    if _ROW_NUMBERS.fullmatch(plains[0]) or any(map(_TIMES.search, plains[:2])):
        return True
    if _are_twins(*plains[:2]):
        return False
    return any(name.endswith("id") for name in plains[2:]) or any(map(_are_twins, plains[1:], plains[2:]))


def _are_twins(first: str, second: str) -> bool:
    """As "interactor A" and "interactor B" are."""
    return len(first) > 1 and first[:-1] == second[:-1] and first[-1:] + second[-1:] in ("12", "ab")
