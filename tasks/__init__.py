"""The stages of a crawl, one folder each, as plain typed functions. Internal."""
