"""URLs: their one normal form, and what can be told from a URL alone."""
