"""What the methods' recipes share, from a checked graph to NodeVectors."""
