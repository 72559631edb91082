"""The store: immutable Parquet and WARC files, published by numbered manifests. Internal."""
