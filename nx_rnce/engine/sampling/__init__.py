"""Random numbers, and samplers of positive pairs and of negatives. Arrays only.

A pair is a source node and a context node. A streak is a run of consecutive pairs with the same source.
"""
