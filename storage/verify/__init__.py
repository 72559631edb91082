"""Check a store's manifests, Parquet and WARC files against each other."""
