"""Vectors for a graph that has changed."""
