"""A pass: walk a watch's listing, read the items' pages, and record what changed."""
