"""What one fetched page says: a listing's entries, or an item's values."""
