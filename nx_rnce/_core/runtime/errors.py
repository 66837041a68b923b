"""Mistakes of the user that must be told from faults of ours with the same built-in type."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple


class MissingNodeError(KeyError):
    """A node has no vector."""


class Choice(NamedTuple):
    """One way to read a table."""

    label: str
    call: str  # up to its first option
    options: dict[str, Any]
    unused: list[Hashable]

    def as_python(self) -> str:
        return f"nx_rnce.{', '.join([self.call, *(f'{name}={value!r}' for name, value in self.options.items())])})"


class UnclearTableError(ValueError):
    """The roles of a table's columns are unclear. Its message has a call for each likely reading."""

    def __init__(self, question: str, choices: list[Choice]) -> None:
        super().__init__(question, choices)
        self.question, self.choices = question, choices

    def __str__(self) -> str:
        return self.message(Choice.as_python)

    def message(self, spell: Callable[[Choice], str]) -> str:
        lines = [self.question, "Choose a reading:"]
        for choice in self.choices:
            unused = ", ".join(map(repr, choice.unused))
            lines += [f"  {choice.label}" + f", without column {unused}" * bool(unused) + ":", f"    {spell(choice)}"]
        return "\n".join(lines)
