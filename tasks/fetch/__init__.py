"""Polite requests, archived as they were sent and received."""
