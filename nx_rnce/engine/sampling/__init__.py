"""Random numbers and sources of positive pairs. Arrays only."""
