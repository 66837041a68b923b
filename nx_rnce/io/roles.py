"""Which column has which role, by the options and the columns' names. No cell is looked at here."""

import itertools
from collections.abc import Hashable, Sequence

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce.graph.schema import ENDS
from nx_rnce.io.cells.names import ROLE_NAMES, USERS, find_column, paired_columns, plain, side_of, usual_ends, words
from nx_rnce.io.later_columns import later_ends, remembered_columns
from nx_rnce.io.question import ask_about_roles
from nx_rnce.io.rows import Roles, TableRows

_ALL_ROLE_NAMES = frozenset(itertools.chain(*ROLE_NAMES.values()))


def assign_roles(rows: TableRows, options: GraphOptions) -> Roles:
    """By the options, then by the schema, then by names. Failing those, the first two free columns are the ends."""
    names = rows.names
    if len(names) < 2:
        raise ValueError(f"An edge table needs two columns of nodes, and this has only {names}.")
    if len(rows.frame) == 0:
        raise ValueError("The table has no rows, so the graph has no nodes and no edges.")
    if (options.source is None) != (options.target is None):
        raise ValueError("Give both source and target, or neither.")
    if options.source is not None or options.schema:
        return stated_roles(names, options)
    roles = edge_roles(names, options)
    return dict(zip(ENDS, _default_ends(rows, roles, options), strict=True)) | roles


def stated_roles(names: Sequence[Hashable], options: GraphOptions) -> Roles:
    """All the roles, where the options or their schema give the two ends."""
    if options.source is None:
        roles = edge_roles(names, options)
        return later_ends(names, roles.values(), options.schema) | roles
    source, target = find_column(names, options.source, "source"), find_column(names, options.target, "target")
    roles = edge_roles(names, options, ends=[source, target])
    if source == target or source in roles.values() or target in roles.values():
        raise ValueError(f"source and target must be two columns of {names} that have no other role.")
    return {"source": source, "target": target} | roles


def edge_roles(
    names: Sequence[Hashable], options: GraphOptions, what: str = "column", ends: Sequence[int] = ()
) -> Roles:
    """The roles other than the two ends, among columns or edge attributes. Errors call those `what`."""
    roles: Roles = {}
    open_roles = []
    for role in ROLE_NAMES:
        given = vars(options)[role]
        if given == (DEFAULT_WEIGHT if role == "weight" else None):
            open_roles.append(role)
        elif given is not None and given is not False:
            roles[role] = find_column(names, given, role, what)

    taken = {*ends, *roles.values()}
    remembered = remembered_columns(names, options.schema)
    roles |= {role: at for role, at in remembered.items() if role in open_roles and at not in taken}

    # A column that the first rows used otherwise, or left unused, takes no role by its name.
    taken.update(remembered.values())
    unused_before = set(map(plain, options.schema.unused)) if options.schema else set()
    position_of: dict[str, int] = {}
    for at, name in enumerate(map(plain, names)):
        if at not in taken and name not in unused_before:
            position_of.setdefault(name, at)
    for role in open_roles:
        if found := [position_of[name] for name in ROLE_NAMES[role] if name in position_of]:
            roles.setdefault(role, found[0])

    # Ratings that serve as weights are still ratings.
    if "weight" in roles and options.rating is None and _is_name_of_ratings(names[roles["weight"]]):
        roles.setdefault("rating", roles["weight"])
    return {role: roles[role] for role in ROLE_NAMES if role in roles}


def free_columns(names: Sequence[Hashable], roles: Roles) -> list[int]:
    """The columns that may hold the ends: those that have no other role, and are not called after one."""
    taken = {at for role, at in roles.items() if role not in ENDS}
    return [at for at, name in enumerate(names) if at not in taken and plain(name) not in _ALL_ROLE_NAMES]


def _is_name_of_ratings(name: Hashable) -> bool:
    return plain(name) in ROLE_NAMES["rating"] or words(name)[-1:] == ["rating"]


def _default_ends(rows: TableRows, roles: Roles, options: GraphOptions) -> tuple[int, int]:
    """The columns with customary names, or else the first two that are free."""
    names = rows.names
    free = free_columns(names, roles)
    if len(free) < 2:
        raise ask_about_roles(rows, options, "which columns hold the nodes")
    source, target = free[:2]
    if usual := usual_ends([names[at] for at in free]):
        source, target = free[usual[0]], free[usual[1]]
    elif (target, source) in paired_columns(names):  # as in to_city, from_city
        source, target = target, source
    if options.bipartite and side_of(names[target]) == USERS and side_of(names[source]) != USERS:
        return target, source
    return source, target
