"""Ranked full-text search over `documents`, on tantivy."""
