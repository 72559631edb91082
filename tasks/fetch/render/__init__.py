"""Render jobs: run a page's scripts in the browser, and fetch its subresources."""
