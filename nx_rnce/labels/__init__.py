"""Node classification that learns from held-out labels which evidence predicts them."""
