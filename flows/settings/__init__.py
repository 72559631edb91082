"""A run's settings: their sources, their precedence, and their validation."""
