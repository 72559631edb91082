"""Debian's web applications on loopback, seeded with pages that can be edited, moved and deleted."""
