"""Several crawlers, each with a store of its own and a share of the domains."""
