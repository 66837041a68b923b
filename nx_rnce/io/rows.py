"""What every reader of a table gives: rows whose columns have no roles yet."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nx_rnce._core.runtime.lazy import pd
from nx_rnce.io.cells import values
from nx_rnce.io.cells.dates import is_date
from nx_rnce.io.cells.names import is_row_number, sounds_like, usual_ends

_SAMPLE = 2000
_FEWEST_RATINGS = 30
# Unix times from 1980 on, in seconds or a thousandth power of them; years; and days like 20241231.
_MOMENTS = [*((3e8 * 1000**power, 4.2e9 * 1000**power) for power in range(4)), (1800, 2100), (19e6, 21e6)]


class Profile(NamedTuple):
    """What a sample of a column holds."""

    texts: frozenset[str]
    numbers: np.ndarray | None  # None unless all are
    role: str | None  # the one that its name or else its cells suggest
    could_be_ids: bool

    @property
    def role_beside_ends(self) -> str | None:
        """A log is written in order. A column of ends may rise too."""
        rises = self.numbers is not None and len(self.texts) >= _FEWEST_RATINGS and (np.diff(self.numbers) >= 0).all()
        return "time" if rises else self.role


@dataclass
class Rows:
    frame: pd.DataFrame
    name_row: values.NameRow
    path: str | None = None
    is_text: bool = False  # whether the cells are as a file wrote them, so that 7 and "7" are the same
    decimal_comma: bool = False
    says_directed: bool = False
    # By name, the options that would read it as something other than a table.
    other_readings: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def names(self) -> list[Hashable]:
        return list(self.frame.columns)

    @property
    def has_header(self) -> bool:
        return any(isinstance(name, str) for name in self.names)

    def column(self, position: int) -> pd.Series:
        return self.frame.iloc[:, position]

    def as_matrix(self) -> dict[str, dict[str, Any]]:
        """The readings as a matrix, if it is square with no loops, or if its first columns are cells and no ids."""
        rows, width = self.frame.shape
        if width < 3 or rows < 2 or usual_ends(self.names):
            return {}
        first, *inner = (self.profile(at).numbers for at in range(min(width, 20)))
        if any(own is None for own in inner):
            return {}
        names_rows = (first is None or self.names[0] == "") and len(self.profile(0).texts) == min(rows, _SAMPLE)
        above = rows - width + names_rows  # a line of numbers may head the columns
        diagonal = (self._is_filled(above + at, names_rows + at) for at in range(width - names_rows))
        if first is not None and above in (0, not (names_rows or self.has_header)) and not any(diagonal):
            return {"an adjacency matrix": {}}
        are_cells = [own is not None and ((own % 1).any() or own.max() <= 1) for own in (first, inner[0])]
        if all(are_cells) or (names_rows and (are_cells[1] or width > 4)) or (width > 4 and rows == width):
            is_square = above == 0 and not (names_rows and self.has_header)
            return {"an adjacency matrix": {}} if is_square else {"a matrix of users by items": {"bipartite": True}}
        return {}

    def _is_filled(self, row: int, column: int) -> bool:
        return bool(str(self.frame.iat[row, column]).strip("0.,") not in ("", "nan", "<NA>"))

    @cached_property
    def _profiles(self) -> dict[int, Profile]:
        return {}

    def profile(self, position: int) -> Profile:
        if position not in self._profiles:
            self._profiles[position] = self._profile(self.names[position], self.column(position))
        return self._profiles[position]

    def _profile(self, name: Hashable, column: pd.Series) -> Profile:
        # From all over, since a sorted table begins unlike the rest.
        chosen = np.random.default_rng(0).choice(len(column), min(len(column), _SAMPLE), replace=False)
        codes, texts = values.distinct_texts(column.iloc[np.sort(chosen)])
        filled = [text for text in texts if not values.NO_VALUE.fullmatch(text)]
        numbers, role = None, "edge_type"
        if filled and all(text[-1] in "0123456789%" and values.is_number(text) for text in filled):
            plainly = pd.to_numeric(pd.Series(texts).str.replace(",", "."), errors="coerce").to_numpy(float)
            # One with a currency or with marks for thousands is some measurement.
            numbers = np.nan_to_num(plainly, nan=0.5)[codes[np.isin(texts, filled)[codes]]]
            role = _role_of_numbers(numbers)
            role = "edge_type" if role == "weight" and column.dtype.kind in "iu" and column.min() == 0 else role
        elif filled and all(map(is_date, filled)):
            role = "time"
        is_measured = (numbers is not None and bool((numbers % 1).any())) or (numbers is None and role == "time")
        could_be_ids = bool(filled) and not (is_measured or sounds_like(name) or is_row_number(name))
        return Profile(frozenset(filled), numbers, (sounds_like(name) or role) if filled else None, could_be_ids)


def _role_of_numbers(numbers: np.ndarray) -> str:
    low, high, distinct = numbers.min(), numbers.max(), len(np.unique(numbers))
    are_whole = not (numbers % 1).any()
    if low < 0:
        return "rating"
    if any(start <= low and high <= stop for start, stop in _MOMENTS):
        return "time"
    if are_whole and low == 0 and distinct > 1:
        return "edge_type"  # numbered like categories: nobody lists edges of weight zero
    # Counts fall off from 1, and stars lean the other way.
    are_stars = high == 5 and distinct > 2 and not (2 * numbers % 1).any() and numbers.mean() > 2.5
    return "rating" if are_stars and len(numbers) >= _FEWEST_RATINGS else "weight"
