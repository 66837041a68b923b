"""Several graphs: which nodes are the same, which have changed, and which graphs are alike."""
