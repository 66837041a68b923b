"""Node features: how they are encoded, weighed against the edges, and joined with the nodes' vectors."""
