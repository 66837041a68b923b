"""When and where each batch is trained: Hogwild threads, blocks, or blocks on a cluster. Arrays only."""
