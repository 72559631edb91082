"""What leaves the store: documents, their changes, and parts of the archive."""
