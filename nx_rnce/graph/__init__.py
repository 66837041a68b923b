"""CSRGraph: the data structure, building it, and measuring it."""
