"""Rebuild a damaged store from what is left: first the commit, then the archive, then the rest."""
