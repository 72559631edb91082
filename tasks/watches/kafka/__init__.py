"""Sending events and changes to Kafka."""
