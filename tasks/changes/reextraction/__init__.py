"""Find the archived captures that must be extracted again."""
