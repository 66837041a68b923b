"""What knows nothing of graphs: linear algebra, options, and the machine."""
