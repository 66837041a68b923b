"""Vectors for nodes that came after training."""
