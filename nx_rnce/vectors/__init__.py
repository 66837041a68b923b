"""The result of an embedding, and what can be done with it."""
