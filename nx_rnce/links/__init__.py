"""Link prediction that learns from the graph's own edges which evidence to trust."""
