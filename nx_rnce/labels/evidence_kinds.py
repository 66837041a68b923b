"""The kinds of evidence that an explanation lists. Saved predictors store these texts, so they must not change."""

LABELS_NEARBY = "labels nearby"
SIMILAR_VECTORS = "nodes with similar vectors"
NODE_FEATURES = "its features"
FEATURES_NEARBY = "features around it"
PLACE = "its place in the graph"
LABELS_AND_FEATURES = "labels and features together"

RATINGS_GIVEN = "ratings given"
RATINGS_RECEIVED = "ratings received"
RATINGS = "its ratings"  # where edges have no direction
RATINGS_NEARBY = "ratings around it"
TIMES = "the times of its events"
TIMES_NEARBY = "the times of events around it"

# What a regressor calls them.
FOR_NUMBERS = {LABELS_NEARBY: "values nearby", LABELS_AND_FEATURES: "values and features together"}
