"""Which column has which role. docs/graphs.md states the rule."""

import itertools
from collections.abc import Hashable, Sequence

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce._core.runtime.messages import warn
from nx_rnce.io.cells.names import (
    ROLE_NAMES,
    find_column,
    is_id,
    is_row_number,
    plain,
    side_of,
    sounds_like,
    twins,
    usual_ends,
    words,
)
from nx_rnce.io.later_columns import later_ends, remembered_columns
from nx_rnce.io.question import Pair, Roles, ask
from nx_rnce.io.rows import Profile, Rows

# Fewer distinct numbers than this say nothing about a column.
_FEWEST = 8
_WIDEST_SEARCH = 12


def assign_roles(rows: Rows, options: GraphOptions) -> Roles:
    """By the options, then by the columns' names, then by their order. Where that is in doubt, it raises a question."""
    names = rows.names
    if len(names) < 2:
        raise ValueError(f"An edge table needs two columns of nodes, and this has only {names}.")
    if len(rows.frame) == 0:
        raise ValueError("The table has no rows, so the graph has no nodes and no edges.")
    if (options.source is None) != (options.target is None):
        raise ValueError("Give both source and target, or neither.")
    ends = {
        end: find_column(names, vars(options)[end], end) for end in ("source", "target") if options.source is not None
    }
    roles = edge_roles(names, options, ends=list(ends.values()))
    if len({*ends.values()}) == 1 or not {*ends.values()}.isdisjoint(roles.values()):
        raise ValueError(f"source and target must be two columns of {names} that have no other role.")
    if options.schema:  # which has answered every question
        return (ends or later_ends(names, roles.values(), options.schema)) | roles
    if not ends:
        source, target = _ends(rows, roles, options)
        users_are_second = options.bipartite and side_of(names[source]) != side_of(names[target]) == 0
        ends = {"source": target, "target": source} if users_are_second else {"source": source, "target": target}
    roles = ends | roles
    if options.weight == DEFAULT_WEIGHT:
        _ask_about_signs(rows, roles, options)
        roles |= {} if "weight" in roles else _weigh_the_rest(rows, roles, options)
    if "edge_type" not in roles and options.edge_type is None:
        _point_to_relations(rows, roles)
    return roles


def edge_roles(
    names: Sequence[Hashable], options: GraphOptions, what: str = "column", ends: Sequence[int] = ()
) -> Roles:
    """The roles other than the two ends."""
    given = {role: vars(options)[role] for role in ROLE_NAMES}
    asked = {role: name for role, name in given.items() if name is not None and name is not False}
    if asked.get("weight") == DEFAULT_WEIGHT:
        del asked["weight"]
    roles = {role: find_column(names, name, role, what) for role, name in asked.items()}
    is_open = {
        role: role not in roles and given[role] == (DEFAULT_WEIGHT if role == "weight" else None) for role in given
    }
    remembered = remembered_columns(names, options.schema)
    taken = {*ends, *roles.values()}
    roles |= {role: at for role, at in remembered.items() if is_open.get(role) and at not in taken}
    plains = [plain(name) for name in names]
    # A column that the first rows used otherwise, or left unused, takes no role by its name.
    unused = set(map(plain, options.schema.unused if options.schema else ()))
    taken |= {*remembered.values(), *(at for at, name in enumerate(plains) if name in unused)}
    for role, customary in ROLE_NAMES.items():
        if is_open[role] and role not in roles:
            fitting = (at for name in customary for at, own in enumerate(plains) if own == name and at not in taken)
            if (at := next(fitting, None)) is not None:
                roles[role] = at
    # Ratings that serve as weights are still ratings.
    if "weight" in roles and given["rating"] is None and _names_ratings(names[roles["weight"]]):
        roles.setdefault("rating", roles["weight"])
    return {role: roles[role] for role in ROLE_NAMES if role in roles}


def _names_ratings(name: Hashable) -> bool:
    return plain(name) in ROLE_NAMES["rating"] or words(name)[-1:] == ["rating"]


