"""How an edge table is to be read."""

from collections.abc import Hashable
from typing import Any, NamedTuple


class TableLayout(NamedTuple):
    """The options that only tables and files take. None means not given."""

    source: Hashable = None
    target: Hashable = None
    directed: bool | None = None
    bipartite: bool | None = None

    def check(self) -> None:
        """Refuse a flag that is none, such as the text "False"."""
        for name in "directed", "bipartite":
            if getattr(self, name) not in (None, True, False):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}.")

    def given(self) -> dict[str, Any]:
        """The options that were given."""
        return {name: value for name, value in self._asdict().items() if value is not None}

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "TableLayout":
        """Remove a table's options from among others."""
        return cls(*(options.pop(name, None) for name in cls._fields))


class LaidOut(NamedTuple):
    """A graph as a user gave it, on its way to `to_csr` with its layout."""

    G: Any
    layout: TableLayout

    @classmethod
    def of(cls, G: Any) -> "LaidOut":
        """`G` with the layout that it carries, or an empty one."""
        return G if isinstance(G, LaidOut) else cls(G, TableLayout())
