"""Objectives and their gradient steps. Arrays only.

As in the paper, X is the table of node vectors and H the table of context vectors.
"""
