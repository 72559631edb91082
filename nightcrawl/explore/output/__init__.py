"""Show results on a terminal, or write them to a file."""
