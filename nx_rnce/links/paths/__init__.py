"""Compiled walks through a graph, which the signals are computed from."""
