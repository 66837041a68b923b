"""What is hidden from a fit, and how the answers about it are measured. Both predictors and `evaluate` share this."""
