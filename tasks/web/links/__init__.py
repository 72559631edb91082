"""The URLs in a body: a page's links, sitemaps and feeds."""
