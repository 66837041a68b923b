"""Which columns of later rows have the roles that a schema remembers."""

from collections.abc import Collection, Hashable, Sequence

from nx_rnce.graph.schema import ENDS, Schema
from nx_rnce.io.cells.names import plain, side_of, stem, usual_ends

_RESULT_COLUMNS = "score", "probability", "reasons"  # which follow the two ends in our own tables


def remembered_columns(names: Sequence[Hashable], schema: Schema | None) -> dict[str, int]:
    """The position of each role's column, where there is one of the same name, in any letter case."""
    if schema is None:
        return {}
    position = {plain(name): at for at, name in reversed(list(enumerate(names)))}
    position |= {plain(name): names.index(name) for name in schema.roles.values() if name in names}
    return {role: position[plain(name)] for role, name in schema.roles.items() if plain(name) in position}


def earlier_names(names: Sequence[Hashable], schema: Schema | None) -> Sequence[Hashable]:
    """The columns' names. Those that have only positions, and are as many as the first table's, get its names."""
    if schema and list(names) == list(range(len(schema.columns))):
        return schema.columns
    return names


def has_target_first(schema: Schema) -> bool:
    """Whether the first table had its ends in the other order than a pair has, and that order matters."""
    source, target = (schema.roles.get(end) for end in ENDS)
    if not (source in schema.columns and target in schema.columns and (schema.directed or schema.sides)):
        return False
    return schema.columns.index(target) < schema.columns.index(source)


def later_ends(names: Sequence[Hashable], taken: Collection[int], schema: Schema) -> dict[str, int]:
    """The two columns of nodes: those called as before, as the sides or as is customary, or else the only two."""
    remembered = remembered_columns(names, schema)
    if all(end in remembered for end in ENDS):
        return {end: remembered[end] for end in ENDS}
    plain_names = [plain(name) for name in names]
    free = [at for at in range(len(names)) if at not in taken]
    if schema.sides and all(plain(side) in plain_names for side in schema.sides):
        found = [plain_names.index(plain(side)) for side in schema.sides]
    elif usual := usual_ends([names[at] for at in free]):
        found = [free[at] for at in usual]
    else:
        found = [at for at in free if plain_names[at] not in _RESULT_COLUMNS]
        # One of the two may still have its name.
        if remembered.get("source") in found[1:] or remembered.get("target") in found[:1]:
            found.reverse()
    if len(found) != 2:
        raise _unclear(names, ENDS, schema)
    return dict(zip(ENDS, found, strict=True))


def history_ends(names: Sequence[Hashable], taken: Collection[int], schema: Schema) -> dict[str, int]:
    """The same for the rows of one source, which need no column of sources."""
    remembered = remembered_columns(names, schema)
    if "target" in remembered:
        return {end: remembered[end] for end in ENDS if end in remembered}
    free = [at for at in range(len(names)) if at not in taken]
    has_sides = bool(schema.sides) and {plain(side) for side in schema.sides} <= {plain(name) for name in names}
    if has_sides or usual_ends([names[at] for at in free]):
        return later_ends(names, taken, schema)
    target_names = {"target", "tail", *map(stem, schema.sides[1:])}
    found = [at for at in free if stem(names[at]) in target_names or side_of(names[at]) == 1] or free
    if len(found) != 1:
        raise _unclear(names, ["target"], schema)
    return {"target": found[0]}


def _unclear(names: Sequence[Hashable], ends: Sequence[str], schema: Schema) -> ValueError:
    wanted = " and ".join(repr(schema.roles.get(end, end)) for end in ends)
    return ValueError(f"It is unclear which of the columns {list(names[:8])} hold the nodes. Call them {wanted}.")
