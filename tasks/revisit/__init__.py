"""How often each page changes, and when to come back."""
