"""Which URLs are known, which are wanted, and which come next."""
