"""What a link predictor can be asked: missing edges, a period to come, the next event, or a relation."""
