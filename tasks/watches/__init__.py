"""Watches: track the items of a catalogue, and record changes such as prices and stock."""
