"""Which node each row of a node table is about."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from nx_rnce._core.runtime.lazy import pd
from nx_rnce.graph.index import UNKNOWN, NodeIndex, respelt
from nx_rnce.graph.schema import ENDS, Schema
from nx_rnce.graph.sides import UNNAMED_SIDES
from nx_rnce.io.cells.ids import as_index
from nx_rnce.io.cells.names import is_id, plain, side_of, stem


def type_named(index: NodeIndex, name: Hashable) -> int | None:
    """The code of the type that a column such as `item_id` is named after."""
    for code, type_name in enumerate(index.type_names):
        if name is not None and (type_name == name or stem(type_name) == stem(name) != ""):
            return code
    if side_of(name) is None or len(index.type_names) != 2:
        return None
    # "customer" names the side that the graph calls "user", or "source".
    sides = [code if side in UNNAMED_SIDES else side_of(side) for code, side in enumerate(index.type_names)]
    return sides.index(side_of(name)) if side_of(name) in sides else None


def keyed_table(
    table: pd.DataFrame, index: NodeIndex, schema: Schema | None, option: str, code: int | None = None
) -> tuple[pd.DataFrame, int | None]:
    """The table indexed by the graph's keys, and the one type that its nodes have, if that is given or clear.

    An id that the graph lacks gets the form of a key of that type.
    """
    if (column := id_column(table, index, schema, option, code)) is not None:
        table = table.dropna(how="all").set_index(column)
    if table.index.nlevels == 1 and table.index.hasnans:
        raise ValueError(f"A row of {option} has no node. Drop it.")
    keys, code = keys_of(
        table.index.tolist(), index, option, type_named(index, table.index.name) if code is None else code
    )
    return table.set_axis(as_index(keys)), code


def keys_of(
    ids: list[Hashable], index: NodeIndex, option: str, code: int | None = None
) -> tuple[list[Hashable], int | None]:
    """As `keyed_table`, for the ids alone."""
    ids = [_whole(node) for node in ids]
    if code is None:
        code = _type_of_bare_ids(ids, index, option)
    rows = index.rows(ids, [] if code is None else [code])
    if code is not None and not index.has_typed_keys:
        _refuse_other_types(rows, code, index)
    # Where the known ids have the other spelling, so will the new ones.
    known = [(node, index.bare_ids[row]) for node, row in zip(ids, rows.tolist(), strict=True) if row != UNKNOWN]
    needs_respelling = bool(known) and all(node != bare_id == respelt(node) for node, bare_id in known)

    def new_key(node: Hashable) -> Hashable:
        if key := index.typed_key(node):
            return key
        node = respelt(node) if needs_respelling else node
        return (index.type_names[code], node) if code is not None and index.has_typed_keys else node

    keys = [new_key(node) if row == UNKNOWN else index.keys[row] for node, row in zip(ids, rows.tolist(), strict=True)]
    return keys, code


def _type_of_bare_ids(ids: list[Hashable], index: NodeIndex, option: str) -> int | None:
    """The type that all the known ids have. They may have several, unless the graph's types share ids."""
    if not index.types:
        return None
    bare = [node for node in ids if index.typed_key(node) is None]
    codes = sorted({int(index.type_codes[row]) for node in bare for row in index.matches(node)} - {UNKNOWN})
    if len(codes) > 1 and index.types_share_ids:
        raise ValueError(
            f"The ids of {option} could be those of {index.type_names[codes[0]]!r} or of "
            f"{index.type_names[codes[1]]!r}. Give their column, or the index, one of these names."
        )
    return codes[0] if len(codes) == 1 and len(bare) == len(ids) else None


def _refuse_other_types(rows: np.ndarray, code: int, index: NodeIndex) -> None:
    rows = rows[rows != UNKNOWN]
    if len(others := rows[~np.isin(index.type_codes[rows], [code, UNKNOWN])]):
        raise ValueError(
            f"{index.keys[others[0]]!r} is listed as a {index.type_names[code]!r}, and is a node of another type in "
            "the graph. Pass bipartite=True to keep the two apart."
        )


def id_column(
    table: pd.DataFrame, index: NodeIndex, schema: Schema | None, option: str, code: int | None = None
) -> Hashable:
    """The column that names the nodes, or None if the table's index does. `read_csv` leaves row numbers there."""
    if table.index.dtype.kind not in "iu" or not is_row_label("" if table.index.name is None else table.index.name):
        return None
    rows = range(len(index)) if code is None else np.flatnonzero(index.type_codes == code).tolist()
    node_texts = {str(index.bare_ids[row]) for row in rows}
    columns = dict(table.dropna(how="all").items())

    def nodes_named(cells: pd.Series | pd.Index) -> int:
        return len(node_texts.intersection(str(_whole(cell)) for cell in cells.tolist()))

    if named := _columns_called_ids(list(columns), index, schema, code):
        return max(named, key=lambda name: (columns[name].dropna().is_unique, nodes_named(columns[name])))

    # Under any other name, a column must name most nodes, and at least as many as the table's index does.
    usable = [name for at, (name, cells) in enumerate(columns.items()) if _could_hold_ids(cells, at < 2 or is_id(name))]
    best = max(usable, key=lambda name: nodes_named(columns[name]), default=None)
    if best is None or 2 * nodes_named(columns[best]) <= min(len(table), len(node_texts)):
        return None
    gain = nodes_named(columns[best]) - nodes_named(table.index)
    if columns[best].dtype.kind not in "iu":
        return best if gain >= 0 else None
    if gain > 0 and (table.index.is_unique or is_id(best)):
        return best
    if gain != 0 or not is_id(best) or not isinstance(table.index, pd.RangeIndex):
        return None
    if not np.array_equal(columns[best], table.index):
        raise ValueError(
            f"Both the index of {option} and its column {best!r} could name the nodes. "
            f"Pass set_index({best!r}), or rename_axis('node')."
        )
    return best


def _columns_called_ids(
    names: Sequence[Hashable], index: NodeIndex, schema: Schema | None, code: int | None
) -> list[Hashable]:
    """Those called id or node, or after a node type or an end of the edges."""
    ends = [schema.roles.get(end) for end in ENDS] if schema else []
    kinds = [*index.type_names, *ends] if code is None else [index.type_names[code]]
    stems = {"node", *(stem(kind) for kind in kinds if isinstance(kind, str))} - {""}

    def is_called_id(name: Hashable) -> bool:
        named_type = type_named(index, name) if isinstance(name, str) else None
        names_kind = stem(name) in stems or (named_type is not None and code in (None, named_type))
        return plain(name) == "id" or (names_kind and not plain(name).endswith("name"))

    return list(filter(is_called_id, names))


def _could_hold_ids(cells: pd.Series, may_be_integers: bool) -> bool:
    kind = pd.api.types.infer_dtype(cells)
    return (kind == "string" or (kind == "integer" and may_be_integers)) and not cells.hasnans and cells.is_unique


def is_row_label(name: Hashable) -> bool:
    return plain(name) in ("", "unnamed0", "row")


def _whole(node: Hashable) -> Hashable:
    """One missing id makes pandas turn integers into floats."""
    return int(node) if isinstance(node, float) and node.is_integer() else node
