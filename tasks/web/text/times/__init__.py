"""Relative times and dates in running text, in any language."""
