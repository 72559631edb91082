"""A small web that changes from night to night, and a crawl of it."""
