"""HTML to text. `page.py` is the entry point, and calls `clean/`, `choose/` and `write/`."""
