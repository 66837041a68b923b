"""What columns are customarily called."""

import re
from collections.abc import Hashable, Sequence

from nx_rnce._core.runtime.messages import suggestion

# By option. Of two columns that fit, the one whose name stands first here takes the role.
ROLE_NAMES = {
    "weight": ("weight",),
    "edge_type": ("relation", "predicate", "edgetype"),
    "time": ("timestamp", "datetime", "date", "time"),
    "rating": ("rating", "stars", "sign"),
}
TRIPLE_ENDS = [("head", "tail"), ("subject", "object")]
_DIRECTIONS = [
    *((first, second) for first in ("source", "src", "origin") for second in ("target", "dst", "dest", "destination")),
    *[("from", "to"), ("sender", "receiver"), ("sender", "recipient"), *TRIPLE_ENDS],
]
_THINGS = "node", "id", "nodeid", "vertex", "gene", "protein", "interactor", "user", "name", "participant"
_BETWEEN_EQUALS = [
    ("citing", "cited"),
    ("follower", "followee"),
    ("follower", "followed"),
    ("user", "friend"),
    ("parent", "child"),
    ("caller", "callee"),
    ("payer", "payee"),
]
_END_NAMES = [
    *((first + suffix, second + suffix) for suffix in ("", "id", "node", "nodeid") for first, second in _DIRECTIONS),
    *((thing + first, thing + second) for thing in _THINGS for first, second in ("12", "ab")),
    *[("startid", "endid"), ("bait", "prey"), ("u", "v")],
    *((first + suffix, second + suffix) for suffix in ("", "id") for first, second in _BETWEEN_EQUALS),
]
_USERS = re.compile(
    "user|uid|customer|client|buyer|shopper|member|visitor|reviewer|reader|listener|viewer|subscriber|student|household"
)
_ITEMS = re.compile(
    "item|iid|product|sku|asin|stock|article|movie|film|video|anime|book|isbn|artist|album|song|track|game|app|"
    "business|merchant|restaurant|hotel|place|venue|course|recipe|tag|repo"
)
_ID_ENDING = re.compile("(uuid|idx?|index|code|key|no|nr|number|name)$")
_ROW_NUMBERS = re.compile("unnamed0|index|id|edge|edgeid|row|no|nr|number|")
_WORDS = {
    "rating": {"rating", "ratings", "stars", "sign", "vote", "trust"},
    "weight": {"weight", "weights", "value", "score", "strength", "confidence", "count", "amount", "quantity"},
    "time": {"time", "date", "timestamp", "datetime", "ts", "at", "year", "month", "day"},
    "edge_type": {"relation", "relationship", "rel", "predicate", "interaction", "metaedge", "type", "kind", "action"},
}


def plain(name: Hashable) -> str:
    """A name without case, blanks and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def words(name: Hashable) -> list[str]:
    """The words of a name like createdAt or user_id2, in lower case."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold())


def stem(name: Hashable) -> str:
    """What a column like `ItemID` or `item_name` identifies."""
    own = plain(re.sub(r"(?<=\w):(token|float)$", "", str(name)))  # RecBole adds a type
    return own if own in ("uid", "iid") else _ID_ENDING.sub("", own)


def is_id(name: Hashable) -> bool:
    return words(name)[-1:] == ["id"] or side_of(name) is not None


def is_row_number(name: Hashable) -> bool:
    return _ROW_NUMBERS.fullmatch(plain(name)) is not None


def sounds_like(name: Hashable) -> str | None:
    """The role that a name's last word suggests, as in `combined_score`."""
    last = words(name)[-1:]
    return next((role for role, customary in _WORDS.items() if not customary.isdisjoint(last)), None)


def side_of(name: Hashable) -> int | None:
    """0 for a name of those who ask, such as customer, and 1 for a name of what they are offered."""
    return next(
        (
            side
            for side, kind in enumerate((_USERS, _ITEMS))
            if kind.fullmatch(stem(name)) or kind.fullmatch(stem(name).removesuffix("s"))
        ),
        None,
    )


def usual_ends(names: Sequence[Hashable]) -> tuple[int, int] | None:
    """The positions of two columns such as source and target, or such as user and item."""
    plains = [plain(name) for name in names]
    for first, second in _END_NAMES:
        if first in plains and second in plains:
            return plains.index(first), plains.index(second)
    ends = []
    for side in 0, 1:
        own = [at for at, name in enumerate(names) if side_of(name) == side]
        own = [at for at in own if stem(names[at]) in ("user", "item")] or own
        if len({stem(names[at]) for at in own}) != 1:
            return None
        # Names may repeat where ids do not.
        ends.append(min(own, key=lambda at: plains[at].endswith("name")))
    return ends[0], ends[1]


def twins(names: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Pairs of names that differ only in a word for an end, as `from_address` and `to_address` do."""
    spelt, found = [words(name) for name in names], []
    for at, own in enumerate(spelt):
        for first, second in *_DIRECTIONS, ("1", "2"), ("a", "b"):
            twin = [second if word == first else word for word in own]
            rest = " ".join(word for word in own if word != first)
            if isinstance(names[at], str) and twin != own and twin in spelt and not sounds_like(rest):
                found.append((at, spelt.index(twin)))
    return found


def find_column(names: Sequence[Hashable], wanted: Hashable, option: str, what: str = "column") -> int:
    """By name; failing that by name in any case, or a table's column by position from 0."""
    for same in (lambda name: name == wanted), (lambda name: plain(name) == plain(wanted)):
        found = [position for position, name in enumerate(names) if same(name)]
        if len(found) > 1:
            raise ValueError(f"{len(found)} {what}s are called {wanted!r}. Give {option} as a position from 0.")
        if found:
            return found[0]
    if what == "column" and str(wanted).isdecimal() and int(str(wanted)) < len(names):
        return int(str(wanted))
    raise ValueError(f"{option}={wanted!r} names no {what}. {suggestion(wanted, names) if names else 'There is none.'}")
