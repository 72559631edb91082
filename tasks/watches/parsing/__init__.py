"""Parse one fetched page: a listing's entries, or an item's values."""
