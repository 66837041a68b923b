"""What NetworkX reads about the ``rnce`` backend. Every ``import networkx`` loads it, so it imports nothing."""

__version__ = "0.1.0"

METHODS = ("line1", "line2", "line")
OWN_FUNCTIONS = ("embed", *METHODS)
# Dispatch names are global to a process, so ours carry a prefix.
DISPATCH_PREFIX = "rnce_"


def backend_info() -> dict[str, object]:
    """Describe the backend to NetworkX."""
    return {
        "backend_name": "rnce",
        "project": "nx-rnce",
        "package": "nx_rnce",
        "short_summary": "Node embeddings, trained in parallel on the CPU.",
        "functions": {DISPATCH_PREFIX + name: {} for name in OWN_FUNCTIONS},
    }
