"""One pass of a watch: crawl its listing, read its items' pages, and record what changed."""
