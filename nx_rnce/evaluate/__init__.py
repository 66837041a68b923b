"""The papers' three tasks. Scores are fractions of 1."""

from nx_rnce.evaluate.labelling import classification
from nx_rnce.evaluate.links import link_prediction
from nx_rnce.evaluate.rebuilding import reconstruction
from nx_rnce.evaluate.splits import EdgeSplit, split_edges

__all__ = ["EdgeSplit", "classification", "link_prediction", "reconstruction", "split_edges"]
