"""Compiled walks through a graph, which the signals are computed from.

`counts` and `lanes` sum the weights of all short paths between given pairs, and `search` finds the pairs worth
summing. `rule_walks` follows one sequence of relations at a time, and `rule_mining` chooses those sequences.
"""
