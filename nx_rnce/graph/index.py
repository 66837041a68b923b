"""`NodeIndex`: from the ids that users pass to rows, and back. Every public function matches ids through it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from nx_rnce._core.runtime.errors import MissingNodeError
from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.messages import some, warn
from nx_rnce._core.runtime.tensors import as_plain
from nx_rnce.graph.csr import CSRGraph, NodeTypes

UNKNOWN = -1  # in place of a row or of a type's code
# Longer digit strings are no numbers to anybody, and Python refuses to convert them at 4,300 digits.
PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
# A catalogue may list many items that nobody has bought. Beyond this share, unknown candidates bring a warning.
MAX_UNKNOWN_CANDIDATE_SHARE = 0.9
MISSING_TEXT = "{option}: the graph has no node {node!r}. {hint}"
_MAX_SPELLING_SUGGESTIONS = 200_000  # nodes that an error compares a misspelt id with


class NodeIndex:
    """Finds the row of a node, given in any form that means only one node.

    A *key* is a node as the graph has it. In a typed graph it may be a pair such as ("item", 8), whose *bare id* is 8.
    An id finds the node with that key. Failing that, 8 and "8" find each other, and so do 8, ("item", 8) and "item:8".
    The `types` of a lookup are the codes of the types that a bare id may have there; by default it may have any.

    Parameters
    ----------
    keys : sequence
    types : NodeTypes or None
    row_of : mapping, optional
        The row of each key, if the caller has that already.
    shows_rows : bool
        Whether users see the rows, as they see `kv.vectors`. Then a mask could refer to those.
    missing_text : str
        The error about an unknown id, with fields for the `option` that held it, the `node` and a `hint`.
    """

    def __init__(
        self,
        keys: Sequence[Hashable],
        types: NodeTypes | None = None,
        row_of: Mapping[Hashable, int] | None = None,
        *,
        shows_rows: bool = False,
        missing_text: str = MISSING_TEXT,
    ) -> None:
        self.keys, self.types = keys, types
        self.type_names = types.names if types else ()
        self._row_of = dict(zip(keys, range(len(keys)), strict=True)) if row_of is None else row_of
        self._shows_rows, self._missing_text = shows_rows, missing_text

    @classmethod
    def of(cls, graph: CSRGraph, missing_text: str = MISSING_TEXT) -> NodeIndex:
        return cls(graph.nodes, graph.node_types, missing_text=missing_text)

    def __len__(self) -> int:
        return len(self.keys)

    # From rows to ids

    @cached_property
    def has_typed_keys(self) -> bool:
        """Whether every key is a pair of a type and a bare id."""
        return bool(self.type_names) and all(map(self.is_typed_key, self.keys))

    def is_typed_key(self, node: Any) -> bool:
        return type(node) is tuple and len(node) == 2 and node[0] in self.type_names

    @cached_property
    def type_codes(self) -> np.ndarray:
        """Each row's type. Without types, all have the code 0."""
        return self.types.codes if self.types else np.zeros(len(self), np.int32)

    @cached_property
    def bare_ids(self) -> Sequence[Hashable]:
        return [key[1] for key in self.keys] if self.has_typed_keys else self.keys  # type: ignore[index]

    @cached_property
    def types_share_ids(self) -> bool:
        """Whether some bare id occurs in several types, as where users and items are both counted from 0."""
        return self.has_typed_keys and len(set(map(str, self.bare_ids))) < len(self)

    def ids_at(self, rows: Any, bare: bool = False) -> pd.Index:
        """The keys or the bare ids of some rows, as a column for a result."""
        return (self._bare_id_column if bare else self._key_column)[rows]

    @cached_property
    def _key_column(self) -> pd.Index:
        return pandas_index(self.keys)

    @cached_property
    def _bare_id_column(self) -> pd.Index:
        return pandas_index(self.bare_ids)

    # From ids to rows

    def find(self, node: Any, types: Sequence[int] = ()) -> int:
        """The row of one node, or UNKNOWN."""
        rows = self.matches(node, types)
        if len(rows) > 1:
            raise ValueError(f"{node!r} could be {self.keys[rows[0]]!r} or {self.keys[rows[1]]!r}. Pass the whole key.")
        return rows[0] if rows else UNKNOWN

    def matches(self, node: Any, types: Sequence[int] = ()) -> list[int]:
        """The rows that an id could mean. There are several only where a bare id occurs in several types."""
        node = as_plain(node)
        if not isinstance(node, Hashable):
            raise TypeError(f"A {type(node).__name__} is no node: {node!r:.60}. Pass a flat list of nodes.")
        if (row := self._row_of.get(node)) is not None:
            return [row]
        if self.is_typed_key(node):
            return self._matches_of_type(*node)  # type: ignore[misc]
        names = [self.type_names[code] for code in types] if len(types) and self.types else self.type_names
        for spelling in node, respelt(node):
            if spelling in self._row_of:
                return [self._row_of[spelling]]
            if rows := [self._row_of[name, spelling] for name in names if (name, spelling) in self._row_of]:
                return rows
        key = self.typed_key(node)
        return [] if key is None else self._matches_of_type(*key)

    def _matches_of_type(self, type_name: Hashable, bare_id: Hashable) -> list[int]:
        code = self.type_names.index(type_name)
        return [row for row in self.matches(bare_id, [code]) if self.type_codes[row] == code]

    def typed_key(self, node: Any) -> tuple[Hashable, Hashable] | None:
        """The type and the bare id, if `node` is a typed key or the `node_text` of one."""
        if self.is_typed_key(node):
            return node
        if isinstance(node, str) and ":" in node and self.has_typed_keys:
            for name in self.type_names:
                if node.casefold().startswith(f"{name}:".casefold()):
                    return name, respelt(node[len(f"{name}:") :])
        return None

    def rows(self, ids: Any, types: Sequence[int] = ()) -> np.ndarray:
        """The row of each id in a list or a column, or UNKNOWN."""
        if is_instance(ids, "pandas", "Series"):  # which may be long, and repeat its ids
            codes, distinct = pd.factorize(ids, use_na_sentinel=False)
            return self.rows(distinct.tolist(), types)[codes]
        try:
            rows = self.exact_rows(ids)
        except TypeError:  # `find` says which id has no hash
            rows = np.full(len(ids), UNKNOWN, np.int64)
        for at in np.flatnonzero(rows == UNKNOWN).tolist():
            rows[at] = self.find(ids[at], types)
        return rows

    def exact_rows(self, keys: Iterable[Hashable]) -> np.ndarray:
        """The row of each key, or UNKNOWN. No other spelling is tried."""
        return np.array([self._row_of.get(key, UNKNOWN) for key in keys], np.int64)

    def required_rows(self, ids: Any, option: str, types: Sequence[int] = ()) -> np.ndarray:
        """As `rows`, where an unknown id is an error. `option` names the argument that held the ids."""
        rows = self.rows(ids, types)
        if len(missing := np.flatnonzero(rows == UNKNOWN)):
            raise self.missing_error(list(ids)[missing[0]], option, types)
        return rows

    def rows_with_warning(
        self, ids: list[Any], option: str, types: Sequence[int] = (), tolerated_share: float = 0.0
    ) -> np.ndarray:
        """As `rows`, for a caller that leaves unknown ids out. It warns of them, and fails if all are unknown."""
        rows = self.rows(ids, types)
        missing = [ids[at] for at in np.flatnonzero(rows == UNKNOWN).tolist()]
        if missing and len(missing) == len(ids):
            raise self.missing_error(missing[0], option, types)
        if len(missing) > tolerated_share * len(ids):
            warn(
                f"{len(missing):,} of the {len(ids):,} {option} are not in the graph, and are left out: "
                f"{some(missing)}."
            )
        return rows

    def selection(self, given: Any, option: str, types: Sequence[int] = (), tolerated_share: float = 0.0) -> np.ndarray:
        """The rows of the known nodes in any collection of ids, each once, in the order given."""
        if len(types) == 0 and getattr(given, "name", None) in self.type_names:  # a column named after a type
            types = [self.type_names.index(given.name)]
        rows = self.rows_with_warning(self.listed(given, option, types), option, types, tolerated_share)
        return np.array(list(dict.fromkeys(rows[rows != UNKNOWN].tolist())), np.int64)

    def distinct_rows(self, nodes: Sequence[Hashable], spelling: Callable[[Any], str] | None = None) -> np.ndarray:
        """As `rows`, for the nodes of another graph. No two of them get one row, and an equal key comes first.

        A `spelling` also matches the nodes that it turns into the same text as a key.
        """
        rows = self.exact_rows(nodes)
        unmatched = np.flatnonzero(rows == UNKNOWN).tolist()
        is_free = np.ones(len(self), bool)
        is_free[rows[rows != UNKNOWN]] = False
        if not unmatched or not is_free.any():
            return rows
        row_of_text = {spelling(self.keys[row]): row for row in np.flatnonzero(is_free).tolist()} if spelling else {}
        for at in unmatched:
            row = row_of_text.get(spelling(nodes[at]), UNKNOWN) if spelling else self.find(nodes[at])
            if row != UNKNOWN and is_free[row]:
                rows[at], is_free[row] = row, False
        return rows

    def missing_error(self, node: Any, option: str, types: Sequence[int] = ()) -> MissingNodeError:
        rows = np.flatnonzero(np.isin(self.type_codes, types)) if len(types) else np.arange(len(self))
        hint = f"The nodes are {some([self.keys[row] for row in rows[:6]])}."
        if isinstance(node, str):
            ids = [self.bare_ids[row] for row in rows[:_MAX_SPELLING_SUGGESTIONS].tolist()]
            if close := difflib.get_close_matches(node, [text for text in ids if isinstance(text, str)], 1):
                hint = f"Did you mean {close[0]!r}?"
        return MissingNodeError(self._missing_text.format(option=option, node=node, hint=hint))

    # Collections of ids

    def listed(self, given: Any, option: str, types: Sequence[int] = ()) -> list[Any]:
        """The ids in a list, array, tensor, column or other iterable; or those that a mask selects."""
        given = as_pandas(given)
        if is_instance(given, "pandas", "DataFrame"):
            raise TypeError(f"{option} must be a list of nodes, not a table. Pass one of its columns.")
        is_series = is_instance(given, "pandas", "Series")
        if is_series and pd.api.types.is_bool_dtype(given) and not isinstance(given.index, pd.RangeIndex):
            return given.index[given.fillna(False)].tolist()
        ids = given.tolist() if hasattr(given, "tolist") else as_plain(given)
        if self._is_one_node(ids):
            raise TypeError(f"{option} must be a list of nodes, such as [{ids!r}].")
        ids = list(ids)
        if not self._is_mask(ids):
            return [as_plain(node) for node in ids]
        # A Series that has only row numbers belongs to some table of the user's.
        if is_series or not self.are_numbered(len(ids), types) or (self._shows_rows and self.is_shuffled_range):
            raise TypeError(
                f"{option} is a mask, and nothing tells which node each of its flags is about. "
                "Pass the ids, as in ids[mask]."
            )
        return np.flatnonzero(ids).tolist()

    def _is_one_node(self, given: Any) -> bool:
        """A string or a tuple would be taken apart in silence."""
        if isinstance(given, tuple) and all(isinstance(part, Hashable) for part in given):
            is_node = given in self._row_of or (self.is_typed_key(given) and given[0] not in self._row_of)
            return is_node and not all(part in self._row_of for part in given)
        return isinstance(given, str) or not isinstance(given, Iterable)

    def _is_mask(self, ids: list[Any]) -> bool:
        if not (ids and all(isinstance(flag, bool | np.bool_) for flag in ids)):
            return False
        # True and False may be nodes too.
        return not any(
            isinstance(self.keys[self._row_of[flag]], bool) for flag in (False, True) if flag in self._row_of
        )

    def are_numbered(self, count: int, types: Sequence[int] = ()) -> bool:
        """Whether the ids of these types are integers from 0 up to `count - 1`, as the columns of a matrix are."""
        ids = self.keys
        if self.has_typed_keys and len(types):
            ids = [self.bare_ids[row] for row in np.flatnonzero(np.isin(self.type_codes, types)).tolist()]
        return are_integers(ids) and min(ids) >= 0 and max(ids) + 1 == count  # type: ignore[type-var, operator]

    @cached_property
    def is_shuffled_range(self) -> bool:
        """Whether the nodes are 0 to n-1 in another order, so that position i could mean row i or node i."""
        return self.are_numbered(len(self)) and list(self.keys) != list(range(len(self)))


def are_integers(ids: Iterable[Hashable]) -> bool:
    kinds = set(map(type, ids))
    return bool(kinds) and all(kind is int or issubclass(kind, np.integer) for kind in kinds)


def respelt(node: Any) -> Hashable:
    """The text of a whole number, or the number of a text. A file has ints where all its ids are, else texts."""
    if isinstance(node, str):
        digits = node.removesuffix(".0")
        return int(digits) if PLAIN_INTEGER.fullmatch(digits) else node
    is_whole = isinstance(node, int | np.integer) or (isinstance(node, float) and node.is_integer())
    return str(int(node)) if is_whole and not isinstance(node, bool) else node


def node_text(node: Hashable) -> str:
    """A node as it is typed on the command line, and shown on a map: ("user", 5) is user:5."""
    return ":".join(map(str, node)) if isinstance(node, tuple) else str(node)


def pandas_index(nodes: Sequence[Hashable]) -> pd.Index:
    """Nodes as an Index. Left to itself, pandas would turn 1 beside 0.5 into a float, and tuples into levels."""
    dtype = None if set(map(type, nodes)) in ({int}, {str}) else object
    return pd.Index(list(nodes), dtype, name="node", tupleize_cols=False)
