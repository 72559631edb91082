-- Whole rows for the keys in `wanted`.
SELECT
    key, url, simhash, sketch, canonical, first_seen_at, eligible,
    endorsed, rules, duplicate_of, kept_key
FROM stored.fingerprints
SEMI JOIN wanted USING (key)
