"""The kinds of evidence that an explanation lists. Saved classifiers store these texts, so they must not change."""

LABELS_NEARBY = "labels nearby"
SIMILAR_VECTORS = "nodes with similar vectors"
NODE_FEATURES = "its features"
FEATURES_NEARBY = "features around it"
PLACE = "its place in the graph"
LABELS_AND_FEATURES = "labels and features together"
