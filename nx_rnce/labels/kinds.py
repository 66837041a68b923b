"""The kinds of evidence, in the words of an explanation."""

NEARBY = "labels nearby"
ALIKE = "nodes with similar vectors"
OWN_FEATURES = "its features"
NEAR_FEATURES = "features around it"
PLACE = "its place in the graph"
TOGETHER = "labels and features together"
