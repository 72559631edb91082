"""URL spaces without end, known by their shape or by yielding nothing new."""
