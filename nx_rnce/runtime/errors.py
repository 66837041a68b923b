"""Mistakes of the user that must be told from faults of ours with the same built-in type."""


class MissingNodeError(KeyError):
    """A node has no vector."""
