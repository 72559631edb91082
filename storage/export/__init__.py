"""Documents as they leave the store: whole, or as the changes since an earlier export."""
