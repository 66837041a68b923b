"""Node classification: several models are fitted in folds, and blended by how well they predict held-out labels."""
