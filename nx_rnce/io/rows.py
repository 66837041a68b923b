"""What every reader of a table gives: rows whose columns have no roles yet."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from nx_rnce._core.runtime.lazy import pd
from nx_rnce.io.cells import values
from nx_rnce.io.cells.content import ColumnContent

# The position of each role's column, such as {"source": 0, "target": 1, "time": 3}.
Roles = dict[str, int]


@dataclass
class TableRows:
    """A table in memory or from a file. Its columns are reached by position, since their names may repeat."""

    frame: pd.DataFrame
    name_row: values.NameRow
    path: str | None = None
    is_text: bool = False  # whether the cells are as a file wrote them, so that 7 and "7" are the same
    decimal_comma: bool = False  # whether decimal commas are customary, as in a file with semicolons
    says_directed: bool = False  # as the comments of some files do
    # If it could be a matrix or lists of neighbours, and no list of edges: a sentence on how to read it as that.
    other_layout: str | None = None
    _contents: dict[int, ColumnContent] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def names(self) -> list[Hashable]:
        return list(self.frame.columns)

    @cached_property
    def has_header(self) -> bool:
        return any(isinstance(name, str) for name in self.names)

    def column(self, position: int) -> pd.Series:
        return self.frame.iloc[:, position]

    def content(self, position: int) -> ColumnContent:
        if position not in self._contents:
            self._contents[position] = ColumnContent(self.column(position))
        return self._contents[position]

    def numbers(self, position: int, what: str, known_mark: str | None) -> np.ndarray:
        """A column as floats. See `values.numbers`."""
        if not self.decimal_comma and known_mark != "," and self.content(position).plain_numbers is not None:
            return self.content(position).plain_numbers  # type: ignore[return-value]
        return values.numbers(self.column(position), self.name_row, what, self.decimal_comma, known_mark)

    def take(self, positions: np.ndarray) -> TableRows:
        """Some of the rows. Messages still name each by its place in the whole table."""
        name_row = self.name_row
        return dataclasses.replace(
            self, frame=self.frame.iloc[positions], name_row=lambda row: name_row(int(positions[row]))
        )
