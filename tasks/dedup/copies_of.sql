-- The stored copies of the pages in `originals`.
SELECT key FROM stored.fingerprints WHERE kept_key IN (SELECT key FROM originals)
