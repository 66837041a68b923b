"""`embed_graphs`: a vector for each graph of a collection."""
