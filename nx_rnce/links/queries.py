"""From the ids that users ask with to rows, and from rows to the tables that they get."""

import difflib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nx_rnce._core.runtime.errors import MissingNodeError
from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.messages import some, warn
from nx_rnce._core.runtime.tensors import as_plain
from nx_rnce.graph.csr import NodeTypes, Reading
from nx_rnce.io.cells.ids import as_index, respelt
from nx_rnce.io.later_rows import later_columns
from nx_rnce.validation.metrics import Scored
from nx_rnce.vectors.node_vectors import listed_nodes, node_index

UNKNOWN = -1
# A catalogue may list this share of items that nobody has bought.
UNSOLD = 0.9
_MOST_COMPARED = 200_000


class Pairs(NamedTuple):
    """As the user gave them."""

    sources: pd.Series
    targets: pd.Series
    relations: pd.Series | None = None

    def take(self, rows: np.ndarray) -> "Pairs":
        return Pairs(self.sources.iloc[rows], self.targets.iloc[rows])


class Nodes:
    """A graph's nodes. Beside the `types` that a place takes, a bare id stands for a key like ("item", id)."""

    def __init__(
        self, keys: Sequence[Hashable], types: NodeTypes | None, rows: Mapping[Hashable, int] | None = None
    ) -> None:
        self.keys, self.types = keys, types
        self._rows = dict(zip(keys, range(len(keys)), strict=True)) if rows is None else rows
        self.names = types.names if types else ()
        self.are_pairs = bool(types) and all(
            type(key) is tuple and len(key) == 2 and key[0] in self.names for key in keys
        )

    @cached_property
    def index(self) -> pd.Index:
        return node_index(list(self.keys))

    @cached_property
    def bare_index(self) -> pd.Index:
        return node_index([key[1] for key in self.keys]) if self.are_pairs else self.index  # type: ignore[index]

    def find(self, node: Any, types: Sequence[int] = ()) -> int:
        """A node's row, or UNKNOWN. An id may be text where the graph has a number, and the other way round."""
        if not isinstance(node, Hashable):
            raise TypeError(f"A {type(node).__name__} is no node: {node!r:.60}. Pass a flat list of nodes.")
        if (row := self._rows.get(node)) is not None:
            return row
        if type(node) is tuple and len(node) == 2 and node[0] in self.names and self.types:
            types, node = [self.names.index(node[0])], node[1]
            if not self.are_pairs:
                row = self.find(node)
                return row if row != UNKNOWN and self.types.codes[row] == types[0] else UNKNOWN
        for spelling in node, respelt(node):
            keys = [(self.names[code], spelling) for code in types] if self.are_pairs else [spelling]
            if len(found := [key for key in keys if key in self._rows]) > 1:
                raise ValueError(f"{node!r} could be {found[0]!r} or {found[1]!r}. Pass the whole key.")
            if found:
                return self._rows[found[0]]
        return UNKNOWN

    def refuse(self, node: Any, name: str, types: Sequence[int] = ()) -> MissingNodeError:
        rows = (
            np.flatnonzero(np.isin(self.types.codes, types)) if self.types and len(types) else np.arange(len(self.keys))
        )
        texts = [own for own in self.bare_index[rows[:_MOST_COMPARED]].tolist() if isinstance(own, str)]
        close = difflib.get_close_matches(node, texts, 1) if isinstance(node, str) else []
        hint = f"Did you mean {close[0]!r}?" if close else f"It has {some(self.index[rows[:6]].tolist())}."
        return MissingNodeError(
            f"{name}: the graph has no node {node!r}. {hint} top_for asks about a new node, and update adds it."
        )

    def each(self, ids: pd.Series, types: Sequence[int] = ()) -> np.ndarray:
        """The row of each, or UNKNOWN."""
        codes, distinct = pd.factorize(ids, use_na_sentinel=False)
        return np.array([self.find(node, types) for node in distinct.tolist()], np.int64)[codes]

    def all_of(self, ids: pd.Series, name: str, types: Sequence[int] = ()) -> np.ndarray:
        rows = self.each(ids, types)
        if len(missing := np.flatnonzero(rows == UNKNOWN)):
            raise self.refuse(ids.iloc[missing[:1]].tolist()[0], name, types)
        return rows

    def known(self, nodes: list[Any], name: str, types: Sequence[int], tolerated: float = 0.0) -> np.ndarray:
        """The row of each, or UNKNOWN. More than the `tolerated` share of those bring a warning, and all an error."""
        rows = np.array([self.find(node, types) for node in nodes], np.int64)
        missing = [nodes[at] for at in np.flatnonzero(rows == UNKNOWN).tolist()]
        if missing and len(missing) == len(nodes):
            raise self.refuse(missing[0], name, types)
        if len(missing) > tolerated * len(nodes):
            warn(
                f"{len(missing):,} of the {len(nodes):,} {name} are not in the graph, and are left out: "
                f"{some(missing)}."
            )
        return rows

    def distinct(self, given: Any, name: str, types: Sequence[int], tolerated: float = 0.0) -> np.ndarray:
        """The rows of a list of nodes or of a mask, each once."""
        rows = self.known(self.listed(given, name, types), name, types, tolerated)
        return np.array(list(dict.fromkeys(rows[rows != UNKNOWN].tolist())), np.int64)

    def listed(self, given: Any, name: str, types: Sequence[int]) -> list[Any]:
        if isinstance(given := as_pandas(given), pd.DataFrame):
            raise TypeError(f"{name} must be a list of nodes, not a table. Pass one of its columns.")
        if (
            isinstance(given, pd.Series)
            and pd.api.types.is_bool_dtype(given)
            and not isinstance(given.index, pd.RangeIndex)
        ):
            return given.index[given.fillna(False)].tolist()
        nodes = list(
            given.tolist() if isinstance(given, np.ndarray | pd.Series) else listed_nodes(given, self._rows, name)
        )
        if not (nodes and all(isinstance(node, bool | np.bool_) for node in nodes)) or self._has_flags_as_nodes():
            return nodes
        if isinstance(given, pd.Series) or not self.are_positions(len(nodes), types):
            raise TypeError(
                f"{name} is a mask, and nothing tells which node each of its flags is about. "
                "Pass the ids, as in ids[mask]."
            )
        return np.flatnonzero(np.asarray(nodes)).tolist()

    def _has_flags_as_nodes(self) -> bool:
        return any(flag in self._rows and isinstance(self.keys[self._rows[flag]], bool) for flag in (False, True))

    def are_positions(self, count: int, types: Sequence[int]) -> bool:
        """Whether the nodes of these types are numbered from 0 to `count - 1`, as a matrix's columns are."""
        ids = (
            self.bare_index[np.isin(self.types.codes, types)]
            if self.types and self.are_pairs and len(types)
            else self.index
        )
        return ids.inferred_type == "integer" and ids.min() >= 0 and ids.max() + 1 == count

    def pairs(self, given: Any, reading: Reading | None = None, relations: Sequence[Hashable] = ()) -> Pairs:
        """From a table, an array or a list. With `relations`, a row may be a head, a relation and a tail."""
        if isinstance(given := as_pandas(given), pd.DataFrame):
            roles = later_columns(given, reading, self.names)
            return Pairs(*(given.iloc[:, roles[role]] for role in ("source", "target", "edge_type") if role in roles))
        if isinstance(given, np.ndarray) and given.ndim == 2 and given.shape[1] == 2:
            return Pairs(pd.Series(given[:, 0]), pd.Series(given[:, 1]))
        rows = list(given.tolist() if isinstance(given, np.ndarray) else as_plain(given))
        are_triples = bool(relations and rows) and all(_has_length(row, 3) for row in rows)
        for row in () if are_triples else (row for row in rows if not _has_length(row, 2)):
            raise ValueError(
                f"{row!r:.60} is not a pair of nodes. Pass a list such as [(u, v)]; of a multigraph, G.edges()."
            )
        columns = [pd.Series(as_index([as_plain(row[at]) for row in rows])) for at in range(2 + are_triples)]
        return Pairs(columns[0], columns[2], columns[1]) if are_triples else Pairs(*columns)

    def table(self, found: Scored, bare_ids: bool = False) -> pd.DataFrame:
        keys = self.bare_index if bare_ids else self.index
        return pd.DataFrame(
            {"source": keys[found.sources], "target": keys[found.targets], "score": found.scores}, copy=False
        )


def _has_length(row: Any, length: int) -> bool:
    return isinstance(row, Iterable) and not isinstance(row, str) and hasattr(row, "__getitem__") and len(row) == length  # type: ignore[arg-type]


def one_end(sources: Any, targets: Any) -> tuple[Any, str]:
    """The nodes that ask, and what they are called."""
    if sources is not None and targets is not None:
        raise ValueError("Pass sources or targets, whichever you want a list for. candidates limits the other end.")
    return (sources, "sources") if targets is None else (targets, "targets")