def _ends(rows: Rows, roles: Roles, options: GraphOptions) -> Pair:
    names, customary = rows.names, set(itertools.chain(*ROLE_NAMES.values()))
    free = [at for at, name in enumerate(names) if at not in roles.values() and plain(name) not in customary]
    if usual := usual_ends([names[at] for at in free]):
        pair = free[usual[0]], free[usual[1]]
        rivals = _rivals_of_a_name(rows, pair, free)
    elif len(free) < 2:
        raise ask(rows, options, "which columns hold the nodes", [(0, 1)], {})
    else:
        pair = free[0], free[1]
        if (twin := [own for own in twins(names) if {*own} == {*pair}]) and not rows.other_readings:
            return twin[0]
        rivals = _rivals_of_the_first_two(rows, pair, free)
    if rivals is not None:
        first_column = [
            (free[0], at)
            for at in free[1:3]
            if not rows.other_readings and rows.profile(at).could_be_ids and rows.profile(free[0]).could_be_ids
        ]
        raise ask(
            rows,
            options,
            "which columns hold the nodes",
            list(dict.fromkeys([*rivals[:2], pair, *first_column])),
            roles,
        )
    return pair


def _rivals_of_a_name(rows: Rows, pair: Pair, free: list[int]) -> list[Pair] | None:
    """`source` may say where a fact comes from, `from` since when it held, and `app` how. None if there is no doubt."""
    source, target = map(rows.profile, pair)
    others = [at for at in free[:_WIDEST_SEARCH] if at not in pair and rows.profile(at).could_be_ids]
    if side_of(rows.names[pair[0]]) == 0 and len(target.texts) < _FEWEST:
        return [(pair[0], at) for at in others if len(rows.profile(at).texts & source.texts) > 2 * _FEWEST] or None
    if plain(rows.names[pair[0]]) not in ("source", "from"):
        return None
    if source.role == target.role == "time" and len(others) > 1:
        return [(others[0], others[1])]
    others = [at for at in others if at < max(pair)]
    is_remark = source.numbers is None and not source.texts & target.texts and len(source.texts) < 3 * _FEWEST
    richer = [at for at in others if len(rows.profile(at).texts) >= 2 * len(source.texts)]
    return [(at, pair[1]) for at in richer] if is_remark and richer else None


def _rivals_of_the_first_two(rows: Rows, pair: Pair, free: list[int]) -> list[Pair] | None:
    """Other columns that could as well hold the nodes, the likeliest first. None if there is no doubt."""
    names, (first, second) = rows.names, map(rows.profile, pair)
    if len(free) == 2:
        is_odd = first.could_be_ids != second.could_be_ids and "weight" in (first.role, second.role)
        return [] if rows.other_readings or (is_odd and not any(is_row_number(names[at]) for at in pair)) else None
    usable = [at for at in free[:_WIDEST_SEARCH] if rows.profile(at).could_be_ids and rows.profile(at).role != "time"]
    others = [own for own in itertools.combinations(usable, 2) if own != pair]
    others.sort(key=lambda own: -_likeness(*map(rows.profile, own)))
    named = [own for own in twins(names) if {*own} <= {*free}]
    named += [own for own in others if is_id(names[own[1]]) and is_id(names[own[0]])]
    likelier = [own for own in others if _is_likelier(rows, own, pair)]
    is_odd = not (first.could_be_ids and second.could_be_ids) or (first.role == "time") != (second.role == "time")
    if is_odd or named or likelier or rows.other_readings:
        return list(dict.fromkeys(named + likelier)) or (others if is_odd else [])
    return None


def _is_likelier(rows: Rows, other: Pair, pair: Pair) -> bool:
    """Whether two columns are far more alike, or one of the `pair` has so few values that it could be a relation."""
    own, rival = ([rows.profile(at) for at in columns] for columns in (pair, other))
    fewest, rival_fewest = (min(len(each.texts) for each in profiles) for profiles in (own, rival))
    are_names = all(each.numbers is None for each in rival)
    is_word_between = len(own[1].texts) == 1 and own[1].numbers is None and own[0].numbers is not None  # 1 -- 2
    if rival_fewest < _FEWEST and not (are_names or is_word_between):
        return False
    if _likeness(*rival) > max(2 * _likeness(*own), 0 if are_names or is_word_between else 0.8):
        return True
    return 2 * fewest <= rival_fewest and _likeness(*own) < 0.5


