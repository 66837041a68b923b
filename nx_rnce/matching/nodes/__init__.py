"""`match_nodes`: which node of one graph is which node of another."""
