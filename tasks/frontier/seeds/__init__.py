"""Where a crawl starts: seed files, the seeds that a store remembers, and their scopes."""
