"""Step 3: write the tree as plain text and as Markdown. `render.py` is the entry point."""