def _likeness(first: Profile, second: Profile) -> float:
    """From 0 to 1: the share of the names, or of the range of numbers, that two columns have in common."""
    if first.numbers is None or second.numbers is None:
        return len(first.texts & second.texts) / len(first.texts | second.texts)
    lows, highs = (sorted(map(bound, (first.numbers, second.numbers))) for bound in (min, max))
    return max(highs[0] - lows[1] + 1, 0) / (highs[1] - lows[0] + 1)


def _ask_about_signs(rows: Rows, roles: Roles, options: GraphOptions) -> None:
    """An unused column of scores with negative ones may tell distrust from trust."""
    for at, name in (
        enumerate(rows.names) if rows.has_header and "rating" not in roles and options.rating is None else ()
    ):
        is_score = sounds_like(name) in ("rating", "weight")
        own = rows.profile(at).numbers if at not in roles.values() and (is_score or "weight" not in roles) else None
        if own is not None and own.min() < 0 and (is_score or {*own} <= {-1, 0, 1}):
            raise ask(
                rows, options, f"what the negative values of {name!r} mean", [(roles["source"], roles["target"])], roles
            )


def _point_to_relations(rows: Rows, roles: Roles) -> None:
    for at, name in enumerate(rows.names):
        is_plain = len(words(name)) == 1 or words(name)[:1] in (["relation"], ["edge"])
        if at not in roles.values() and is_plain and sounds_like(name) == "edge_type":
            kinds = {text.lower() for text in rows.profile(at).texts}
            if len(kinds) > 1 and not kinds <= {"directed", "undirected", "mutual"}:
                warn(
                    "All edges are of one kind. "
                    f"Pass edge_type={name!r} to keep those of that column apart, or edge_type=False to say so."
                )
                return


def _weigh_the_rest(rows: Rows, roles: Roles, options: GraphOptions) -> Roles:
    """Without a header, one further column of plain strengths holds the weights. No numbers are dropped in silence."""
    rest = [at for at in range(len(rows.names)) if at not in roles.values() and rows.profile(at).role]
    pair = roles["source"], roles["target"]
    if not rows.has_header and rest:
        only = rows.profile(rest[0])
        # Stars are likely between users and items, and unlikely elsewhere.
        has_sides = options.bipartite or (
            options.bipartite is None and rows.profile(pair[0]).texts.isdisjoint(rows.profile(pair[1]).texts)
        )
        is_positive = only.numbers is not None and bool((only.numbers > 0).all())
        is_weight = only.role_beside_ends == "weight" or (only.role == "rating" and is_positive and not has_sides)
        if len(rest) > 1 or not is_weight:
            raise ask(rows, options, f"what is in column {' and '.join(map(str, rest[:3]))}", [pair], roles)
        return {"weight": rest[0]}
    numeric = {at: own for at in rest if (own := rows.profile(at).numbers) is not None}
    names = [rows.names[at] for at in numeric]
    point_to_weights([name for name in names if not (is_id(name) or is_row_number(name))], roles, options, "column")
    return {}


def point_to_weights(names: Sequence[Hashable], roles: Roles, options: GraphOptions, what: str) -> None:
    """Warn of numbers that are not used, and could be weights or ratings."""
    hints = [(sounds_like(name) or "", name) for name in names]
    # A total stands after its parts.
    likely = [hint for hint in hints if hint[0] in ("weight", "rating") and vars(options)[hint[0]] is not False][-1:]
    if not likely and what == "column" and "rating" not in roles:
        likely = [("weight", name) for role, name in hints if not role]
    if advice := " or ".join(f"{role}={name!r}" for role, name in likely[:5] if role not in roles):
        warn(f"All edges count alike. Pass {advice} to use that {what}, or weight=None to say so.")
