"""Which columns of a table hold the two ends of an edge, and its weight."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from nx_rnce.inputs.weights import point_to_weights, sounds_like_weights, words
from nx_rnce.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce.runtime.messages import suggestion, warn

_THINGS = "node", "id", "nodeid", "vertex", "gene", "protein", "interactor", "user", "name", "participant"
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
# Fields differ on whether an edge leads from head to tail, so the order of the columns decides.
_UNORDERED_END_NAMES = [("head", "tail"), ("subject", "object"), ("startid", "endid")]
# As one word of longer names, these only suggest the ends: `from_address` and `to_address`.
_END_WORDS = [
    *((first, second) for first in ("source", "src", "origin") for second in ("target", "dst", "dest", "destination")),
    *(("sender", second) for second in ("receiver", "recipient")),
    ("from", "to"),
]
_PEOPLE = {"user", "customer"}
_GOODS = {"item", "product", "movie", "film", "book", "artist", "song", "track", "game", "business"}
# These also mean where a fact comes from, and when it held.
_AMBIGUOUS = {"source", "from"}
_ROW_NUMBERS = re.compile(r"(unnamed0|index|id|edge|edgeid|row|no|nr|number|)")
_TIME_WORDS = {"time", "date", "timestamp", "datetime", "ts"}
_PERIOD_WORDS = {"year", "month", "day"}
_RELATION_WORDS = {"relation", "relationship", "rel", "predicate", "interaction", "edgetype", "metaedge"}
_REMARK_WORDS = {"type", "label", "name", "key", "kind", "source", "target", "from", "to"}
_A_MOMENT = re.compile(r"\d{8}|\d{4}-\d\d|\d\d?[-/.:]\d\d?[-/.:]\d")
_Rows = Sequence[Sequence[object]]


class Columns(NamedTuple):
    """Positions, and what a bipartite graph calls its two sides."""

    source: int
    target: int
    weight: int | None
    sides: tuple[Hashable, Hashable]
    direction: int | None = None  # a column that may say of each edge whether it is directed, as Gephi's Type does
    relation: int | None = None


def plain(name: Hashable) -> str:
    """A column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def usual_ends(names: Sequence[Hashable]) -> tuple[int, int] | None:
    """The positions of two columns with customary names, such as source and target."""
    plains = [plain(name) for name in names]
    for pair in *_END_NAMES, *_UNORDERED_END_NAMES:
        if pair[0] in plains and pair[1] in plains:
            first, second = map(plains.index, pair)
            return (second, first) if pair in _UNORDERED_END_NAMES and second < first else (first, second)
    return None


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


def choose_columns(
    names: Sequence[Hashable], options: GraphOptions, numeric: Sequence[bool], sample: _Rows = ()
) -> Columns:
    """The columns that the options name, and otherwise those that custom and a `sample` of the rows suggest."""
    if len(names) < 2:
        raise ValueError(f"An edge table needs two columns of nodes, and this has only {list(names)}.")
    weight, weighing = options.weight, None
    if weight is not None and (weight != DEFAULT_WEIGHT or DEFAULT_WEIGHT in map(plain, names)):
        weighing = find_column(names, weight, "weight")
    relation = None if options.edge_type is None else find_column(names, options.edge_type, "edge_type")
    if relation is not None and len(names) == 3 + (weighing is not None) and options.source is options.target is None:
        rest = [at for at in range(len(names)) if at not in (relation, weighing)]
        source, target = (rest[at] for at in usual_ends([names[at] for at in rest]) or (0, 1))
    else:
        source, target = _ends(names, options, weighing, numeric, sample)
    if relation in (source, target, weighing) and relation is not None:
        raise ValueError(f"edge_type names a column of nodes or weights. Pass source= and target= among {list(names)}.")
    if len({source, target, weighing}) < 3:
        raise ValueError(f"source, target and weight must be different columns of {list(names)}.")
    others = [at for at in range(len(names)) if at not in (source, target, weighing, relation)]
    if weighing is None and weight is not None:
        unused = [names[at] for at in others if numeric[at] and _could_be_weights(names[at], names)]
        # A total stands after its parts.
        point_to_weights([name for name in unused if sounds_like_weights(name)][-1:] or unused, "column")
    named = all(isinstance(names[side], str) for side in (source, target)) and names[source] != names[target]
    direction = next((at for at in others if plain(names[at]) in ("type", "directed", "isdirected", "direction")), None)
    sides = (names[source], names[target]) if named else ("source", "target")
    return Columns(source, target, weighing, sides, direction, relation)


def _ends(
    names: Sequence[Hashable],
    options: GraphOptions,
    weighing: int | None,
    numeric: Sequence[bool],
    sample: _Rows,
) -> tuple[int, int]:
    if options.source is not None and options.target is not None:
        return find_column(names, options.source, "source"), find_column(names, options.target, "target")
    if options.source is not None or options.target is not None:
        raise ValueError("Give both source and target, or neither.")
    if usual := usual_ends(names):
        _warn_of_rivals(names, *usual, sample)
        return usual
    likely = _likely_ends(names)
    if likely == (0, 1):
        return likely
    if len(names) > 2 and (weighing in (0, 1) or first_two_are_doubtful(names, sample[0] if sample else ())):
        raise ValueError(f"It is unclear which of the columns {list(names)} hold the nodes. Pass source= and target=.")
    second_is_weights = numeric[1] and sounds_like_weights(names[1])
    if likely and (likely != (1, 0) or options.directed):
        _warn_of_other_ends(names, (0, 1), likely)
    elif len(names) > 2 and (second_is_weights or _RELATION_WORDS.intersection(words(names[1])[-2:])):
        _warn_of_other_ends(names, (0, 1), (0, 2))
    elif len(names) > 2 and plain(names[0]) == "source" and _could_be_nodes(names[2]) and _is_remark(sample, 0, 1, 2):
        _warn_of_other_ends(names, (0, 1), (1, 2))
    return 0, 1


