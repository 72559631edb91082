"""Each stored table, declared once."""
