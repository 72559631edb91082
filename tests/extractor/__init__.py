"""Hold the version of the extractor to what it does. See record.py."""
