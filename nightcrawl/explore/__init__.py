"""What the reading commands ask of a store, and how they put the answers."""
