"""Every option, declared and checked once. It imports no other library, so that --help is instant."""
