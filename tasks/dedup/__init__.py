"""Copies and views, which say nothing of their own, and the record of what is no document."""
