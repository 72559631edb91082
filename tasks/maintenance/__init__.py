"""Keeping a store: compaction, retention, erasure, and the state of its seeds."""
