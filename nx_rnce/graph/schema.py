"""`Schema`: how a graph was read. Results keep it, and later rows are read by it."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

ENDS = "source", "target"
# The roles of an edge table's two columns of node types.
END_TYPES = "source type", "target type"


class Schema(NamedTuple):
    """How a table, a file or a graph's attributes were understood. Pickles hold the fields in this order."""

    roles: dict[str, Hashable]  # the column or edge attribute of each role, such as "time"
    unused: list[Hashable]  # the columns that have no role
    left_out: dict[str, int]  # numbers of rows, by reason
    turned_off: tuple[str, ...] = ()  # roles that no column may take
    directed: bool | None = None
    bipartite: bool = False  # whether a table's two ends, or a matrix's two axes, are separate sets of nodes
    sides: tuple[Hashable, ...] = ()  # the two node types, if every edge joins one of each
    neutral_rating: float | None = None  # a few later rows do not show the whole scale
    date_order: str | None = None  # of dates such as 03/02/25: "dmy", "mdy" or "ymd"
    decimal_mark: str | None = None  # of numbers that were text
    # Further options that were given: dropna, the attributes of features and node types, and those of a file.
    options: dict[str, Any] | None = None
    extension: str | None = None  # of that file
    columns: tuple[Hashable, ...] = ()  # all those of a table, in order. Later rows without names have the same.
    weight_unit: str | None = None  # such as "kg", if the weights were text with a unit

    @classmethod
    def empty(cls) -> "Schema":
        return cls({}, [], {})

    @property
    def is_of_table(self) -> bool:
        return "source" in self.roles

    def to_plain(self) -> dict[str, Any]:
        """As values that JSON can hold."""
        return _plain(self._asdict())

    @classmethod
    def from_info(cls, info: Mapping[str, Any], type_names: tuple[Hashable, ...]) -> "Schema | None":
        """The schema in the `info` of vectors. Those from another tool's file have none."""
        if "schema" in info:
            return cls(**info["schema"])
        return _from_earlier_info(info, type_names) if "weight" in info else None


def extension_of(path: Path) -> str:
    """That of the file's content: .csv for edges.csv.gz."""
    suffixes = [suffix for suffix in map(str.lower, path.suffixes) if suffix not in (".gz", ".bz2", ".xz", ".zip")]
    return suffixes[-1] if suffixes else ""


def _plain(value: Any) -> Any:
    """A column may be called by any object. JSON gets its text."""
    if isinstance(value, dict):
        return {name: _plain(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple):
        entries = [_plain(entry) for entry in value]
        return entries if isinstance(value, list) else tuple(entries)
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | None) else str(value)


def _from_earlier_info(info: Mapping[str, Any], type_names: tuple[Hashable, ...]) -> Schema:
    """Vectors saved without a schema have its parts in several entries."""
    given = {"weight": info["weight"], "edge_type": info.get("edge_type")} | info.get("table", {})
    roles, turned_off = dict(info.get("columns", {})), []
    for role in *ENDS, "weight", "edge_type", "time", "rating":
        name = given.get(role)
        if name is False or (role == "weight" and name is None):
            turned_off.append(role)
        elif name not in (None, "weight") and not _is_placeholder(name):
            roles.setdefault(role, name)
    options: dict[str, Any] = {"dropna": True} if given.get("dropna") else {}
    # Beside a table of features, node_type named one of its columns.
    if info.get("features") != "<DataFrame>":
        named = {option: info.get(option) for option in ("features", "node_type")}
        options |= {option: names for option, names in named.items() if names and not _is_placeholder(names)}
    sides = type_names if len(type_names) == 2 else ()
    are_columns = bool(sides) and sides == tuple(roles.get(end) for end in ENDS)
    return Schema.empty()._replace(
        roles=roles,
        turned_off=tuple(turned_off),
        directed=given.get("directed", info.get("directed")),
        bipartite=given.get("bipartite", are_columns),
        sides=sides,
        neutral_rating=info.get("neutral_rating"),
        options=options,
    )


def _is_placeholder(value: Any) -> bool:
    """Of a value that is not plain, `info` holds only the type, as in "<list>"."""
    return str(value).startswith("<")
