"""Near-duplicate pages, and which one of each group is kept."""
