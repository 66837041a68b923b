"""What is known about nodes (features, types, labels), matched to the rows of a graph."""
