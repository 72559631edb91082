-- Whole rows for the keys in `wanted`.
FROM near.fingerprints SEMI JOIN wanted USING (key)
