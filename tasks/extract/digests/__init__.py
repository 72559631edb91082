"""Short hashes of a page's text, which later stages compare in place of the text itself."""
