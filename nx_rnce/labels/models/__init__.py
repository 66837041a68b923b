"""The models whose scores are blended."""
