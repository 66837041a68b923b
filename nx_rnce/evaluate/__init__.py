"""The papers' three tasks, and ranking. Scores are fractions of 1."""

from nx_rnce.evaluate.graph_reconstruction import reconstruction
from nx_rnce.evaluate.link_auc import link_prediction
from nx_rnce.evaluate.link_ranking import ranking
from nx_rnce.evaluate.node_classification import classification
from nx_rnce.evaluate.splits import EdgeSplit, split_edges

__all__ = ["EdgeSplit", "classification", "link_prediction", "ranking", "reconstruction", "split_edges"]
