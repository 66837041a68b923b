"""What columns are customarily called."""

import re
from collections.abc import Hashable, Sequence

from nx_rnce._core.runtime.messages import suggestion

# The names that give a column a role unasked. Of two columns that fit, the one whose name stands first here takes it.
ROLE_NAMES = {
    "weight": ("weight",),
    "edge_type": ("relation", "predicate", "edgetype"),
    "time": ("timestamp", "datetime", "date", "time"),
    "rating": ("rating", "stars", "sign"),
}
# Last words that only hint at a role. Such a column is pointed out, but never used unasked.
_HINTING_WORDS = {
    "rating": {"rating", "ratings", "stars", "sign", "vote", "trust"},
    "weight": {"weight", "weights", "value", "score", "strength", "confidence", "count", "amount", "quantity"},
    "time": {"time", "date", "timestamp", "datetime", "ts", "at", "year", "month", "day"},
    "edge_type": {"relation", "relationship", "rel", "predicate", "interaction", "metaedge", "type", "kind", "action"},
}

TRIPLE_ENDS = [("head", "tail"), ("subject", "object")]
_DIRECTED_ENDS = [
    *((first, second) for first in ("source", "src", "origin") for second in ("target", "dst", "dest", "destination")),
    ("from", "to"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    *TRIPLE_ENDS,
]
# These are numbered or lettered, as in gene1 and gene2.
_WORDS_FOR_NODES = "node", "id", "nodeid", "vertex", "gene", "protein", "interactor", "user", "name", "participant"
_ENDS_OF_ONE_KIND = [
    ("citing", "cited"),
    ("follower", "followee"),
    ("follower", "followed"),
    ("user", "friend"),
    ("parent", "child"),
    ("caller", "callee"),
    ("payer", "payee"),
]
_END_NAMES = [
    *((first + end, second + end) for end in ("", "id", "node", "nodeid") for first, second in _DIRECTED_ENDS),
    *((word + first, word + second) for word in _WORDS_FOR_NODES for first, second in ("12", "ab")),
    ("startid", "endid"),
    ("bait", "prey"),
    ("u", "v"),
    *((first + end, second + end) for end in ("", "id") for first, second in _ENDS_OF_ONE_KIND),
]

USERS, ITEMS = 0, 1  # the two sides
_SIDE_NAMES = {
    USERS: re.compile(
        "(user|uid|customer|client|buyer|shopper|member|visitor|reviewer|reader|listener|viewer|subscriber|student"
        "|household)s?"
    ),
    ITEMS: re.compile(
        "(item|iid|product|sku|asin|stock|article|movie|film|video|anime|book|isbn|artist|album|song|track|game|app"
        "|business|merchant|restaurant|hotel|place|venue|course|recipe|tag|repo)s?"
    ),
}
_ID_ENDING = re.compile("(uuid|idx?|index|code|key|no|nr|number|name)$")
_ROW_NUMBER_NAMES = {"", "unnamed0", "index", "idx", "id", "edge", "edgeid", "row", "no", "nr", "number"}


def plain(name: Hashable) -> str:
    """A name without case, blanks and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def words(name: Hashable) -> list[str]:
    """The words of a name like createdAt or user_id2, in lower case."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold())


def stem(name: Hashable) -> str:
    """What a column identifies: item, for `ItemID` or `item_name`."""
    text = plain(re.sub(r"(?<=\w):(token|float)$", "", str(name)))  # RecBole adds a type
    return text if text in ("uid", "iid") else _ID_ENDING.sub("", text)


def is_id(name: Hashable) -> bool:
    """Whether a name ends in "id", or is one of users or items."""
    return words(name)[-1:] == ["id"] or side_of(name) is not None


def is_row_number(name: Hashable) -> bool:
    """Whether a column of this name usually numbers the rows."""
    return plain(name) in _ROW_NUMBER_NAMES


def sounds_like(name: Hashable) -> str | None:
    """The role that a name's last word hints at, as in `combined_score`."""
    last_word = words(name)[-1:]
    return next((role for role, hints in _HINTING_WORDS.items() if not hints.isdisjoint(last_word)), None)


def side_of(name: Hashable) -> int | None:
    """USERS for a name such as customer, and ITEMS for one such as product."""
    name_stem = stem(name)
    return next((side for side, pattern in _SIDE_NAMES.items() if pattern.fullmatch(name_stem)), None)


def usual_ends(names: Sequence[Hashable]) -> tuple[int, int] | None:
    """The positions of two columns such as source and target, or such as user and item."""
    plain_names = [plain(name) for name in names]
    for first, second in _END_NAMES:
        if first in plain_names and second in plain_names:
            return plain_names.index(first), plain_names.index(second)
    users, items = _column_of_side(names, USERS), _column_of_side(names, ITEMS)
    return None if users is None or items is None else (users, items)


def _column_of_side(names: Sequence[Hashable], side: int) -> int | None:
    """The column of the users or of the items. None if there is none, or one for each of several kinds."""
    found = [at for at, name in enumerate(names) if side_of(name) == side]
    found = [at for at in found if stem(names[at]) in ("user", "item")] or found
    if len({stem(names[at]) for at in found}) != 1:
        return None
    # Prefer item_id to item_name, since two items may share a name.
    return min(found, key=lambda at: plain(names[at]).endswith("name"))


def paired_columns(names: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The pairs of columns whose names differ only in a word for an end, as `from_address` and `to_address` do."""
    spellings = [words(name) for name in names]
    pairs = []
    for at, spelling in enumerate(spellings):
        for first, second in *_DIRECTED_ENDS, ("1", "2"), ("a", "b"):
            if not isinstance(names[at], str) or first not in spelling:
                continue
            partner = [second if word == first else word for word in spelling]
            common_part = " ".join(word for word in spelling if word != first)
            if partner in spellings and not sounds_like(common_part):  # from_date and to_date hold no nodes
                pairs.append((at, spellings.index(partner)))
    return pairs


def find_column(names: Sequence[Hashable], wanted: Hashable, option: str, what: str = "column") -> int:
    """The position of the column that an option means: by its name, by its name in any case, or by its position."""
    found = [at for at, name in enumerate(names) if name == wanted]
    found = found or [at for at, name in enumerate(names) if plain(name) == plain(wanted)]
    if len(found) > 1:
        raise ValueError(f"{len(found)} {what}s are called {wanted!r}. Give {option} as a position from 0.")
    if found:
        return found[0]
    if what == "column" and str(wanted).isdecimal() and int(str(wanted)) < len(names):
        return int(str(wanted))
    raise ValueError(f"{option}={wanted!r} names no {what}. {suggestion(wanted, names) if names else 'There is none.'}")
