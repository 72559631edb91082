"""Fit imported captures into the past of pages that have been visited since."""
