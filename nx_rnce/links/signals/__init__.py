"""The evidence for a link, one file for each kind."""
