"""Errors of our own type, so that the command can tell a user's mistake from a fault in this library."""

from collections.abc import Hashable


class MissingNodeError(KeyError):
    """A node is not in the graph, or has no vector."""


class NoRowsError(ValueError):
    """A file has a header and nothing below it. As a first graph that is a mistake, and as later rows it is none."""


class UnclearTableError(ValueError):
    """Nothing tells how to read a table.

    Attributes
    ----------
    question : what is unclear, and the table's numbered columns
    advice : the options that would settle it
    reading : the values of those options, if only one reading fits
    call : the same as a line of Python
    """

    def __init__(self, question: str, advice: str, reading: dict[str, Hashable] | None = None, call: str = "") -> None:
        super().__init__(question, advice, reading, call)
        self.question = question
        self.advice = advice
        self.reading = reading
        self.call = call

    def __str__(self) -> str:
        return self.message(self.advice, self.call)

    def message(self, advice: str, call: str | None) -> str:
        """The text, with the advice and the call spelt for Python or for the command line."""
        lines = [self.question, advice]
        if self.reading and call:
            lines += ["Only this reading fits:", f"    {call}"]
        return "\n".join(lines)
