"""Main text and metadata, read from the archive."""
