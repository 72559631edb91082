-- Whole rows for the keys in `wanted`.
FROM stored.fingerprints SEMI JOIN wanted USING (key)
