"""Step 2: choose the passages that are the page's main text. `choice.py` is the entry point."""
