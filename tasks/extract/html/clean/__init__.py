"""Step 1: edit the tree so that it holds what a reader sees, without the obvious boilerplate."""
