"""The `nx-rnce` command."""
