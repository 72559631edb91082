"""Watches: the items of a catalogue, and what happens to them."""
