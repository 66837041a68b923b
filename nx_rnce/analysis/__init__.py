"""From vectors back to graph analysis."""
