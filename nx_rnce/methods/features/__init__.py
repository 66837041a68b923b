"""Node features as numbers, and how far they and the edges can be trusted."""
