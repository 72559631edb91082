"""This visit against the last: versions, rows of `changes`, error pages and site outages."""