def _likely_ends(names: Sequence[Hashable]) -> tuple[int, int] | None:
    """Two names that differ only in a word for an end, or else those after columns like `year` and `type`."""
    spelt = [words(name) for name in names]
    for first, second in _END_WORDS:
        for at, own in enumerate(spelt):
            rest = [word for word in own if word != first]
            twin = [second if word == first else word for word in own]
            if rest != own and twin in spelt and (rest in ([], ["id"], ["name"]) or _could_be_nodes(" ".join(rest))):
                return at, spelt.index(twin)
    if plain(names[0]) in _PERIOD_WORDS | _RELATION_WORDS | {"type"}:
        others = [at for at, name in enumerate(names) if _could_be_nodes(name)]
        return (others[0], others[1]) if len(others) > 1 else None
    return None


def name_two_kinds(sides: Sequence[Hashable]) -> bool:
    """As `userId` and `movieId` do, whose numbers have nothing to do with each other."""
    first, second = ({word.removesuffix("id") for word in words(name)} for name in sides)
    return bool((first & _PEOPLE and second & _GOODS) or (first & _GOODS and second & _PEOPLE))


def _warn_of_rivals(names: Sequence[Hashable], source: int, target: int, sample: _Rows) -> None:
    """As in `drug, target, source` and `person, company, from, to`."""
    if plain(names[source]) not in _AMBIGUOUS:
        return
    rivals = [at for at in range(max(source, target)) if at not in (source, target) and _could_be_nodes(names[at])]
    if rivals[:2] == [0, 1]:
        _warn_of_other_ends(names, (source, target), (0, 1))
    elif rivals and (target != source + 1 or _is_remark(sample, source, target, rivals[0])):
        _warn_of_other_ends(names, (source, target), (rivals[0], target))


def _is_remark(sample: _Rows, column: int, other_end: int, rival: int) -> bool:
    """Whether a column shares no value with the other end, and has few beside the other two."""
    own, others, rivals = ({str(row[at]) for row in sample if at < len(row)} for at in (column, other_end, rival))
    return not own & others and 2 * len(own) <= max(len(rivals), len(others)) and len(own) <= len(rivals)


def _warn_of_other_ends(names: Sequence[Hashable], taken: tuple[int, int], other: tuple[int, int]) -> None:
    instead, same = (f"source={names[first]!r}, target={names[second]!r}" for first, second in (other, taken))
    warn(
        f"The nodes are taken from the columns {names[taken[0]]!r} and {names[taken[1]]!r}, but others could be "
        f"meant. Pass {instead} for those, or {same} to say so."
    )


def _is_time(name: Hashable) -> bool:
    own = words(name)
    return not _TIME_WORDS.isdisjoint(own) or re.search(r"ed ?at$", " ".join(own)) is not None


def _is_id(name: Hashable, names: Sequence[Hashable]) -> bool:
    """`paid` is none, but `productid` beside `orderid` is."""
    return words(name)[-1:] == ["id"] or (
        plain(name).endswith("id") and sum(plain(other).endswith("id") for other in names) > 1
    )


def _could_be_nodes(name: Hashable) -> bool:
    about_the_edge = (_PERIOD_WORDS | _RELATION_WORDS | _REMARK_WORDS).intersection(words(name))
    return not (about_the_edge or _is_time(name) or sounds_like_weights(name) or _ROW_NUMBERS.fullmatch(plain(name)))


def _could_be_weights(name: Hashable, names: Sequence[Hashable]) -> bool:
    own = words(name)
    unnamed = own[:1] in ([], ["unnamed"]) or own == ["index"]
    return not (unnamed or _is_time(name) or _PERIOD_WORDS.intersection(own) or _is_id(name, names))


def first_two_are_doubtful(names: Sequence[Hashable], first_row: Sequence[object]) -> bool:
    """Whether the names of three columns or more speak against taking the first two for the nodes."""
    plains = [plain(name) for name in names]
    # Only its cells tell `orderdate` from `candidate`.
    dated = (
        re.search("time|date", name) and _A_MOMENT.match(str(cell))
        for name, cell in zip(plains[:2], first_row, strict=False)
    )
    if _ROW_NUMBERS.fullmatch(plains[0]) or any(map(_is_time, names[:2])) or any(dated):
        return True
    if _are_twins(*plains[:2]):
        return False
    return any(_is_id(name, names) for name in names[2:]) or any(map(_are_twins, plains[1:], plains[2:]))


def _are_twins(first: str, second: str) -> bool:
    """As "interactor A" and "interactor B" are."""
    return len(first) > 1 and first[:-1] == second[:-1] and first[-1:] + second[-1:] in ("12", "ab")
