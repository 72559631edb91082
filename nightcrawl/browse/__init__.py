"""`nightcrawl browse`: a read-only web site on a store, rendered on the server."""
